"""Do buckets and mixed precision cost accuracy? `python benchmarks/fast_path.py [DATA] [--preset P]`."""

import argparse
from typing import Any

import pandas as pd

import clutrr_lib as cl
from clutrr_lib.models.hardware import choose_device, choose_precision

PATHS: dict[str, dict[str, Any]] = {
    "plain": {"bucket": False, "precision": "float32"},
    "fast": {"bucket": True, "precision": "auto"},
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", default="089907f8")
    parser.add_argument("--model", default="lstm-attn")
    parser.add_argument("--preset", default="class")
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()

    data, rows = cl.load(args.data), []
    for path, changes in PATHS.items():
        for seed in range(args.seeds):
            run = cl.train(args.model, data, preset=args.preset, seed=seed, progress=False, **changes)
            rows.append({"path": path, "validation": run.record["validation_accuracy"], "test": run.overall})
    print("The fast path uses", choose_precision("auto", choose_device()))
    print(pd.DataFrame(rows).groupby("path").agg(["mean", "min", "max"]).round(3))
