"""The papers' claims on the released test rows, as paired differences between runs, each with a verdict."""

from dataclasses import dataclass, replace
from enum import StrEnum
from math import nan

import numpy as np
import pandas as pd
from scipy import stats

from clutrr_lib.errors import ClutrrError
from clutrr_lib.experiments.grids import BASELINES, ROBUSTNESS, STUDENTS
from clutrr_lib.experiments.published import published
from clutrr_lib.experiments.results import pool
from clutrr_lib.replication import distillation
from clutrr_lib.replication.distillation import REPORTED
from clutrr_lib.replication.mac_cell import is_linear, mac_labels

LITTLE = 0.03  # of accuracy: about half the gain that Dong et al. report under noise
TOO_FEW_ROWS = "too few rows"
CELL = ["model", "data"]
BY_LENGTH = {"2,3": "089907f8", "2,3,4": "db9b8f04"}
OWN_NOISE = "k=3, with the training noise"
TESTS = {  # as queries on the results table
    "every k": "k >= 2",
    "k=2,3": "k <= 3",
    "k=3": "k == 3",
    OWN_NOISE: "k == 3 and noise == train_noise",
    "k=5-10": "k >= 5",
    "k=8-10": "k >= 8",
}
METHOD = f"""\
A pair is two runs with the same data and seed. The difference in accuracy is averaged over seeds, and then
over data sets. Its 95% t interval comes from the spread between seeds. So it covers the luck of training on
these very test rows, and not the choice of rows. It is not corrected for the number of comparisons, nor for
two students' having one teacher.

| Expected | Held if the interval | Failed if it |
|---|---|---|
| gain | lies above 0 | lies below 0 |
| little, or a loss | lies below {LITTLE} (our choice: about half Dong's gain under noise) | lies above that |

Anything else is unclear, as is any comparison until each of its data sets has two seeds. A claim held if all
its comparisons held, and failed if any failed. A published difference is a plain mean of the paper's numbers.
On entailed rows, a data set with none is left out: 523348e6 has none at k=3, and the other noise tests few.

A released test at k=3 has about 106 rows of 7 patterns. That can show the graph's large lead, but not a gain
of a few points, so the distillation comparisons there say "{TOO_FEW_ROWS}". The replicates judge those."""


class Expected(StrEnum):
    GAIN = "gain"
    LITTLE = "little"
    RELATIVE_GAIN = f"{REPORTED:.1%}"


@dataclass(frozen=True)
class Comparison:
    claim: str
    pairs: list[tuple[str, str]]  # the first model's accuracy minus the second's
    data: list[str]
    tests: str  # a key of TESTS
    source: tuple[str, str] | None = None  # the paper and item with the same numbers
    expected: Expected = Expected.GAIN
    second_tests: str = ""  # the second model's tests, if they differ
    judged: bool = True  # whether the tests have rows enough for an effect of the expected size

    @property
    def is_linear(self) -> bool:
        return any(is_linear(label) for pair in self.pairs for label in pair)

    def on_recorded_cell(self, runs: pd.DataFrame) -> "Comparison":
        labels = mac_labels(runs, [label for pair in self.pairs for label in pair], self.data)
        return replace(self, pairs=[(labels[first], labels[second]) for first, second in self.pairs])

    @property
    def name(self) -> str:
        if len(self.pairs) > 1:
            return "both students, relative" + (", linear mac" if self.is_linear else "")
        [(first, second)] = self.pairs
        return first if first == second else f"{first} - {second}"


def _sinha() -> list[Comparison]:
    lengths = list(BY_LENGTH.values())
    noisy = [release for noise, release in ROBUSTNESS.items() if noise != "clean"]
    figure5, table2 = ("Sinha 2019", "Figure 5"), ("Sinha 2019", "Table 2")
    text_models = [model for model in BASELINES if model != "gat"]
    found = []
    for model in text_models:
        found.append(
            Comparison("Graph beats text across lengths", [("gat", model)], lengths, "every k", figure5)
        )
    for model in text_models:
        found.append(Comparison("Graph beats text under noise", [("gat", model)], noisy, OWN_NOISE, table2))
    for model in BASELINES:
        pairs = [(model, model)]
        found.append(
            Comparison("Accuracy falls with k", pairs, lengths, "k=2,3", figure5, second_tests="k=8-10")
        )
    claim = "Ours: the papers' MAC cell beats a linear one"
    return [*found, Comparison(claim, [("mac", "mac (linear)")], ["089907f8"], "every k")]


