"""Read a CSV or JSONL file as people and spreadsheets really save it."""

import codecs
import csv
import io
import json
import re
import unicodedata
import warnings
import zipfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from string import digits
from typing import IO

from clutrr_lib.errors import MAX_ROWS, MAX_STORY_CHARACTERS, MAX_UNPACKED_BYTES, ClutrrError

Source = Path | zipfile.Path
Row = dict[str, str]

_TITLE_LINES = 50  # how far down the header may stand
_FORMULA = re.compile(r"'*\s*[=+\-@]|'*[\t\r]")


class MissingColumns(ClutrrError):
    """The file is not the kind of table that was asked for."""


def as_text(cell: str) -> str:
    """Put an apostrophe before what a spreadsheet would run as a formula. `read_table` takes it off."""
    return "'" + cell if _FORMULA.match(cell) else cell


def read_table(
    source: Source, required: Collection[str], names: Mapping[str, str] | None = None
) -> Iterator[tuple[int, Row]]:
    """Yield each row's line number and its cells that are not empty, as text.

    `names` maps other headings that we know, in lower case, to the key that they get.
    """
    names = {name: name for name in required} | dict(names or {})
    with _opened(source) as file:
        head = list(islice(file, _TITLE_LINES))
        file.seek(0)
        start = "".join(head).lstrip()
        is_json = re.match(r'\{\s*"|\[\s*\{', start) or source.name.lower().endswith(".jsonl")
        yield from _json(file, start, required, names) if is_json else _delimited(file, head, required, names)


def read_lines(source: Source) -> list[str]:
    """A plain text file's lines, trimmed."""
    with _opened(source) as file:
        return [_tidy(line) for line in file]


@contextmanager
def _opened(source: Source) -> Iterator[IO[str]]:
    """The file as text. Whatever goes wrong in reading it becomes an error that names it."""
    try:
        with io.TextIOWrapper(source.open("rb"), _encoding(source)) as file:  # type: ignore[arg-type,type-var]
            yield file
    except ClutrrError as error:
        raise type(error)(f"{source}: {error}") from None
    except UnicodeError:
        raise ClutrrError(f"{source}: the text is damaged or in mixed encodings. Save it as UTF-8.") from None
    except OSError as error:
        raise ClutrrError(f"Cannot read {source}: {error.strerror or error}.") from None


def _encoding(source: Source) -> str:
    """Find the encoding, and on the way refuse a file that is too large or is not text."""
    if isinstance(source, Path) and source.stat().st_size > MAX_UNPACKED_BYTES:
        raise ClutrrError(f"the file is above the limit of {MAX_UNPACKED_BYTES // 10**9} GB.")
    with source.open("rb") as file:
        block = file.read(1 << 20)
        if block.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return "utf-16"
        if block[1:8:2] == bytes(4) and block[0]:
            return "utf-16-le"
        if b"\0" in block:
            raise ClutrrError("this is not a text file. Save it as CSV or JSONL.")
        decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
        good = bad = False
        lines = 0
        while block:
            lines += block.count(b"\n")
            if lines > MAX_ROWS + 1:
                raise ClutrrError(f"the file is above the limit of {MAX_ROWS:,} rows.")
            if not (text := decoder.decode(block)).isascii():
                bad = bad or bool(re.search("[\udc80-\udcff]", text))
                good = good or bool(re.search("[^\0-\x7f\udc80-\udcff]", text))
            block = file.read(1 << 20)
    if bad and not good:
        warnings.warn(f"{source} is not UTF-8, so it was read as Windows-1252.", stacklevel=2)
        return "cp1252"
    return "utf-8-sig"


def _tidy(cell: str) -> str:
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", cell).replace("\xa0", " ").strip("\ufeff\u200b")
    return cell.strip()


def _key(heading: str, names: Mapping[str, str]) -> str:
    heading = _tidy(heading)
    if re.fullmatch(r"Unnamed: \d+", heading):  # what pandas calls the index column
        return ""
    return names.get(re.sub(r"[\s-]+", "_", heading.lower()), _unguard(heading))


