"""Where things are cached, and how files are written so that an interruption loses nothing."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def cache_folder(name: str) -> Path:
    """A folder under `CLUTRR_CACHE`, or else under the user's usual cache."""
    import pooch

    return Path(os.environ.get("CLUTRR_CACHE") or pooch.os_cache("clutrr")).expanduser() / name


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary name to write to. It becomes `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.tmp")
    try:
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
