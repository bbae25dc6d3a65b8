"""A run on disk. Each file has a format version, is written atomically, and is read without running code.

run.json          the record. It is written last, so it says that the run is complete
weights.pt        the best epoch's weights and the vocabulary, or an untrained model's tally
predictions.json  a row for each test puzzle

While it trains there are also started.json, which says whose folder it is, checkpoints and a lock.
"""

import json
import os
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock, Timeout

from clutrr_lib.errors import ClutrrError
from clutrr_lib.storage import LOCK, StorageError, atomic, cache_folder, save_tensors, slug, writing_to

FORMAT = 3  # migrate.py reads the earlier ones


class DamagedFile(ClutrrError):
    """A stored file is missing, cut short or not ours."""


# Files


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    with atomic(path) as temporary:
        temporary.write_text(json.dumps({"format": FORMAT, **content}) + "\n", encoding="utf-8")


def read_json(path: Path, advice: str = "") -> dict[str, Any]:
    with _reading(path, advice):
        content = json.loads(path.read_bytes())
    return _versioned(content, path, advice)


def write_tensors(path: Path, content: Mapping[str, Any]) -> None:
    save_tensors(path, {"format": FORMAT, **content})


def read_tensors(path: Path, advice: str = "") -> dict[str, Any]:
    import torch

    with _reading(path, advice), zipfile.ZipFile(path) as archive:
        if part := archive.testzip():  # torch.load does not look at the checksums
            raise ValueError(f"bad checksum in {part}")
        content = torch.load(path, map_location="cpu", weights_only=True)
    return _versioned(content, path, advice)


@contextmanager
def _reading(path: Path, advice: str) -> Iterator[None]:
    try:
        yield
    except PermissionError as error:
        advice = "If it is in a shared cache, set CLUTRR_CACHE to a folder of your own."
        raise StorageError(f"This account may not read {path}. {advice}") from error
    except Exception as error:
        raise DamagedFile(f"{path} is missing or damaged. {advice}") from error


def _versioned(content: Any, path: Path, advice: str) -> dict[str, Any]:
    if not isinstance(content, dict) or not isinstance(content.get("format"), int):
        raise DamagedFile(f"{path} is damaged, or was not written by this library. {advice}")
    if content["format"] > FORMAT:
        raise ClutrrError(f"{path} has format {content['format']}, and this release reads up to {FORMAT}.")
    return content


# Checkpoints


def checkpoints(folder: Path) -> list[Path]:
    return sorted(folder.glob("checkpoint-*.pt"))


@dataclass(frozen=True)
class Checkpoint:
    """The state of one restart after an epoch. Only a run with the same key and code goes on from it."""

    folder: Path
    key: str
    code: str
    restart: int
    resume: bool

    @property
    def path(self) -> Path:
        return self.folder / f"checkpoint-{self.restart}.pt"

    def write(self, state: dict[str, Any]) -> None:
        for path in checkpoints(self.folder):
            if int(path.stem.partition("-")[2]) > self.restart:  # left by a run that was not resumed
                path.unlink()
        write_tensors(self.path, state | {"key": self.key, "code": self.code})

    def read(self) -> dict[str, Any] | None:
        if not (self.resume and self.path.exists()):
            return None
        advice = "Delete it to train from the start."
        state = read_tensors(self.path, advice)
        if state.get("key") != self.key:
            raise ClutrrError(f"{self.path} belongs to another run. {advice}")
        return state if state.get("code") == self.code else None


# Folders


def folder_for(record: Mapping[str, Any], out: str | Path | None) -> Path:
    in_cache = cache_folder("runs") / f"{slug(record['model'])}-{record['key']}"
    return Path(out or in_cache).expanduser().resolve()


def owner(folder: Path) -> dict[str, Any]:
    """The `key` and `code` of the run that was begun last here, from the first file whole enough to tell."""
    for name in ("started.json", "run.json", "weights.pt", "checkpoint-0.pt"):
        with suppress(DamagedFile):
            content = (read_json if name.endswith(".json") else read_tensors)(folder / name)
            return {"key": content.get("key"), "code": content.get("code")}
    return {"key": None, "code": None}


@contextmanager
def locked(folder: Path, key: str) -> Iterator[None]:
    """Hold the folder for one run. The same run started twice waits its turn, and another is refused."""
    if os.path.isfile(folder):
        raise ClutrrError(f"{folder} is a file. A run needs a folder.")
    lock = FileLock(folder / LOCK)
    with writing_to(folder):
        _refuse_others(folder, key)
        while not lock.is_locked:
            try:
                lock.acquire(timeout=1)
            except Timeout:
                if owner(folder)["key"] not in (key, None):
                    raise ClutrrError(f"Another run is training in {folder}. Choose another.") from None
    try:
        _refuse_others(folder, key)  # again, now that nobody else can be writing
        yield
    finally:
        lock.release()


def _refuse_others(folder: Path, key: str) -> None:
    if all(path.name == "started.json" for path in folder.glob("[!.]*")):  # nothing to lose
        return
    its_key = owner(folder)["key"]
    if its_key is None:
        raise ClutrrError(f"{folder} holds other files. Choose an empty folder for the run.")
    if its_key != key:
        raise ClutrrError(f"{folder} holds a run with other data, settings or code. Choose another folder.")


def start(folder: Path, record: Mapping[str, Any]) -> None:
    write_json(folder / "started.json", {"key": record["key"], "code": record["code"]})


def finish(folder: Path, record: Mapping[str, Any], saved: Mapping[str, Any], marked: pd.DataFrame) -> None:
    """Write the run's files. An earlier run in the folder has stayed whole until now."""
    (folder / "run.json").unlink(missing_ok=True)
    write_tensors(folder / "weights.pt", {**saved, "key": record["key"]})
    write_json(folder / "predictions.json", marked.astype(object).where(marked.notna(), None).to_dict("list"))
    write_json(folder / "run.json", record)
    for path in [*checkpoints(folder), folder / "started.json"]:
        path.unlink(missing_ok=True)
