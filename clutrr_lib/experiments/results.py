"""The one results table: a row for each run and test split."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from clutrr_lib.errors import ClutrrError

ABOUT = ["model", "inputs", "supervision", "preset", "seed", "data", "fingerprint", "train_k", "train_noise"]
COUNTS = ["rows", "correct", "entailed_rows", "entailed_correct", "majority_correct"]


def count_scores(marked: pd.DataFrame, majority: str | None = None) -> list[dict[str, Any]]:
    """Count a run's right answers for each split, length and noise. Rows with no answer are left out."""
    scores = []
    for (split, k, noise), rows in marked[marked.answer.notna()].groupby(
        ["split", "k", "noise"], sort=False, dropna=False
    ):
        entailed = rows[rows.verdict == "entailed"]
        counts = [
            len(rows),
            rows.correct.sum(),
            len(entailed),
            entailed.correct.sum(),
            sum(rows.answer == majority),
        ]
        where = {
            "split": split,
            "k": None if pd.isna(k) else int(k),
            "noise": None if pd.isna(noise) else noise,
        }
        scores.append(where | dict(zip(COUNTS, map(int, counts), strict=True)))
    return scores


def table(records: Iterable[dict[str, Any]]) -> pd.DataFrame:
    """The results table of some run records. `majority` is what the commonest training answer scores."""
    rows = []
    for record in records:
        about = {key: record[key] for key in ABOUT}
        about |= {"model": record["label"], "train_k": ",".join(map(str, record["train_k"]))}
        rows += [about | score for score in record["scores"]]
    results = pd.DataFrame(rows, columns=[*ABOUT, "split", "k", "noise", *COUNTS])
    return with_accuracy(results)


def with_accuracy(counts: pd.DataFrame) -> pd.DataFrame:
    return counts.assign(
        accuracy=counts.correct / counts.rows,
        entailed_accuracy=counts.entailed_correct / counts.entailed_rows.where(counts.entailed_rows > 0),
        majority=counts.majority_correct / counts.rows,
    )


def pool(results: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """Add up the counts within each group, so that accuracy is per example, not a mean of means."""
    return with_accuracy(results.groupby(by, sort=False, dropna=False)[COUNTS].sum().reset_index())


def compare(*runs: Any) -> pd.DataFrame:
    """The results table of some runs, given singly or in lists.

    Runs that share a name but not their settings are told apart by the settings that differ.
    """
    flat = [run for item in runs for run in (item if isinstance(item, list | tuple) else [item])]
    if not flat or not all(hasattr(run, "record") for run in flat):
        raise ClutrrError("compare takes one or more runs, as cl.train returns them.")
    records, named = list({run.record["key"]: run.record for run in flat}.values()), []
    for record in records:
        alike = [other["settings"] for other in records if other["label"] == record["label"]]
        differ = [
            f"{k}={v}" for k, v in record["settings"].items() if any(other.get(k) != v for other in alike)
        ]
        named.append(record | {"label": f"{record['label']} ({', '.join(differ)})"} if differ else record)
    return table(named)