def _dong() -> list[Comparison]:
    every_noise = list(ROBUSTNESS.values())
    noisy = [release for noise, release in ROBUSTNESS.items() if noise != "clean"]
    table1, table2, table4 = (("Dong 2020", f"Table {number}") for number in (1, 2, 4))
    students = [(f"{model}+KD+CL", model) for model in STUDENTS]
    found = []
    for pair in students:
        claim, data = "Distillation helps little with length", ["089907f8", "original-3,4"]
        found.append(Comparison(claim, [pair], data, "k=5-10", table2, Expected.LITTLE))
    for pair in students:
        found.append(
            Comparison("Distillation helps under noise", [pair], noisy, OWN_NOISE, table1, judged=False)
        )
    claim, expected = f"Distillation gains {REPORTED:.1%} relative", Expected.RELATIVE_GAIN
    found.append(Comparison(claim, students, every_noise, OWN_NOISE, table1, expected, judged=False))
    for pair, expected in [(("mac+KD+CL", "mac+KD"), Expected.GAIN), (("mac+KD", "mac"), Expected.LITTLE)]:
        found.append(
            Comparison("Both losses are needed", [pair], every_noise, "k=3", table4, expected, judged=False)
        )
    for policy in (" (entities=shared)", ""):
        claim, data = (
            "Ours: it helps with shared and with fixed entities",
            ["089907f8", ROBUSTNESS["supporting"]],
        )
        pair = (f"lstm-attn+KD+CL{policy}", f"lstm-attn{policy}")
        found.append(Comparison(claim, [pair], data, "k=3", judged=False))
    return found


COMPARISONS = _sinha() + _dong()


def paper_runs(results: pd.DataFrame) -> pd.DataFrame:
    """The rows that may count as a replication: those of the paper preset, one run to a seed."""
    rows = results[results.preset == "paper"]
    if len(twice := rows[rows.duplicated(["data", "model", "seed", "split", "k", "noise"])]):
        run = twice.iloc[0]
        raise ClutrrError(f"{run.model} on {run.data} has two records for seed {run.seed}. Delete the older.")
    return rows


def published_on_our_data(source: tuple[str, str] | None) -> pd.DataFrame:
    """A paper's item, with the names of our data sets for it. Its noise tests stand beside our k=3."""
    rows = published()
    rows = rows[[pair == source for pair in zip(rows.paper, rows["item"], strict=True)]]
    by_length = [BY_LENGTH.get(train_k, f"original-{train_k}") for train_k in rows.train_k]
    data = np.where(rows.k.isna(), rows.train_noise.map(ROBUSTNESS), by_length)
    return rows.assign(data=data, k=rows.k.fillna(3).astype(int))


def paired(rows: pd.DataFrame, comparison: Comparison, measure: str = "accuracy") -> pd.DataFrame:
    """The two accuracies, `a` and `b`, for each first model, data set and seed that has both runs."""
    rows = rows[rows.data.isin(comparison.data)]

    def accuracies(model: str, tests: str) -> pd.Series:
        part = rows[rows.model == model].query(TESTS[tests])
        if "seed" not in rows:  # published numbers, which come without counts
            return part.assign(seed=0).groupby(["data", "seed"]).accuracy.mean()
        return pool(part, ["data", "seed"]).set_index(["data", "seed"])[measure].astype(float)

    both = {}
    for first, second in comparison.pairs:
        a = accuracies(first, comparison.tests)
        b = accuracies(second, comparison.second_tests or comparison.tests)
        both[first] = pd.DataFrame({"a": a, "b": b})
    return pd.concat(both, names=["model"]).dropna()


