"""Results on file: the records that sweeps leave, ours among them, and the papers' published numbers."""

import warnings
from pathlib import Path
from typing import Any

import pandas as pd

from clutrr_lib.errors import ClutrrError
from clutrr_lib.experiments.checkpoints import read_json
from clutrr_lib.experiments.results import ABOUT, table

HERE = Path(__file__).parent
# A wheel carries a copy of figures/results.
OUR_RECORDS = HERE / "measured" if (HERE / "measured").is_dir() else HERE.parents[1] / "figures" / "results"

PUBLISHED_NAMES = {
    "MAC+KD(w/o label)": "mac+KD (no labels)",
    "MAC+KD(w/ label)": "mac+KD",
    "MAC+KD+CL": "mac+KD+CL",
    "LSTM-attn+KD+CL": "lstm-attn+KD+CL",
}


def protect_figures(folder: Path, preset: str) -> None:
    """A small run must never pass for a replication."""
    folder = folder.resolve()
    ours = folder.is_relative_to(OUR_RECORDS.resolve()) or folder.parts[-2:] == ("figures", "results")
    if preset != "paper" and (ours or folder.name == "figures" and (folder / "results").is_dir()):
        raise ClutrrError(f"Only the paper preset may write to {folder}. Choose another folder.")


def read_records(folder: Path) -> list[dict[str, Any]]:
    records = []
    for path in sorted(folder.glob("[!.]*.json")):
        record = read_json(path, "Delete it, and the sweep will run it again.")
        if missing := {*ABOUT, "key", "label", "scores"} - record.keys():
            raise ClutrrError(f"{path} is not a run record: it has no {min(missing)!r}.")
        records.append(record)
    return records


def results(*folders: str | Path, ours: bool = True) -> pd.DataFrame:
    """The results table of the records in some folders, merged with the project's own unless `ours` is False.

    Runs count as being on the same data only if their fingerprints match; others get a name of their own.
    """
    records = read_records(OUR_RECORDS) if ours else []
    for folder in map(Path, folders):
        if not (found := read_records(folder.expanduser())):
            raise ClutrrError(f"There are no run records in {folder}.")
        records += found
    fingerprints: dict[str, str] = {}
    for record in records:
        name, fingerprint = record["data"], record["fingerprint"]
        if fingerprints.setdefault(name, fingerprint) != fingerprint:
            record["data"] = f"{name} ({fingerprint[:6]})"
            warnings.warn(
                f"Some runs used another version of {name}, now called {record['data']}.", stacklevel=2
            )
    return table({record["key"]: record for record in records}.values())


def published() -> pd.DataFrame:
    """The accuracies in Sinha et al. (2019) and Dong et al. (2020), under our names for models and columns.

    `how` says whether a number was printed or read off a plot. Rows of the robustness tables have no `k`.
    """
    rows = pd.read_csv(HERE / "published.csv")
    by_length = rows.test.str.startswith("k=")
    return pd.DataFrame(
        {
            "paper": rows.paper,
            "item": rows["item"],
            "model": rows.model.map(lambda name: PUBLISHED_NAMES.get(name, name.lower())),
            "train_k": rows.train.str[2:].str.replace("+", ",").where(by_length, "2,3"),
            "train_noise": rows.train.where(~by_length, "clean"),
            "k": rows.test.str[2:].where(by_length).astype("Int64"),
            "noise": rows.test.where(~by_length, "clean"),
            "accuracy": rows.accuracy,
            "how": rows.how,
        }
    )
