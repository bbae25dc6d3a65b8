"""Read a data set from a folder, a zip or one file, and give each of its rows to a split."""

import gc
import json
import re
import warnings
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from clutrr_lib.data.formats.files import TABLES, File, stem_and_suffix
from clutrr_lib.data.formats.layouts import puzzle_rows
from clutrr_lib.data.formats.recovery import recover_noise
from clutrr_lib.data.formats.rows import to_puzzle
from clutrr_lib.data.formats.tables import MissingColumns
from clutrr_lib.data.puzzle import FORMAT_VERSION, ROLES, Dataset, Puzzle, role, roles_in
from clutrr_lib.errors import MAX_ROWS, MAX_UNPACKED_BYTES, ClutrrError

Splits = dict[str, list[Puzzle]]
Fields = Mapping[str, str]


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Puzzles hold no cycles, and the garbage collector's search for some slows loading a lot."""
    running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if running:
            gc.enable()


@_collector_paused()
def read(path: Path, fields: Fields | None = None) -> Dataset:
    """Read a folder, a zip or one file. `fields` gives the files' own names for some of our columns."""
    fields = fields or {}
    if not isinstance(fields, Mapping) or not all(isinstance(name, str) for name in fields.values()):
        raise ClutrrError(f"fields should read like {{'story': 'text'}}, not {fields!r}.")
    if path.is_dir():
        splits, config = _read_folder(path, fields)
    elif path.suffix.lower() == ".zip":
        splits, config = _read_zip(path, fields)
    else:
        splits, config = read_file(path, fields, alone=True), {}
    if not any(splits.values()):
        raise ClutrrError(f"{path} holds no puzzles. Expected a table with a story and a query in each row.")
    splits = recover_noise({name: splits[name] for name in sorted(splits, key=_order)})
    if untyped := sum(len(p.untyped_noise) for rows in splits.values() for p in rows):
        warnings.warn(
            f"{path}: the relation of {untyped:,} noise edges is neither given nor recoverable, so they are "
            "in `untyped_noise` and not among the facts. A whole release, loaded by name, has them all.",
            stacklevel=4,
        )
    return Dataset(splits, path.resolve().name if path.is_dir() else stem_and_suffix(path)[0], config)


def _order(split: str) -> tuple[int, list[int], str]:
    numbers = [int(number) for number in re.findall(r"\d+", split)]
    return ("train", "validation", "test").index(role(split)), numbers, split


def _read_zip(path: Path, fields: Fields) -> tuple[Splits, dict[str, Any]]:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise ClutrrError(
                    f"{path} unpacks to more than the limit of {MAX_UNPACKED_BYTES // 10**9} GB."
                )
            return _read_folder(zipfile.Path(archive), fields)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError) as error:
        raise ClutrrError(f"Cannot unpack {path}: {error}.") from None


def _visible(folder: File) -> list[File]:
    entries = [entry for entry in folder.iterdir() if not entry.name.startswith((".", "~$", "__MACOSX"))]
    return sorted((entry for entry in entries if entry.name != "config.json"), key=lambda entry: entry.name)


def tables_in(folder: File) -> list[File]:
    """A folder's tables, in the order of TABLES, with each plain file before a compressed one."""
    files = [file for file in _visible(folder) if stem_and_suffix(file)[1] in TABLES and file.is_file()]
    return sorted(files, key=lambda file: (TABLES.index(stem_and_suffix(file)[1]), len(file.name)))


def _read_folder(folder: File, fields: Fields) -> tuple[Splits, dict[str, Any]]:
    files = tables_in(folder)
    others = [entry for entry in _visible(folder) if entry.name not in {file.name for file in files}]
    config = read_config(folder / "config.json")
    recorded, listed = _recorded_rows(config), config.pop("split_files", [])
    config.pop("split_rows", None)
    splits: Splits = {}
    left_out: list[str] = []
    names_read: set[str] = set()
    for file in files:
        name, suffix = stem_and_suffix(file)
        if name in names_read:
            left_out.append(f"{file}: another file gives the split {name!r}.")
            continue
        try:
            found = read_file(file, fields, trust_name=file.name in listed, alone=len(files) == 1)
        except MissingColumns as error:  # such as predictions kept beside the data
            is_a_split = file.name in listed or name.lower().endswith(("train", "test")) and suffix != ".json"
            if is_a_split or len(files) == 1 and not any(entry.is_dir() for entry in others):
                raise
            left_out.append(str(error))
            continue
        rows = sum(map(len, found.values()))
        if rows != recorded.get(name, rows):
            counts = f"{rows:,} rows, and its config.json records {recorded[name]:,}"
            warnings.warn(f"{file} has {counts}. Was it cut short or edited?", stacklevel=2)
        if twice := set(found) & set(splits):
            raise ClutrrError(f"{folder} has two files for the split {twice.pop()!r}. Move one away.")
        splits |= found
        names_read.add(name)
        if sum(map(len, splits.values())) > MAX_ROWS:
            raise ClutrrError(f"{folder} is above the limit of {MAX_ROWS:,} rows.")

    inner = [entry for entry in others if entry.is_dir()]
    if not splits and len(inner) == 1:
        return _read_folder(inner[0], fields)  # zipping a folder wraps it in another
    if not splits and (inner := inner + [entry for entry in others if entry.name.lower().endswith(".zip")]):
        names = ", ".join(entry.name for entry in inner[:20])
        raise ClutrrError(f"{folder} has no puzzles of its own. Load one of the data sets in it: {names}.")
    if not splits and left_out:
        raise ClutrrError(left_out[0])
    kinds = ", ".join(TABLES)
    left_out += [f"{entry}: a split is one file, in {kinds}." for entry in others if roles_in(entry.name)]
    for reason in left_out:
        warnings.warn(f"Left out {reason}", stacklevel=2)
    if missing := sorted(set(listed) - {file.name for file in files}):
        warnings.warn(f"{folder} lacks {', '.join(missing)}, which its config.json lists.", stacklevel=2)
    return splits, config


