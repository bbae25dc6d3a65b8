"""Tensors and JSON on disk: versioned, written atomically, checked, and read without running code."""

import json
import zipfile
from pathlib import Path
from typing import Any

from clutrr_lib.errors import ClutrrError
from clutrr_lib.storage import atomic

FORMAT = 1


def write_json(path: Path, content: dict[str, Any]) -> None:
    with atomic(path) as temporary:
        temporary.write_text(json.dumps({"format": FORMAT} | content) + "\n", encoding="utf-8")


def read_json(path: Path, advice: str) -> dict[str, Any]:
    try:
        content = json.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise ClutrrError(f"{path} is missing or damaged. {advice}") from error
    return _versioned(content, path, advice)


def write_tensors(path: Path, content: dict[str, Any]) -> None:
    import torch

    with atomic(path) as temporary:
        torch.save({"format": FORMAT} | content, temporary)


def read_tensors(path: Path, advice: str) -> dict[str, Any]:
    import torch

    try:
        with zipfile.ZipFile(path) as archive:  # torch.load does not look at the checksums
            if part := archive.testzip():
                raise ValueError(f"bad checksum in {part}")
        content = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:
        raise ClutrrError(f"{path} is missing or damaged. {advice}") from error
    return _versioned(content, path, advice)


def _versioned(content: Any, path: Path, advice: str) -> dict[str, Any]:
    if not isinstance(content, dict) or not isinstance(content.get("format"), int):
        raise ClutrrError(f"{path} is damaged, or was not written by this library. {advice}")
    if (version := content.pop("format")) > FORMAT:
        raise ClutrrError(
            f"{path} has format {version}, and this release reads up to {FORMAT}. Upgrade to read it."
        )
    return content
