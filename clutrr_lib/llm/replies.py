"""A file of replies: reading anybody's, and adding to our own as each reply comes."""

import json
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from clutrr_lib.data.formats.tables import read_table, with_fields
from clutrr_lib.errors import ClutrrError, check_choice
from clutrr_lib.storage import atomic, slug, writing_to

COLUMNS = ("id", "prediction", "cut_off", "finish_reason", "model", "prompt")
# Not `answer`, which is as often the right answer as the model's.
LAYOUTS = [{"id": "id", name: "prediction"} for name in ("completion", "reply", "response", "output")]
ADVICE = "Say which is which, as in --reply_field prediction=text or fields={'prediction': 'text'}."


class Reply(str):
    """The text of a reply, with what is known of how it came about."""

    cut_off: bool  # the model ran out of tokens
    model: str
    prompt: str

    def __new__(cls, text: str, cut_off: bool = False, model: str = "", prompt: str = "") -> "Reply":
        reply = super().__new__(cls, text)
        reply.cut_off, reply.model, reply.prompt = cut_off, model, prompt
        return reply


def read_predictions(path: str | Path, fields: Mapping[str, str] | None = None) -> dict[str, Reply]:
    """Replies by id, from a table with `id` and `prediction`. `fields` gives its own names for those."""
    fields = fields or {}
    for field in fields:
        check_choice("field of a reply", field, ("id", "prediction"))
    names = with_fields({name: name for name in COLUMNS}, fields)
    layouts = [] if "prediction" in fields else LAYOUTS
    replies: dict[str, Reply] = {}
    for line, row in read_table(Path(path).expanduser(), ("id", "prediction"), names, layouts, ADVICE):
        if "id" not in row:
            raise ClutrrError(f"{path}: line {line}: the id is empty.")
        if row["id"] in replies:
            raise ClutrrError(f"{path}: line {line}: a second prediction for {row['id']!r}. Keep one.")
        cut_off = row.get("cut_off", "").lower() == "true" or row.get("finish_reason") == "length"
        text, model, prompt = (row.get(key, "") for key in ("prediction", "model", "prompt"))
        replies[row["id"]] = Reply(text, cut_off, model, prompt)
    return replies


class Journal:
    """The replies so far. With a file, each is written there as it comes, and an earlier run's are kept."""

    def __init__(self, path: Path | None, request: dict[str, Any], prompts: Mapping[str, str]) -> None:
        """`request` has the `model`, its `options` and `max_tokens`."""
        self.path, self.request, self.prompts = path, json.loads(json.dumps(request)), prompts
        self.replies: dict[str, Reply] = {}
        self._lock = threading.Lock()
        if path and path.exists():
            self._resume(path)

    def add(self, id: str, text: str, cut_off: bool) -> None:
        row = {"id": id, "prediction": text, "cut_off": cut_off, **self.request, "prompt": self.prompts[id]}
        with self._lock:
            if self.path:
                with writing_to(self.path.parent), self.path.open("a", encoding="utf-8") as file:
                    file.write(json.dumps(row) + "\n")
            self._keep(row)

    def _keep(self, row: dict[str, Any]) -> None:
        self.replies[row["id"]] = Reply(row["prediction"], row["cut_off"], row["model"], row["prompt"])

    def _resume(self, path: Path) -> None:
        kept = []
        for number, line in enumerate(path.read_bytes().splitlines(keepends=True), 1):
            try:
                row = json.loads(line)
                is_ours = all(row[key] == self.request[key] for key in ("model", "options"))
                is_ours = is_ours and self.prompts.get(row["id"], row["prompt"]) == row["prompt"]
                had_less_room = (row["max_tokens"] or 10**9) < (self.request["max_tokens"] or 10**9)
            except (ValueError, KeyError, TypeError) as error:
                is_torn = isinstance(error, ValueError) and not line.endswith(
                    b"\n"
                )  # by a kill as it was written
                if not line.strip() or is_torn and b'{"id": "'.startswith(line[:8]):
                    continue
                raise ClutrrError(
                    f"{path}: line {number} was not written by ask. Choose another file."
                ) from None
            if not is_ours:
                raise ClutrrError(
                    f"{path} has replies from another model, prompt or setting. Choose another file."
                )
            if row["id"] in self.prompts and row["cut_off"] and had_less_room:
                continue  # it is asked again
            kept.append(line.rstrip() + b"\n")
            self._keep(row)
        with atomic(path) as temporary:
            temporary.write_bytes(b"".join(kept))


@contextmanager
def only_writer(path: Path | None) -> Iterator[None]:
    """Two runs on one file would pay for everything twice."""
    if not path:
        yield
        return
    if path.suffix.lower() != ".jsonl":
        raise ClutrrError(f"Replies are saved as JSONL, so {path} should end in .jsonl.")
    lock = FileLock(path.with_name(f".{slug(path.name)}.lock"))
    with writing_to(path.parent):  # fail before anything is paid for
        try:
            lock.acquire(timeout=0)
        except Timeout:
            raise ClutrrError(f"Another run is writing to {path}.") from None
    try:
        yield
    finally:
        lock.release()
