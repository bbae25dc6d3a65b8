"""From the results table to what a chart draws: panels, means with their bands, and captions."""

from typing import Any

import pandas as pd

from clutrr_lib.data.scoring import wilson
from clutrr_lib.errors import ClutrrError
from clutrr_lib.experiments.published import published
from clutrr_lib.experiments.record import NO_PRESET
from clutrr_lib.experiments.results import ABOUT, COUNTS, compare, pool, tell_apart

SETTING = ["data", "fingerprint", "preset", "train_k", "train_noise"]  # never averaged over


def as_table(results: Any) -> pd.DataFrame:
    """The results table, given that or runs."""
    table = results if isinstance(results, pd.DataFrame) else compare(results)
    if missing := [column for column in (*ABOUT, "k", "noise", *COUNTS) if column not in table]:
        raise ClutrrError(f"The table has no column {missing[0]!r}. Use cl.compare(...) or cl.results().")
    table = tell_apart(table)  # it may be several tables joined

    # Predictions made elsewhere have no preset, so they stand beside the runs of each one on their data.
    sized, free = table[table.preset != NO_PRESET], table[table.preset == NO_PRESET]
    if len(free):
        presets = sized[["fingerprint", "preset"]].drop_duplicates()
        beside = free.drop(columns="preset").merge(presets, how="left").fillna({"preset": NO_PRESET})
        table = pd.concat([sized, beside], ignore_index=True)
    return table.assign(noise=table.noise.fillna("unknown"))


def panels(table: pd.DataFrame, by: list[str]) -> list[tuple[str, pd.DataFrame]]:
    """The rows of each panel, under a title that says how it differs from the others."""
    parts = [rows for _, rows in table.groupby(by, sort=False, dropna=False)]
    titled = []
    for rows in parts:
        first = rows.iloc[0]
        words = [first.data] if table.data.nunique() > 1 else []
        if table.train_k.nunique() > 1 and first.train_k not in first.data:
            words.append(f"trained on k={first.train_k}")
        if table.train_noise.nunique() > 1 and first.train_noise not in first.data:
            words.append(f"trained on {first.train_noise}")
        if table.preset.nunique() > 1:
            words.append(f"{first.preset} preset")
        if "noise" in by and table.noise.nunique() > 1:
            words.append(f"tested on {first.noise}")
        titled.append((", ".join(words), rows))
    return titled


def summarize(rows: pd.DataFrame, x: str, entailed: bool = False) -> pd.DataFrame:
    """For each model and `x`: the mean over seeds and their range, or with one seed the Wilson interval."""
    runs = pool(rows, ["model", "seed", x])
    if entailed:
        runs = runs.assign(rows=runs.entailed_rows, correct=runs.entailed_correct)
        runs = runs.assign(accuracy=runs.entailed_accuracy)
    groups = runs[runs.rows > 0].groupby(["model", x], sort=False)
    points = groups.accuracy.agg(accuracy="mean", low="min", high="max", seeds="size")
    for point, correct, total in groups[["correct", "rows"]].sum()[points.seeds == 1].itertuples():
        points.loc[point, ["low", "high"]] = wilson(correct, total)
    return points.reset_index()


def floor(rows: pd.DataFrame, x: str) -> pd.Series:
    """What the commonest training answer scores, over all test rows."""
    return pool(rows, [x]).set_index(x).majority.sort_index()


def published_for(rows: pd.DataFrame, x: str) -> list[tuple[str, str, pd.DataFrame]]:
    """Each (paper, model, numbers) that was published for this panel's models, lengths and noise."""
    first, known = rows.iloc[0], published()
    known = known[(known.train_k == first.train_k) & (known.train_noise == first.train_noise)]
    known = known[known.model.isin(rows.model) & known.noise.isin(rows.noise)]
    known = known[known.k.isin(rows.k) if x == "k" else known.k.isna()]
    # A paper may give a model in several tables: take the fullest.
    return [
        (paper, model, numbers[numbers["item"] == numbers["item"].mode().iloc[0]])
        for (paper, model), numbers in known.groupby(["paper", "model"], sort=False)
    ]


def caption(table: pd.DataFrame, band: str = "Band") -> str:
    """The preset, the data, the number of seeds, and what the band shows."""
    seeds = table.groupby([*SETTING, "model"], dropna=False).seed.nunique()
    least, most = seeds.min(), seeds.max()
    count = f"{least} to {most} seeds" if least < most else f"{most} seed{'s' * int(most > 1)}"
    meanings = ["range over seeds"] * int(most > 1)
    meanings += [f"{'with one seed, ' * int(most > 1)}95% Wilson interval over test rows"] * int(least == 1)
    about = f"Preset: {', '.join(table.preset.unique())}. Data: {'; '.join(table.data.unique())}. {count}."
    return f"{about} {band}: {'; '.join(meanings)}." if band else about
