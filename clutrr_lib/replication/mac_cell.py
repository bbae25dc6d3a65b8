"""Where the runs of the papers' MAC are not all there, an item rests on the linear cell, and says so."""

from collections.abc import Collection, Iterable

import pandas as pd

from clutrr_lib.experiments.labels import as_linear

NOTE = "Runs marked linear have a simpler MAC cell than the papers'."
WITH_LINEAR = ", with the linear `mac`"


def mac_labels(runs: pd.DataFrame, labels: Iterable[str], data: Iterable[str]) -> dict[str, str]:
    """The label of the runs to show for each of the `labels`. All get the same cell."""
    chosen = {label: label for label in labels}
    linear = {
        label: as_linear(label) for label in chosen if label.startswith(("mac+", "mac (")) or label == "mac"
    }
    if any(map(is_linear, chosen)):  # it compares the cells
        return chosen
    counts = runs[runs.data.isin(list(data))].drop_duplicates(["data", "model", "seed"]).model.value_counts()
    is_behind = any(counts.get(label, 0) < counts.get(other, 0) for label, other in linear.items())
    return chosen | linear if is_behind else chosen


def is_linear(label: str) -> bool:
    return label.endswith(("(linear)", ", linear)"))


def as_planned(label: str) -> str:
    """The label under which the papers and the grids have a run."""
    return label.removesuffix(" (linear)")


def stands_for(labels: Collection[str]) -> dict[str, str]:
    """The linear MAC takes the place of the papers', with its style and numbers, unless both are shown."""
    return {label: label if as_planned(label) in labels else as_planned(label) for label in labels}


def without_brackets(label: str) -> str:
    """Narrower, for the side of a table, and fit to stand before a note in brackets."""
    return label.replace(" (linear)", ", linear")
