"""Dong et al.'s two sets of loss weights, compared on validation: `python benchmarks/loss_weights.py`."""

from typing import Any

import clutrr_lib as cl

if __name__ == "__main__":
    data = cl.load("7c5b0e70")
    teacher = cl.train("gin", data, resume=True, progress=False)
    for ce, kd, mi in [(0.1, 0.6, 0.3), (1, 1, 5)]:
        weights: dict[str, Any] = {"ce_weight": ce, "kd_weight": kd, "mi_weight": mi}
        run = cl.train("lstm-attn", data, resume=True, teacher=teacher, progress=False, **weights)
        print(weights, f"validation accuracy {run.record['validation_accuracy']:.3f}", flush=True)
