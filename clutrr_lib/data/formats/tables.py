"""Read a table as people and spreadsheets really save it."""

import csv
import json
import re
import unicodedata
import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from string import digits

from clutrr_lib.data.formats.files import File, opened, stem_and_suffix
from clutrr_lib.errors import ClutrrError

Row = dict[str, str]

_TITLE_LINES = 50  # how far down the header may stand
_HEADING = re.compile(r"[^\W\d][\w -]{0,30}")  # what is worth listing, when no line is the header
_FORMULA = re.compile(r"'*\s*[=+\-@]|'*[\t\r]")


class MissingColumns(ClutrrError):
    """The file is not the kind of table that was asked for."""


@dataclass(frozen=True)
class Wanted:
    """The fields that a table must have, and the keys that its rows get."""

    required: Collection[str]
    names: Mapping[str, str]
    others: Sequence[Mapping[str, str]]
    advice: str

    def key(self, heading: str) -> str:
        heading = _tidy(heading)
        if re.fullmatch(r"Unnamed: \d+", heading):  # what pandas calls the index column
            return ""
        return self.names.get(plain(heading), _unguard(heading))

    def keys(self, headings: Iterable[str]) -> list[str] | None:
        """The key for each heading, if they are those of a layout that we know."""
        keys = list(map(self.key, headings))
        if set(self.required) <= set(keys):
            return keys
        for layout in self.others:
            if set(layout) <= set(map(plain, keys)):
                return [layout.get(plain(key), key) for key in keys]
        return None

    def refusal(self, headings: Sequence[str]) -> str:
        keys = set(map(self.key, headings))
        missing = " or ".join(repr(name) for name in self.required if name not in keys)
        found = ", ".join(repr(heading[:40]) for heading in headings[:40] if heading.strip()) or "none"
        return f"{missing}. The fields found are: {found}. {self.advice}".strip()


def plain(heading: str) -> str:
    return re.sub(r"[\s-]+", "_", heading.strip().lower())


def as_text(cell: str) -> str:
    """Put an apostrophe before what a spreadsheet would run as a formula. `read_table` takes it off."""
    return "'" + cell if _FORMULA.match(cell) else cell


def read_table(
    source: File,
    required: Collection[str],
    names: Mapping[str, str] | None = None,
    others: Sequence[Mapping[str, str]] = (),
    advice: str = "",
) -> Iterator[tuple[int, Row]]:
    """Yield each row's line number and its cells that are not empty, as text.

    Args:
        source: A file of any kind that `files.opened` knows.
        required: The keys that its header must give.
        names: Other headings that we know, in lower case, and the key that each gets.
        others: Layouts to try if a required key is missing. Each gives the key for every heading it needs.
        advice: What to tell the user if none fits.
    """
    wanted = Wanted(required, {name: name for name in required} | dict(names or {}), others, advice)
    suffix = stem_and_suffix(source)[1]
    with opened(source) as file:
        head = [line.removeprefix("\ufeff") for line in islice(file, _TITLE_LINES)]
        start = "".join(line[:100] for line in head).lstrip()
        lines, head = chain(head, file), [line[:10_000] for line in head]
        if re.match(r'\{\s*"|\[\s*\{', start) or suffix in (".jsonl", ".parquet"):
            yield from _json(_json_records(lines, start, suffix), wanted)
        else:
            yield from _delimited(lines, head, wanted)


def with_fields(names: Mapping[str, str], fields: Mapping[str, str]) -> dict[str, str]:
    """`names`, once the user has said which of their `fields` gives each key. Ours then stand aside."""
    theirs = {plain(heading): key for key, heading in fields.items()}
    if len(theirs) < len(fields):
        raise ClutrrError(f"Give each field a column of its own, not {dict(fields)}.")
    return {heading: f"other_{heading}" if key in fields else key for heading, key in names.items()} | theirs


def read_lines(source: File) -> list[str]:
    """A plain text file's lines, trimmed."""
    with opened(source) as file:
        return [_tidy(line) for line in file]


def _tidy(cell: str) -> str:
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", cell).replace("\xa0", " ").strip("\ufeff\u200b")
    return cell.strip()


