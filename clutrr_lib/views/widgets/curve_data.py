"""The curve explorer's data sets: their curves, the runs that the cache remembers, and the rows to train on.

Functions here import the training code when called, since a chart of finished runs needs no torch.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

import pandas as pd

from clutrr_lib.data.generate import generate
from clutrr_lib.data.puzzle import Dataset
from clutrr_lib.data.tasks import whole_number
from clutrr_lib.errors import MAX_K, ClutrrError
from clutrr_lib.experiments.grids import GENERATED_ROWS, GRIDS, make_data
from clutrr_lib.experiments.labels import make_label
from clutrr_lib.experiments.record import NO_PRESET, read_record
from clutrr_lib.experiments.results import table
from clutrr_lib.experiments.store import DamagedFile
from clutrr_lib.models.registry import MODELS, class_of
from clutrr_lib.storage import cache_folder

OWN = "generated in the explorer"


@dataclass(frozen=True)
class Curves:
    """One data set and the curves on it."""

    name: str
    lengths: list[int]
    noise: str
    rows: pd.DataFrame  # of the results table, with a column `choice`: the model's name in the list

    @property
    def seed(self) -> int:
        return int(self.rows.seed.min()) if len(self.rows) else 0


def read_lengths(text: str) -> list[int]:
    """Training lengths as people type them: `2,3`, `2 3 6` or `2-5`."""
    lengths: set[int] = set()
    for part in re.sub(r"\s*(-|–|\.\.|to)\s*", "-", text).replace(",", " ").split():
        if not re.fullmatch(r"[0-9]{1,9}(-[0-9]{1,9})?", part):
            raise ClutrrError(f"Give the training lengths as in 2,3 or 2-5, not {text!r}.")
        ends = [whole_number("A training length", int(end), 2, MAX_K) for end in part.split("-")]
        lengths.update(range(min(ends), max(ends) + 1))
    return sorted(lengths)


def as_text(lengths: list[int]) -> str:
    """As the results table writes them."""
    return ",".join(map(str, lengths))


def curves_by_data(curves: pd.DataFrame, lengths: list[int], noise: str, preset: str) -> dict[str, Curves]:
    """The data sets with these lengths and this noise, by their names in the list. The last is our own."""
    rows = curves[(curves.train_k == as_text(lengths)) & (curves.noise == noise)]
    own, found = f"{OWN}, {noise} k={as_text(lengths)}", {}
    for (fingerprint, size, is_own), part in rows.groupby(
        ["fingerprint", "preset", rows.data == own], sort=False
    ):
        name = part.data.iloc[0]
        title = OWN if is_own else name
        title += "" if size == NO_PRESET else f" ({size} preset)"
        title += f" {fingerprint[:6]}" if title in found else ""
        # Models that the explorer trains may be of another size than the rest. Their labels then say so.
        others = rows[
            (rows.fingerprint == fingerprint) & (rows.preset == preset) & ~rows.model.isin(part.model)
        ]
        labels = [make_label(model, {"preset": preset}) for model in others.model]
        joined = [part.assign(choice=part.model), others.assign(choice=others.model, model=labels)]
        found[title] = Curves(name, lengths, noise, pd.concat(joined).assign(data=name))
    found.setdefault(f"{OWN} ({preset} preset)", Curves(own, lengths, noise, rows.iloc[:0].assign(choice="")))
    return found


def with_remembered(results: pd.DataFrame, preset: str) -> pd.DataFrame:
    """Add the cached runs that Train would load: built-in models as they come, on our data or the table's."""
    have = set(zip(results.fingerprint, results.model, results.preset, strict=True))
    fingerprints, records = set(results.fingerprint), []
    for path in sorted(cache_folder("runs").glob("*/run.json")):
        with suppress(DamagedFile):  # training it again will say so
            record = read_record(path, "")
            fingerprint, model = record["fingerprint"], record["label"]
            is_wanted = fingerprint in fingerprints or record["data"].startswith(OWN)
            is_new = (fingerprint, model, preset) not in have
            is_trainable = model in MODELS and record["preset"] == preset
            if is_wanted and is_new and is_trainable and record["version"] == _version(model, preset):
                records.append(record)
    once = {(record["fingerprint"], record["label"], record["seed"]): record for record in records}
    parts = [part for part in (results, table(once.values())) if len(part)]
    return pd.concat(parts, ignore_index=True) if parts else results


def data_of(curves: Curves, preset: str, given: Sequence[Dataset]) -> Dataset:
    """The very puzzles that some curves were made on. A table names them only by their fingerprint."""
    if curves.rows.empty:
        return _generated(curves, preset)
    fingerprint, size = curves.rows.fingerprint.iloc[0], curves.rows.preset.iloc[0]
    if data := next((data for data in given if data.fingerprint == fingerprint), None):
        return data
    if curves.name.startswith(OWN):
        data = _generated(curves, size)
    elif curves.name in {job.data for grid in GRIDS.values() for job in grid()}:
        data = make_data(curves.name, size if size in GENERATED_ROWS else "paper")
    if data is None or data.fingerprint != fingerprint:
        raise ClutrrError(
            f"The puzzles of {curves.name} are not at hand. Pass them, as in "
            f"cl.curve_explorer(results, data=data); or under data choose '{OWN}'."
        )
    return data


def _generated(curves: Curves, preset: str) -> Dataset:
    if not curves.lengths:
        raise ClutrrError("Give some training lengths, such as 2,3.")
    longest = 10 if max(curves.lengths) <= 10 else min(max(curves.lengths) + 4, MAX_K)
    rows, tests = GENERATED_ROWS[preset]
    made = generate(
        curves.lengths, range(2, longest + 1), noise=curves.noise, train_rows=rows, test_rows=tests
    )
    return Dataset(made.splits, curves.name, made.config)


@cache
def _version(model: str, preset: str) -> str:
    """The digest of today's code and the preset's settings, which an outdated or altered run lacks."""
    from clutrr_lib.experiments.key import describe_model

    return describe_model(class_of(model), preset, {})["version"]
