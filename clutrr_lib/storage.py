"""Where things are cached, and how files are written so that an interruption loses nothing."""

import errno
import hashlib
import io
import json
import os
import re
import socket
import time
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from clutrr_lib.errors import ClutrrError

LOCK = ".lock"  # in the folder of a run that is training
RENAME_PAUSES = (0.05, 0.1, 0.2, 0.5, 1, 2, 0)  # seconds
HOST = f"{zlib.crc32(socket.gethostname().encode()):08x}"  # several computers may share a folder


class StorageError(ClutrrError, OSError):
    """The disk is full, or a folder is not ours to use."""


def cache_folder(name: str) -> Path:
    """A folder under `CLUTRR_CACHE`, or else under the user's usual cache."""
    import pooch

    return Path(os.environ.get("CLUTRR_CACHE") or pooch.os_cache("clutrr")).expanduser() / name


def digest(*parts: object) -> str:
    """A short hash of JSON values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def files_in(name: str) -> list[Any]:
    """What tells one pretrained model from another: its name, and for a folder the state of its files."""
    files = sorted(Path(name).iterdir()) if name and Path(name).is_dir() else []
    return [name, [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]]


def slug(name: str) -> str:
    """A name as part of a file's name, where it cannot mean another folder."""
    return re.sub(r"[^\w+]+", "-", name).encode()[:80].decode(errors="ignore").strip("-")


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    """Make the folder, and turn the system's refusals inside the block into one clear line."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    except StorageError:
        raise
    except OSError as error:
        advice = "Choose another folder."
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            advice = "Free some space, and run it again. `clutrr cache list` shows what the cache holds."
        elif folder.resolve().is_relative_to(cache_folder("").resolve()):
            advice = "Set CLUTRR_CACHE to a folder of your own."
        raise StorageError(f"Cannot write to {folder}: {error.strerror or error}. {advice}") from error


@contextmanager
def only_writer(lock: Path, refusal: str) -> Iterator[None]:
    """Hold a lock for the block. If another process has it, refuse at once."""
    from filelock import FileLock, Timeout

    with writing_to(lock.parent):
        try:
            held = FileLock(lock).acquire(timeout=0)
        except Timeout:
            raise ClutrrError(refusal) from None
    with held:
        try:
            yield
        finally:
            with suppress(OSError):  # Windows keeps an open file, and there the lock removes its own
                lock.unlink()


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary name to write to. It becomes `path` only if the block succeeds."""
    with writing_to(path.parent):
        clear_leftovers(path.parent)
        temporary = path.with_name(f".{slug(path.name)}.{uuid.uuid4().hex[:8]}.{HOST}-{os.getpid()}.tmp")
        try:
            yield temporary
            _rename(temporary, path)
        finally:
            temporary.unlink(missing_ok=True)


def _rename(temporary: Path, path: Path) -> None:
    """Windows refuses while another program has either file open, as a virus scanner does for a moment."""
    for pause in RENAME_PAUSES:
        try:
            temporary.replace(path)
            return
        except PermissionError:
            time.sleep(pause)
    raise StorageError(f"Cannot replace {path}. Close any program that has it open, and run this again.")


def save_tensors(path: Path, content: object) -> None:
    """Save through memory, since torch reports a full disk as an obscure error of its own."""
    import torch

    saved = io.BytesIO()
    torch.save(content, saved)
    with atomic(path) as temporary:
        temporary.write_bytes(saved.getbuffer())


def clear_leftovers(folder: Path) -> None:
    """Delete the temporary files of processes that were killed as they wrote."""
    for path in folder.glob(f".*.{HOST}-*.tmp"):
        process = path.stem.rpartition("-")[2]
        if process.isdigit() and not is_running(int(process)):
            with suppress(OSError):  # it may be another account's
                path.unlink()


def is_running(process: int) -> bool:
    try:
        return psutil.Process(process).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