def estimate(pairs: pd.DataFrame, relative: bool = False) -> tuple[float, float, float]:
    """The mean difference over cells, each a model and a data set, and its interval if one has two seeds."""
    cell_means = pairs.groupby(CELL).mean()
    a, b = cell_means.a.mean(), cell_means.b.mean()
    if pairs.empty or (relative and b == 0):
        return nan, nan, nan
    if relative:  # the delta method for a ratio of means
        difference, by_seed = a / b - 1, (pairs.a - a / b * pairs.b) / b
    else:
        difference, by_seed = a - b, pairs.a - pairs.b

    # One variance between seeds is pooled over the cells.
    seeds = by_seed.groupby(CELL).size()
    freedom = int((seeds - 1).sum())
    if not freedom:
        return difference, nan, nan
    variance = ((by_seed - by_seed.groupby(CELL).transform("mean")) ** 2).sum() / freedom
    standard_error = np.sqrt((variance / seeds).sum()) / len(seeds)
    half_width = stats.t.ppf(0.975, freedom) * standard_error
    return difference, difference - half_width, difference + half_width


def decide(expected: str, low: float, high: float) -> str:
    """`held`, `failed` or `unclear`, from what was `Expected` and the ends of an interval."""
    match Expected(expected):
        case Expected.GAIN:
            held, failed = low > 0, high < 0
        case Expected.LITTLE:
            held, failed = high < LITTLE, low > LITTLE
        case Expected.RELATIVE_GAIN:
            return distillation.verdict(low, high, relative=True)
    if held:
        return "held"
    return "failed" if failed else "unclear"


def compare_claims(results: pd.DataFrame) -> pd.DataFrame:
    """Two rows for each comparison: on all test rows and on entailed ones. METHOD gives the rules."""
    runs, table = paper_runs(results), []
    for one in COMPARISONS:
        relative = one.expected is Expected.RELATIVE_GAIN
        theirs = estimate(paired(published_on_our_data(one.source), one), relative)[0] if one.source else nan
        one = one.on_recorded_cell(runs)
        every, entailed = paired(runs, one), paired(runs, one, "entailed_accuracy")
        cells_planned = len(one.pairs) * len(one.data)
        has_seeds_enough = sum(every.groupby(CELL).size() >= 2) == cells_planned
        for rows, pairs in {"all": every, "entailed": entailed}.items():
            seeds = pairs.groupby(CELL).size()
            difference, low, high = estimate(pairs, relative)
            if every.empty:
                verdict = "not run"
            elif not one.judged:
                verdict = TOO_FEW_ROWS
            else:
                verdict = decide(one.expected, low, high) if has_seeds_enough else "unclear"
            table.append(
                {
                    "claim": one.claim,
                    "comparison": one.name,
                    "expected": one.expected.value,
                    "rows": rows,
                    "data": "; ".join(one.data),
                    "tests": f"{one.tests} minus {one.second_tests}" if one.second_tests else one.tests,
                    "cells": len(seeds),
                    "cells_planned": cells_planned,
                    "pairs": len(pairs),
                    "fewest_seeds": min(seeds, default=0),
                    "difference": difference,
                    "low": low,
                    "high": high,
                    "published": theirs if rows == "all" else nan,
                    "verdict": verdict,
                    "linear_mac": one.is_linear,
                }
            )
    return pd.DataFrame(table)


def overall_verdict(found: pd.Series) -> str:
    """A claim's verdict from those of its comparisons, with their tally if they differ."""
    if found.nunique() == 1:
        return found.iloc[0]
    tally = ", ".join(f"{count} {verdict}" for verdict, count in found.value_counts(sort=False).items())
    if "not all run" in set(found):
        return f"not all run ({tally})"
    return f"{'failed' if 'failed' in set(found) else 'unclear'} ({tally})"


def verdicts(comparisons: pd.DataFrame) -> pd.DataFrame:
    """A row for each claim: its verdict on all rows and on entailed rows."""
    table = comparisons.groupby(["claim", "rows"]).verdict.agg(overall_verdict).unstack()
    return table.loc[comparisons.claim.unique()].add_suffix(" rows").rename_axis(columns=None).reset_index()