def _unguard(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell


def _check_distinct(keys: list[str], line: int) -> None:
    if twice := [key for key in keys if key and keys.count(key) > 1]:
        raise ClutrrError(f"line {line}: two columns both give {twice[0]!r}. Remove one.")


def _header(head: list[str], required: Collection[str], names: Mapping[str, str]) -> tuple[int, str]:
    """How many lines stand above the header, and the delimiter."""
    found: set[str] = set()
    for above, line in enumerate(head):
        for delimiter in ",;\t|":
            cells = next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True), [])
            keys = {_key(cell, names) for cell in cells} & set(required)
            if len(keys) == len(required):
                return above, delimiter
            found = max(found, keys, key=len)
    missing = " or ".join(repr(name) for name in required if name not in found)
    raise MissingColumns(f"no column {missing}. The header must name: {', '.join(required)}.")


def _delimited(
    file: IO[str], head: list[str], required: Collection[str], names: Mapping[str, str]
) -> Iterator[tuple[int, Row]]:
    above, delimiter = _header(head, required, names)
    reader = csv.reader(islice(file, above, None), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = above + 1
    try:
        keys = [_key(cell, names) for cell in next(reader)]
        _check_distinct(keys, line)
        width = max(i for i, key in enumerate(keys) if key) + 1
        for number, title in enumerate(head[:above], 1):
            if sum(bool(cell.strip()) for cell in title.split(delimiter)) >= max(width, 3):
                warnings.warn(f"Line {number} stands above the header and was not read.", stacklevel=2)
        first = keys.index(next(iter(required)))
        line += 1
        for cells in reader:
            cells = [cell.strip() if cell.isascii() else _tidy(cell) for cell in cells]
            if any(cells) and cells != ["```"]:
                # Under no heading there may be only an index.
                if len(cells) < width or any(cells[len(keys) :]) or "".join(cells[width:]).strip(digits):
                    raise ClutrrError(
                        f"line {line}: {len(cells)} cells under {width} headings. "
                        f"Is the row cut short, or does a cell with {delimiter!r} in it lack quotes?"
                    )
                # Files joined end to end repeat their header.
                if cells[first].lower() not in names or [_key(c, names) for c in cells] != keys:
                    row = {
                        k: c if c[0] != "'" else _unguard(c)
                        for k, c in zip(keys, cells, strict=False)
                        if k and c
                    }
                    yield line, row
            line = above + reader.line_num + 1
    except csv.Error as error:
        cause = "a quotation mark is left open or out of place"
        if "limit" in str(error):
            cause += f", or a cell is far above a story's limit of {MAX_STORY_CHARACTERS:,} characters"
        raise ClutrrError(f"line {line}: {cause}.") from None


def _json(
    file: IO[str], start: str, required: Collection[str], names: Mapping[str, str]
) -> Iterator[tuple[int, Row]]:
    known: dict[tuple[str, ...], list[str]] = {}
    for line, record in _json_records(file, array=start.startswith("[")):
        if not isinstance(record, dict):
            raise ClutrrError(f"line {line}: expected a JSON object with {', '.join(required)}.")
        if (headings := tuple(record)) not in known:
            keys = [_key(heading, names) for heading in headings]
            _check_distinct(keys, line)
            if missing := [name for name in required if name not in keys]:
                raise (ClutrrError if known else MissingColumns)(f"line {line}: no field {missing[0]!r}.")
            known[headings] = keys
        cells = map(_json_cell, record.values())
        yield line, {key: cell for key, cell in zip(known[headings], cells, strict=True) if key and cell}


def _json_records(file: IO[str], array: bool) -> Iterator[tuple[int, object]]:
    """One record a line, or the items of one array, which are numbered as lines."""
    line = 1
    try:
        if array:
            yield from enumerate(json.load(file), 1)
        for line, text in enumerate(file, 1):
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
