"""The readers' figures that no record holds: on fewer rows, with other names, and on `crowd-checked` text.

`release` reuses the runs of `clutrr sweep reader`, if they are in the cache.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import pandas as pd

import clutrr_lib as cl

READERS = ("latent-reader", "reader")


def accuracy(run: cl.Run, puzzles: list[cl.Puzzle]) -> float:
    return float(
        np.mean([answer == p.answer for answer, p in zip(run.predict(puzzles), puzzles, strict=True)])
    )


def on_the_release(model: str, seed: int, left_out: set[str]) -> dict[str, float]:
    data = cl.load("089907f8")
    run, kept = cl.train(model, data, resume=True, seed=seed), [p for p in data.test if p.id not in left_out]
    return {
        "all rows": accuracy(run, data.test),
        f"{len(kept):,} rows": accuracy(run, kept),
        "made-up names": accuracy(run, cl.rename(data.test)),
        "swapped names": accuracy(run, cl.rename(data.test, "swapped")),
    }


def on_checked_text(model: str, seed: int) -> dict[str, float]:
    """Trained on `crowd-checked`, and tested on the same chains in both wordings."""
    checked = cl.generate(templates="crowd-checked", test_rows=200)
    unchecked = cl.generate(templates="crowd", train_rows=0, test_rows=200)
    run = cl.train(model, checked, resume=True, seed=seed)
    return {
        "crowd-checked": accuracy(run, checked.test),
        "crowd-checked, k=10": run.accuracy["1.10_test"],
        "crowd": accuracy(run, unchecked.test),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", choices=["release", "crowd-checked"])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--left_out", type=Path, help="a JSON list of the ids of test rows to leave out")
    args = parser.parse_args()
    left_out = set(json.loads(args.left_out.read_text(encoding="utf-8"))) if args.left_out else set()

    rows = {
        (model, seed): on_the_release(model, seed, left_out)
        if args.data == "release"
        else on_checked_text(model, seed)
        for model in READERS
        for seed in range(args.seeds)
    }
    print(pd.DataFrame(rows).T.groupby(level=0).mean().round(3).to_string())


if __name__ == "__main__":
    main()
