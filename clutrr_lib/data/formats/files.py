"""Open a user's file as lines of text, whether it is text, compressed text, a workbook or parquet."""

import bz2
import gzip
import io
import lzma
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from clutrr_lib.errors import MAX_ROWS, MAX_UNPACKED_BYTES, ClutrrError

File = Path | zipfile.Path
COMPRESSED: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
# With no sample of the text to judge, valid UTF-8 is read as that however odd it looks: a reply may be noise.
NO_SAMPLE: dict[str, Any] = {"steps": 1, "chunk_size": 0, "preemptive_behaviour": False}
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
            check_size("the file", MAX_UNPACKED_BYTES + len(file.read(1)))
            file.seek(0)
            text = to_text(file, source)
    except Exception as error:  # each kind of file has errors of its own
        cause = getattr(error, "strerror", None) or str(error)[:200]
        raise ClutrrError(f"Cannot read {source}: {cause.rstrip('.')}.") from None
    try:
        yield text
    except ClutrrError as error:
        raise type(error)(f"{source}: {error}") from None


def check_size(what: File | str, size: int = 0, rows: int = 0) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise ClutrrError(f"{what} is above the limit of {MAX_UNPACKED_BYTES // 10**9} GB, unpacked.")
    if rows > MAX_ROWS:
        raise ClutrrError(f"{what} is above the limit of {MAX_ROWS:,} rows.")


def _decoded(file: IO[bytes], source: File) -> IO[str]:
    from charset_normalizer import from_bytes

    content = file.read()
    check_size("the file", rows=content.count(b"\n") - 1)
    text = from_bytes(content, cp_isolation=ENCODINGS, **NO_SAMPLE).best()
    if text is None or "\0" in str(text)[:1000].partition("\n")[0]:
        raise ClutrrError(f"this is not a text file. Save it in UTF-8, as one of {', '.join(TABLES)}.")
    if text.encoding == "cp1252":
        warnings.warn(f"{source} is not UTF-8, so it was read as Windows-1252.", stacklevel=2)
    return io.TextIOWrapper(io.BytesIO(content), text.encoding)


def _workbook(file: IO[bytes], source: File) -> IO[str]:
    import pandas as pd

    check_size("the file", sum(part.file_size for part in zipfile.ZipFile(file).infolist()))
    sheets = pd.read_excel(file, sheet_name=None, header=None, dtype=str, na_filter=False)
    first, *others = [name for name, sheet in sheets.items() if not sheet.empty] or list(sheets)[:1]
    if others:
        warnings.warn(f"{source}: read the sheet {first!r}, and left out {', '.join(others)}.", stacklevel=2)
    return io.StringIO(sheets[first].to_csv(index=False, header=False), newline=None)


def _parquet(file: IO[bytes], source: File) -> IO[str]:
    import pandas as pd
    from pyarrow.parquet import read_metadata

    about = read_metadata(file)
    size = sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups))
    check_size("the file", size, about.num_rows)
    table = pd.read_parquet(file)
    if table.index.name and table.index.name not in table:
        table = table.reset_index()
    return io.StringIO(table.to_json(orient="records", lines=True, date_format="iso"))