def _unguard(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell


def _check_distinct(keys: list[str], line: int) -> None:
    if twice := [key for key in keys if key and keys.count(key) > 1]:
        raise ClutrrError(f"line {line}: two columns both give {twice[0]!r}. Remove one.")


def _header(head: list[str], wanted: Wanted) -> tuple[int, str]:
    """How many lines stand above the header, and the delimiter."""
    tried = []
    for above, line in enumerate(head):
        for delimiter in ",;\t|":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            if wanted.keys(cells):
                return above, delimiter
            tried.append([cell for cell in cells if _HEADING.fullmatch(cell)])
    raise MissingColumns(f"no column {wanted.refusal(max(tried, key=len, default=[]))}")


def _delimited(lines: Iterator[str], head: list[str], wanted: Wanted) -> Iterator[tuple[int, Row]]:
    above, delimiter = _header(head, wanted)
    reader = csv.reader(islice(lines, above, None), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = above + 1
    try:
        headings = _next_row(reader) or []
        keys = wanted.keys(headings) or []
        _check_distinct(keys, line)
        width = max(i for i, key in enumerate(keys) if key) + 1
        for number, title in enumerate(head[:above], 1):
            if sum(bool(cell.strip()) for cell in title.split(delimiter)) >= max(width, 3):
                warnings.warn(f"Line {number} stands above the header and was not read.", stacklevel=2)
        last_heading = headings[width - 1].lower()
        line += 1
        while (cells := _next_row(reader)) is not None:
            if any(cells) and cells != ["```"]:
                # Under no heading there may be only an index.
                if len(cells) < width or any(cells[len(keys) :]) or "".join(cells[width:]).strip(digits):
                    raise ClutrrError(
                        f"line {line}: {len(cells)} cells under {width} headings. "
                        f"Is the row cut short, or does a cell with {delimiter!r} in it lack quotes?"
                    )
                # Files joined end to end repeat their header.
                if cells[width - 1].lower() != last_heading or wanted.keys(cells) != keys:
                    yield line, {key: _unguard(c) for key, c in zip(keys, cells, strict=False) if key and c}
            line = above + reader.line_num + 1
    except csv.Error:
        raise ClutrrError(f"line {line}: a quotation mark is left open or out of place.") from None


def _next_row(reader: Iterator[list[str]]) -> list[str] | None:
    """A reply may be of any length. The csv module's limit is the whole process's, so it is put back."""
    limit = csv.field_size_limit(2**31 - 1)
    try:
        cells = next(reader, None)
    finally:
        csv.field_size_limit(limit)
    return cells and [_tidy(cell) for cell in cells]


def _json(records: Iterator[tuple[int, object]], wanted: Wanted) -> Iterator[tuple[int, Row]]:
    known: dict[tuple[str, ...], list[str]] = {}
    for line, record in records:
        refusal = ClutrrError if known else MissingColumns
        if not isinstance(record, dict):
            raise refusal(f"line {line}: expected a JSON object with {', '.join(wanted.required)}.")
        if (headings := tuple(record)) not in known:
            if not (keys := wanted.keys(headings)):
                raise refusal(f"line {line}: no field {wanted.refusal(headings)}")
            _check_distinct(keys, line)
            known[headings] = keys
        cells = map(_json_cell, record.values())
        yield line, {key: cell for key, cell in zip(known[headings], cells, strict=True) if key and cell}


def _json_records(lines: Iterator[str], start: str, suffix: str) -> Iterator[tuple[int, object]]:
    """One record a line; or the items of one array, which are numbered as lines; or one indented object."""
    line = 1
    try:
        if start.startswith("["):
            yield from enumerate(json.loads("".join(lines)), 1)
        elif suffix == ".json" and start.startswith("{\n"):
            yield line, json.loads("".join(lines))
        for line, text in enumerate(lines, 1):
            if (text := text.strip("\ufeff \t\n")) and not text.startswith("```"):
                yield line, json.loads(text)
    except json.JSONDecodeError as error:
        raise ClutrrError(f"line {line + error.lineno - 1}: not valid JSON ({error.msg}).") from None
    except RecursionError:
        raise ClutrrError(f"line {line}: the JSON is nested too deeply.") from None


def _json_cell(value: object) -> str:
    if value is None or value != value:  # null or NaN
        return ""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return _tidy(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
