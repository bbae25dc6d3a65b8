"""The named grids of runs behind the papers' figures, and the data they use."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import product
from typing import Any

from clutrr_lib.data.generate import generate
from clutrr_lib.data.puzzle import Dataset
from clutrr_lib.data.releases import RELEASES, load

ROBUSTNESS = {
    "clean": "7c5b0e70",
    "supporting": "06b8f2a1",
    "irrelevant": "523348e6",
    "disconnected": "d83ecc3e",
}
BASELINES = ("gat", "lstm-mean", "lstm-attn", "rn", "mac", "bert", "bert-lstm")
STUDENTS = ("lstm-attn", "mac")
TEACHER = "gin"
GENERATED_ROWS = {"paper": (5000, 100), "class": (1000, 100), "smoke": (30, 5)}  # train and test, for each k

# The rows of Dong et al.'s ablation, as weights of the cross-entropy, KD and contrastive losses.
# Of their two settings, (1, 1, 5) did better on validation: see benchmarks/loss_weights.py.
KD_ALONE = {"ce_weight": 0.0, "kd_weight": 1.0, "mi_weight": 0.0}
KD = {"ce_weight": 1.0, "kd_weight": 1.0, "mi_weight": 0.0}
KD_CL = {"ce_weight": 1.0, "kd_weight": 1.0, "mi_weight": 5.0}


@dataclass(frozen=True)
class Job:
    data: str  # a release, `sound`, or `original-3,4` for the original rules with those training lengths
    model: str | type
    seed: int
    changes: dict[str, Any] = field(default_factory=dict)  # to the preset's settings

    @property
    def distilled(self) -> bool:
        return bool(self.changes.get("kd_weight") or self.changes.get("mi_weight"))


def make_data(name: str, preset: str) -> Dataset:
    if name in RELEASES:
        return load(name)
    train_rows, test_rows = GENERATED_ROWS[preset]
    if name == "sound":
        data = generate(train_rows=train_rows, test_rows=test_rows)
    else:
        original: dict[str, Any] = {"rules": "original", "templates": "crowd", "holdout": True, "equal": True}
        data = generate(_lengths(name), train_rows=train_rows, test_rows=test_rows, **original)
    return Dataset(data.splits, name, data.config)


def facts_in(name: str, preset: str) -> int:
    """About how many facts the training stories tell in all, which is what training time follows."""
    noise = {ROBUSTNESS["supporting"]: 2, ROBUSTNESS["irrelevant"]: 1, ROBUSTNESS["disconnected"]: 1}.get(
        name, 0
    )
    return sum(k + noise for k in _lengths(name)) * GENERATED_ROWS["paper" if name in RELEASES else preset][0]


def _lengths(name: str) -> list[int]:
    if name.startswith("original-"):
        return [int(k) for k in name.removeprefix("original-").split(",")]
    return [2, 3, 4] if name == "db9b8f04" else [2, 3]


def grid(
    data: Iterable[str], models: Iterable[str], objectives: Iterable[dict[str, Any]] = ({},), seeds: int = 3
) -> list[Job]:
    cells = list(product(data, models, objectives))
    return [Job(name, model, seed, changes) for seed in range(seeds) for name, model, changes in cells]


def _dong(data: list[str], seeds: int = 3) -> list[Job]:
    return grid(data, [TEACHER], seeds=seeds) + grid(data, STUDENTS, [{}, KD_CL], seeds)


SHARED = [{"entities": policy} | objective for policy in ("fixed", "shared") for objective in ({}, KD_CL)]
OURS = ("rule-learner", "reader")

GRIDS: dict[str, Callable[[], list[Job]]] = {
    "robustness": lambda: _dong([*ROBUSTNESS.values()]) + grid(ROBUSTNESS.values(), ["mac"], [KD_ALONE, KD]),
    "generalization": lambda: _dong(["089907f8", "original-3,4"]),
    "baselines": lambda: grid(RELEASES, BASELINES),
    "reader": lambda: grid(RELEASES, OURS),
    "shared-entities": lambda: grid(["089907f8", ROBUSTNESS["supporting"]], ["lstm-attn"], SHARED),
    "sound": lambda: _dong(["sound"]) + grid(["sound"], ["gat", *OURS]),
    "lengths": lambda: _dong([f"original-{k},{k + 1}" for k in range(4, 10)], seeds=1),
}
