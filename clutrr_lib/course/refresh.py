"""Executing the source notebooks in place, and cleaning them for a commit."""

import hashlib
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from clutrr_lib.course.parameters import defaults
from clutrr_lib.course.runner import CELL_SECONDS, NotebookFailed, execute
from clutrr_lib.course.sources import NOTEBOOKS, as_bytes, read
from clutrr_lib.course.student import student_copy
from clutrr_lib.storage import atomic, cache_folder

METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python", "pygments_lexer": "ipython3"},
}
LIVE = {"application/vnd.jupyter.widget-view+json", "application/vnd.plotly.v1+json"}
PROGRESS = re.compile(r"\d+%\|.*\||\d+\w* \[\d\d:\d\d.*\]")
LOCAL = re.compile(r"(?<![\w./:<~-])/(home|Users|root|tmp|var|private|usr|opt|mnt)/\S*|\b[A-Z]:\\\w\S*")


def refresh(path: Path, timeout: int | None = None, scratch: Path = Path("build")) -> None:
    """Execute a notebook with its defaults and replace it by the cleaned result, unless that is unfit."""
    before = path.read_bytes()
    student_copy(read(path))  # a misplaced marker should not cost a run
    if defaults(path).get("release"):
        raise NotebookFailed(f'{path.stem} is unchanged: the default must be release = "".')
    startup = f"__import__('{__name__}', fromlist='_').forbid_released_data()"
    notebook = execute(path, scratch / path.name, {}, timeout or CELL_SECONDS, startup)
    for cell in notebook.cells:
        for data in (output.get("data", {}) for output in cell.get("outputs", [])):
            if (
                data.keys() & LIVE
                and "image/png" not in data
                and not PROGRESS.search(data.get("text/plain", ""))
            ):
                where = f"In [{cell.execution_count}]"
                raise NotebookFailed(
                    f"{path.stem} is unchanged: {where} shows a widget or chart with no PNG."
                )
    clean(notebook)
    if found := next(local_paths(notebook), None):
        raise NotebookFailed(f"{path.stem} is unchanged: an output holds the local path {found}")
    if path.read_bytes() != before:
        raise NotebookFailed(f"{path.stem} was edited while it ran, so it is left as edited. Refresh again.")
    with atomic(path) as temporary:
        temporary.write_bytes(as_bytes(notebook))


def forbid_released_data() -> None:
    """Called in the kernel. The released data's licence keeps it out of committed outputs."""
    folders = [str(cache_folder("releases")), *filter(None, [os.environ.pop("CLUTRR_DATA", "")])]
    prefixes = tuple(os.path.join(os.path.abspath(os.path.expanduser(folder)), "") for folder in folders)

    def watch(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and isinstance(arguments[0], str | Path):
            file = os.path.abspath(arguments[0])
            if file.startswith(prefixes) or re.search(r"data_[0-9a-f]{8}\.zip$", file):
                raise RuntimeError("A committed notebook may not use the released data.")

    sys.addaudithook(watch)


def clean(notebook: Any) -> Any:
    """Keep what reads well with no kernel, and drop what differs from run to run."""
    notebook.update(metadata=METADATA, nbformat_minor=5)
    seen: list[str] = []
    for cell in notebook.cells:
        cell.id = hashlib.sha256(f"{seen.count(cell.source)}{cell.source}".encode()).hexdigest()[:8]
        seen.append(cell.source)
        cell.metadata = {key: cell.metadata[key] for key in ("alt", "tags") if cell.metadata.get(key)}
        if cell.cell_type == "code":
            cell.outputs = _still_outputs(cell)
    return notebook


def _still_outputs(cell: Any) -> list[Any]:
    outputs: list[Any] = []
    for output in cell.outputs:
        if output.output_type == "stream":
            lines = re.split(r"(?<=[\r\n])", output.text)
            output.text = "".join(x for x in lines if not x.endswith("\r") and not PROGRESS.search(x))
            if output.name == "stderr" and not output.text.strip():
                continue
            if outputs and outputs[-1].get("name") == output.name:  # how a stream is cut up varies
                outputs[-1].text += output.text
                continue
        elif output.get("data", {}).keys() & LIVE:
            if "image/png" not in output.data:  # a progress bar
                continue
            output.data = {"image/png": output.data["image/png"], "text/plain": "<picture>"}
        elif "data" in output and not output.data:
            continue
        if "image/png" in output.get("data", {}) and "alt" in cell.metadata:
            output.metadata.setdefault("image/png", {})
            output.metadata["image/png"]["alt"] = cell.metadata["alt"]
        outputs.append(output)
    return outputs


def local_paths(notebook: Any) -> Iterator[str]:
    """Paths in the outputs that belong to the machine that ran the notebook."""
    folders = [Path.home(), Path(sys.prefix), Path(tempfile.gettempdir()), NOTEBOOKS.parent, Path.cwd()]
    folders.append(cache_folder(""))
    ours = "|".join(rf"(?<![\w./]){re.escape(str(f))}\b\S*" for f in folders if len(f.parts) > 1)
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            data = output.get("data", {})
            for text in [output.get("text", ""), *(data[kind] for kind in data if kind.startswith("text/"))]:
                if found := LOCAL.search(text) or re.search(ours, text):
                    yield found[0]
