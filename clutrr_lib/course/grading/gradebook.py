"""The gradebook: a CSV file that we add to, and that the lecturer edits in a spreadsheet.

A second file beside it holds each mark as we last wrote it. A mark that differs was changed by hand.
"""

import csv
import io
import re
import time
import unicodedata
import warnings
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from clutrr_lib.data.formats.files import opened
from clutrr_lib.data.formats.tables import as_text, plain
from clutrr_lib.errors import ClutrrError
from clutrr_lib.storage import StorageError, atomic

COLUMNS = ["student", "lesson", "exercise", "points", "max_points"]
Key = tuple[str, str, str]  # student, lesson and exercise
Points = tuple[float, float]  # earned and possible


class Sheet:
    """Every row and column of a gradebook as it was saved, whether or not we understand them."""

    def __init__(self, path: Path) -> None:
        text = ""
        if path.exists() and path.stat().st_size:
            with opened(path) as file:
                text = file.read().removeprefix("\ufeff")
        self.delimiter, self.rows, top = _table(text if text.strip() else ",".join(COLUMNS), path)
        self.header = [plain(heading) for heading in self.rows[top]]
        self.columns = [self.header.index(name) for name in COLUMNS]
        self.row_of = {_key(self._cells(row)[:3]): row for row in reversed(self.rows[top + 1 :])}
        # Most spreadsheets that use semicolons do so because their decimal point is a comma.
        has_dots = any("." in cell for row in self.rows for cell in self._cells(row)[3:])
        self.point = "," if self.delimiter == ";" and not has_dots else "."

    def _cells(self, row: list[str]) -> list[str]:
        return [row[column].strip() if column < len(row) else "" for column in self.columns]

    def get(self, key: Key) -> tuple[float | str, ...] | None:
        """A row's points and max_points, if it has a mark."""
        points, possible = self._cells(self.row_of.get(_key(key), []))[3:]
        return (_number(points), _number(possible)) if points else None

    def set(self, key: Key, points: Points) -> None:
        if _key(key) not in self.row_of:
            self.rows.append(self.row_of.setdefault(_key(key), []))
        row = self.row_of[_key(key)]
        row += [""] * (len(self.header) - len(row))
        cells = [*map(as_text, key), *(f"{number:g}".replace(".", self.point) for number in points)]
        for column, cell in zip(self.columns, cells, strict=True):
            row[column] = cell

    def write(self, path: Path) -> None:
        text = io.StringIO()
        csv.writer(text, delimiter=self.delimiter).writerows(self.rows)
        with atomic(path) as temporary:  # Excel reads UTF-8 only after a byte order mark
            temporary.write_bytes(text.getvalue().encode("utf-8-sig", errors="backslashreplace"))


def _table(text: str, path: Path) -> tuple[str, list[list[str]], int]:
    """The delimiter, the rows, and which of them is the header."""
    for delimiter in ",;\t|":
        with suppress(csv.Error):
            rows = list(csv.reader(io.StringIO(text), delimiter=delimiter, strict=True))
            for number, row in enumerate(rows):
                if set(COLUMNS) <= set(map(plain, row)):
                    return delimiter, rows, number
    needs = f"the columns {', '.join(COLUMNS)}, and every quotation mark closed"
    raise ClutrrError(f"{path} is not a gradebook, which needs {needs}. Mend it, or give another --out.")


def _key(cells: Sequence[str]) -> tuple[str, ...]:
    """Names that are the same after a spreadsheet, which may write 007 as 7 or 7.0."""
    names = [unicodedata.normalize("NFKC", cell).strip().lstrip("'") for cell in cells]
    return tuple(re.sub(r"^0*(\d+)([.,]0+)?$", r"\1", name) for name in names)


def _number(cell: str) -> float | str:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return cell  # such as "excused"


def record_of(path: Path) -> Path:
    return path.with_name(f"{path.stem}-auto.csv")


def merge(path: Path, marks: dict[Key, Points], absent: Collection[Key]) -> None:
    """Add marks to the gradebook. A zero for work that is `absent` replaces no earlier mark."""
    spare = path.with_name(f"{path.stem}-{time.strftime('%Y%m%d-%H%M%S')}.csv")
    try:
        sheet, record = Sheet(path), Sheet(record_of(path))
    except ClutrrError as error:  # since the marking began
        merge(spare, marks, absent)
        raise ClutrrError(f"{error} The new marks are in {spare}.") from None
    for key, points in marks.items():
        there = sheet.get(key)
        if there and key in absent:
            continue
        if there is None or there == (record.get(key) or points):
            sheet.set(key, points)
            record.set(key, points)
        elif there != points:
            where = ", ".join(map(repr, key[:2])) + f", exercise {key[2]}"
            warnings.warn(
                f"{where}: kept the gradebook's {there[0]}, though it earns {points[0]:g}.", stacklevel=1
            )
    try:
        sheet.write(path)
    except StorageError:
        sheet.write(spare)
        raise StorageError(
            f"Cannot replace {path}. If it is open, close it, and put {spare} in its place."
        ) from None
    record.write(record_of(path))
