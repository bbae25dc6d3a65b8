"""Write a data set: a table for each split, and config.json. reading.py reads it back."""

import csv
import filecmp
import json
import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any

from clutrr_lib.data.formats.files import File
from clutrr_lib.data.formats.layouts import puzzle_rows
from clutrr_lib.data.formats.reading import read_config, tables_in
from clutrr_lib.data.formats.rows import (
    COLUMNS,
    ORIGINAL_COLUMNS,
    check_limits,
    to_original_row,
    to_puzzle,
    to_row,
)
from clutrr_lib.data.formats.tables import MissingColumns, as_text
from clutrr_lib.data.puzzle import FORMAT_VERSION, Dataset, Puzzle, role
from clutrr_lib.errors import ClutrrError, check_choice
from clutrr_lib.storage import atomic, writing_to

FORMATS = ("csv", "jsonl")  # these lose nothing
ORIGINAL = "original"


def save(data: Dataset, folder: str | Path, format: str = "csv") -> None:
    """Write a data set so that `load(folder)` gives it back.

    Args:
        data: The data set.
        folder: Where to write a file for each split, and config.json. Other data there is never replaced.
        format: "csv", "jsonl", or "original" for exactly the columns of the original generator.
    """
    write(data.splits, data.config, folder, format)


def write(
    splits: Mapping[str, Iterable[Puzzle]], config: dict[str, Any], folder: str | Path, format: str = "csv"
) -> None:
    """Stream splits into a folder. No file appears until all are complete; other data is never replaced."""
    check_choice("format", format, (*FORMATS, ORIGINAL))
    folder = Path(folder).expanduser()
    for name in splits:
        if not re.fullmatch(r'[^.\\/:*?"<>|\0][^\\/:*?"<>|\0]*', name):
            raise ClutrrError(f"The split name {name!r} cannot be a file name.")
    files = {name: f"{name}.{'jsonl' if format == 'jsonl' else 'csv'}" for name in splits}
    if format == ORIGINAL:
        config = _as_the_original(config, files)
    record = {**config, "format_version": FORMAT_VERSION, "split_files": sorted(files.values())}
    with writing_to(folder), ExitStack() as staged:

        def stage(name: str) -> Path:
            return staged.enter_context(atomic(folder / name))

        config_draft = stage("config.json")  # staged first, so renamed last
        if (folder / "config.json").exists():
            there = read_config(folder / "config.json")
            if there | {"split_rows": None} != json.loads(json.dumps(record)) | {"split_rows": None}:
                raise _occupied(folder / "config.json")
        for other in tables_in(folder):
            if other.name not in files.values() and _holds_puzzles(other):
                raise _occupied(folder / other.name)
        record["split_rows"] = {}
        for name, file in files.items():
            record["split_rows"][name] = _write_split(draft := stage(file), splits[name], name, format)
            _check_same(draft, folder / file)
        config_draft.write_bytes(json.dumps(record, indent=2, sort_keys=True).encode() + b"\n")


def _as_the_original(config: dict[str, Any], files: dict[str, str]) -> dict[str, Any]:
    """With the three keys that the original's users read, unless it came from the original."""
    if "args" in config:
        return config
    tasks = {
        part: {name.removesuffix(f"_{part}"): file for name, file in files.items() if role(name) == part}
        for part in ("train", "test")
    }
    options = dict.fromkeys(files.values(), config)
    return config | {"train_task": tasks["train"], "test_tasks": tasks["test"], "args": options}


def _holds_puzzles(file: File) -> bool:
    try:
        next(puzzle_rows(file, {}), None)
    except MissingColumns:
        return False
    return True


def _occupied(file: Path) -> ClutrrError:
    return ClutrrError(
        f"{file.parent} holds another data set ({file.name}). Choose a new folder, or empty it."
    )


def _check_same(draft: Path, file: Path) -> None:
    """A file may be replaced by the same puzzles, though their people may be numbered differently."""
    if not file.exists() or filecmp.cmp(draft, file, shallow=False):
        return
    new, old = ((to_puzzle(row, "", "") for _, row in puzzle_rows(path, {})) for path in (draft, file))
    try:
        is_same = all(a == b for a, b in zip_longest(new, old))
    except ClutrrError:
        is_same = False
    if not is_same:
        raise _occupied(file)


def _write_split(path: Path, puzzles: Iterable[Puzzle], split: str, format: str) -> int:
    """Returns the number of rows."""
    # The header needs the extra columns in advance; of a stream we can see only the first row.
    stream = iter(puzzles)
    first = list(islice(stream, 1))
    seen = puzzles if isinstance(puzzles, Sequence) else first
    extra = sorted({column for puzzle in seen for column in puzzle.extra} - set(COLUMNS))
    columns = dict.fromkeys(ORIGINAL_COLUMNS if format == ORIGINAL else [*COLUMNS, *extra])
    if format == ORIGINAL and extra:
        warnings.warn(f"The original's layout has no place for {', '.join(extra)} of {split}.", stacklevel=4)
    if len({puzzle.id for puzzle in seen}) < len(seen):
        raise ClutrrError(f"Two puzzles of {split} have the same id. Give each its own.")
    use, count = role(split), 0
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        if format != "jsonl":
            writer.writerow(["", *map(as_text, columns)])
        for puzzle in chain(first, stream):
            try:
                check_limits(puzzle.story, len(puzzle.genders), puzzle.k)
                if format == ORIGINAL:
                    row = to_original_row(puzzle, use, split)
                else:
                    row = columns | to_row(puzzle, use, as_json=format == "jsonl")
                if format == "csv" and len(row) > len(columns):
                    raise ClutrrError(
                        "it has extra columns that the first row lacks. Pass the split as a list."
                    )
            except ClutrrError as error:
                raise ClutrrError(f"Cannot write puzzle {puzzle.id!r} of {split}: {error}") from None
            if format == "jsonl":
                file.write(json.dumps(row, ensure_ascii=False) + "\n")
            else:
                writer.writerow([count, *map(_csv_cell, row.values())])
            count += 1
    return count


def _csv_cell(value: object) -> object:
    # The csv module leaves a lone carriage return unquoted, where it would end the row.
    return as_text(value.replace("\r\n", "\n").replace("\r", "\n")) if isinstance(value, str) else value
