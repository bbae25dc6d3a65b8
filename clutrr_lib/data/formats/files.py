"""Open a user's file as lines of text, whether it is text, compressed text, a workbook or parquet."""

import bz2
import gzip
import io
import json
import lzma
import math
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from clutrr_lib.errors import MAX_ROWS, MAX_UNPACKED_BYTES, ClutrrError

File = Path | zipfile.Path
COMPRESSED: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
TABLES = (".csv", ".tsv", ".jsonl", ".json", ".parquet", ".xlsx")


def stem_and_suffix(source: File) -> tuple[str, str]:
    """`Train.CSV.gz` gives `Train` and `.csv`."""
    name = Path(source.name)
    if name.suffix.lower() in COMPRESSED:
        name = Path(name.stem)
    return name.stem, name.suffix.lower()


@contextmanager
def opened(source: File) -> Iterator[IO[str]]:
    """The file as text: a workbook as CSV, and parquet as JSONL. Any error in reading it names it."""
    unpack = COMPRESSED.get(Path(source.name).suffix.lower(), lambda file: file)
    to_text = {".xlsx": _workbook, ".parquet": _parquet}.get(stem_and_suffix(source)[1], _decoded)
    try:
        with source.open("rb") as packed, unpack(packed) as file:
            file.seek(MAX_UNPACKED_BYTES)
            if file.read(1):
                _check_size(size=MAX_UNPACKED_BYTES + 1)
            file.seek(0)
            yield to_text(file, source)
    except ClutrrError as error:
        raise type(error)(f"{source}: {error}") from None
    except UnicodeError:
        raise ClutrrError(f"{source}: the text is damaged. Save it as UTF-8.") from None
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise ClutrrError(f"Cannot read {source}: {getattr(error, 'strerror', None) or error}.") from None


def _check_size(size: int = 0, rows: int = 0) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise ClutrrError(f"the file is above the limit of {MAX_UNPACKED_BYTES // 10**9} GB, unpacked.")
    if rows > MAX_ROWS:
        raise ClutrrError(f"the file is above the limit of {MAX_ROWS:,} rows.")


def _decoded(file: IO[bytes], source: File) -> IO[str]:
    from charset_normalizer import from_bytes

    content = file.read()
    _check_size(rows=content.count(b"\n") - 1)
    # Whatever is valid Unicode is read as that, however odd it looks: a reply may be any noise.
    unicode = json.detect_encoding(content).removesuffix("-sig")
    readings = from_bytes(content, cp_isolation=[unicode, "cp1252"], threshold=math.inf, steps=1)
    encoding = max((reading.encoding for reading in readings), key=lambda name: name != "cp1252", default="")
    if not encoding or unicode == "utf-8" and b"\0" in content[:1000]:
        raise ClutrrError(f"this is not a text file. Save it in UTF-8, as one of {', '.join(TABLES)}.")
    if encoding == "cp1252":
        warnings.warn(f"{source} is not UTF-8, so it was read as Windows-1252.", stacklevel=2)
    file.seek(0)
    return io.TextIOWrapper(file, encoding)  # type: ignore[type-var]


def _workbook(file: IO[bytes], source: File) -> IO[str]:
    import pandas as pd

    with _readable_as("a workbook"):
        _check_size(size=sum(part.file_size for part in zipfile.ZipFile(file).infolist()))
        sheets = pd.read_excel(file, sheet_name=None, header=None, dtype=str, na_filter=False)
    first, *others = [name for name, sheet in sheets.items() if not sheet.empty] or list(sheets)[:1]
    if others:
        warnings.warn(f"{source}: read the sheet {first!r}, and left out {', '.join(others)}.", stacklevel=2)
    return io.StringIO(sheets[first].to_csv(index=False, header=False), newline=None)


def _parquet(file: IO[bytes], source: File) -> IO[str]:
    import pandas as pd
    from pyarrow.parquet import read_metadata

    with _readable_as("parquet"):
        about = read_metadata(file)
        size = sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups))
        _check_size(size, about.num_rows)
        table = pd.read_parquet(file)
    if table.index.name and table.index.name not in table:
        table = table.reset_index()
    return io.StringIO(table.to_json(orient="records", lines=True, date_format="iso"))


@contextmanager
def _readable_as(kind: str) -> Iterator[None]:
    try:
        yield
    except ClutrrError:
        raise
    except Exception as error:  # each reader has errors of its own
        raise ClutrrError(f"this is damaged, or is not {kind} ({str(error)[:100]}).") from None