def read_config(file: File) -> dict[str, Any]:
    if not file.exists():
        return {}
    try:
        config = json.loads(file.read_bytes())
    except (ValueError, OSError, RecursionError) as error:
        raise ClutrrError(f"Cannot read {file}: {error}.") from None
    if not isinstance(config, dict):
        raise ClutrrError(f"{file} should hold a JSON object.")
    listed = config.get("split_files", [])
    if not isinstance(listed, list) or not all(isinstance(name, str) for name in listed):
        raise ClutrrError(f"{file}: split_files should be a list of file names.")
    if (version := config.get("format_version", 1)) not in range(1, FORMAT_VERSION + 1):
        raise ClutrrError(
            f"{file} has format version {version!r}, newer than {FORMAT_VERSION}. Upgrade this library."
        )
    return config


def _recorded_rows(config: dict[str, Any]) -> dict[str, int]:
    """The rows of each split. 0.1.0 recorded only how many it had generated for each task."""
    counts = config.get("split_rows")
    if not isinstance(counts, dict) and isinstance(config.get("train_rows"), int):
        train, tests = str(config.get("train_tasks")), str(config.get("test_tasks")).split(",")
        counts = {f"{task}_test": config.get("test_rows") for task in tests}
        counts[f"{train}_train"] = config["train_rows"] * len(train.split(","))
    return {name: n for name, n in counts.items() if isinstance(n, int)} if isinstance(counts, dict) else {}


def read_file(file: File, fields: Fields, trust_name: bool = False, alone: bool = False) -> Splits:
    """One file's rows. They are one split, unless its name is unclear and a column says otherwise."""
    name = stem_and_suffix(file)[0]
    by_name, is_clear = role(name), len(set(roles_in(name))) == 1
    splits: Splits = {}
    lines: dict[tuple[str, str], int] = {}
    by_column: Counter[str | None] = Counter()
    for number, (line, row) in enumerate(puzzle_rows(file, fields)):
        said = ROLES.get((row.get("task_split") or row.get("split", "")).lower())
        if (by_name, said) == ("validation", "train"):  # validation rows are taken from the training rows
            said = by_name
        by_column[said] += 1
        use = by_name if is_clear or trust_name else said or by_name
        split = name if use == by_name else f"{name}_{use}"
        try:
            puzzle = to_puzzle(row, str(number), use)
        except ClutrrError as error:
            raise ClutrrError(f"{file}: line {line}: {error}") from None
        if (earlier := lines.setdefault((split, puzzle.id), line)) != line:
            raise ClutrrError(f"{file}: line {line}: the id {puzzle.id!r} is already on line {earlier}.")
        splits.setdefault(split, []).append(puzzle)

    if any("story_edges" in puzzle.extra for rows in splits.values() for puzzle in rows):
        warnings.warn(f"{file}: story_edges give no facts without genders and edge_types.", stacklevel=2)
    if trust_name:
        return splits or {name: []}
    if disputed := [f"{said} in {n:,} rows" for said, n in by_column.items() if said not in (None, by_name)]:
        decided = (
            "The name decides" if is_clear else f"The name is unclear, so its splits are {', '.join(splits)}"
        )
        message = f"{file}: by its name this is {by_name} data, but a column says {' and '.join(disputed)}."
        warnings.warn(f"{message} {decided}.", stacklevel=2)
    elif by_column[None] and not is_clear and (roles_in(name) or not alone):
        advice = "Give it a name with just one of train, validation and test."
        warnings.warn(f"{file} was read as {by_name} data. {advice}", stacklevel=2)
    return splits or {name: []}
