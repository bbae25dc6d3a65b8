"""See what the cache holds, and clear it. Only what this library put there is touched."""

import shutil
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from clutrr_lib.errors import ClutrrError, check_choice
from clutrr_lib.storage import LOCK, cache_folder, clear_leftovers, writing_to

HEX = "[0-9a-f]"
PATTERNS = {  # each kind's folder, and the names of its entries
    "runs": ["*-" + 16 * HEX],
    "features": [32 * HEX + ".pt"],
    "releases": ["data_*.zip", "templates/*.csv"],
}
DAY = 24 * 3600


class Entry(NamedTuple):
    kind: str
    path: Path
    bytes: int
    days: float  # since it was last written


def entries(kinds: Sequence[str] = (), older_than: float = 0) -> Iterator[Entry]:
    """The entries of these kinds, or of all, that were last written at least `older_than` days ago."""
    for kind in kinds:
        check_choice("kind", kind, PATTERNS)
    if not older_than >= 0:
        raise ClutrrError(f"An age is a number of days, 0 or more, not {older_than}.")
    for kind in dict.fromkeys(kinds or PATTERNS):
        for path in sorted(path for pattern in PATTERNS[kind] for path in cache_folder(kind).glob(pattern)):
            try:
                files = [file.stat() for file in path.iterdir()] if path.is_dir() else []
                files = files or [path.stat()]
            except (FileNotFoundError, PermissionError):  # it is being replaced, or is another account's
                continue
            days = max(0.0, time.time() - max(file.st_mtime for file in files)) / DAY
            if days >= older_than:
                yield Entry(kind, path, sum(file.st_size for file in files), days)


def clear(kinds: Sequence[str] = (), older_than: float = 0) -> tuple[list[Entry], list[Entry]]:
    """Delete those entries. Returns the deleted ones, and the runs kept because they are training."""
    deleted, kept = [], []
    for entry in list(entries(kinds, older_than)):
        with writing_to(entry.path.parent):
            if entry.path.is_file():
                entry.path.unlink()
            else:
                try:
                    with FileLock(entry.path / LOCK, timeout=0):
                        pass
                except Timeout:
                    kept.append(entry)
                    continue
                shutil.rmtree(entry.path)
        deleted.append(entry)
    clear_leftovers(cache_folder("features"))
    return deleted, kept
