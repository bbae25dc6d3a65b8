"""Adding marks to a CSV file that a lecturer edits too."""

import csv
import shutil
from pathlib import Path

import pytest

from clutrr_lib.course.grading.gradebook import merge
from clutrr_lib.errors import ClutrrError

STORED = Path(__file__).parents[1] / "stored" / "grades"
HEADER = ["student", "lesson", "exercise", "points", "max_points"]
JOSE, BOND = ("José Núñez", "01_toy", "1"), ("007", "01_toy", "1")


@pytest.fixture
def book(tmp_path):
    merge(tmp_path / "grades.csv", {JOSE: (0, 2.5), BOND: (0, 2.5)}, absent=[])
    return tmp_path / "grades.csv"


def rows(path, delimiter=","):
    assert path.read_bytes().startswith(b"\xef\xbb\xbf"), "without it Excel garbles names"
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file, delimiter=delimiter))


def test_marks_are_added_and_our_own_are_replaced(book):
    formula = ("=1+1", "02_more", "1")
    for points in (0, 1):
        merge(book, {formula: (points, 1), JOSE: (2.5, 2.5)}, absent=[])
    merge(book, {JOSE: (0, 2.5)}, absent=[JOSE])
    assert rows(book) == [
        HEADER,
        [*JOSE, "2.5", "2.5"],
        [*BOND, "0", "2.5"],
        ["'=1+1", *formula[1:], "1", "1"],
    ]


@pytest.mark.filterwarnings("ignore:.*Windows-1252")
@pytest.mark.parametrize(
    "delimiter, point, encoding",
    [(",", ".", "utf-8-sig"), (";", ",", "cp1252"), (";", ".", "utf-8"), ("\t", ".", "utf-16")],
)
def test_what_the_lecturer_did_in_a_spreadsheet_is_kept(delimiter, point, encoding, book):
    table = [
        ["Autumn term"],
        ["Comment", "Student", "Lesson", "Exercise", "Points", "Max points", ""],
        ['Nearly, "so"\nhalf', *JOSE, f"1{point}25", f"2{point}5", "=E3*2"],
        [],
        ["", "7", "01_toy", f"1{point}0", f"0{point}00", f"2{point}50", "late"],
        ["", "Ann", "project", "", "80"],
    ]
    with book.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows(table)
    for points in (1.25, 2.5):  # even once a grading has agreed with the lecturer
        with pytest.warns(UserWarning, match="kept the gradebook's 1.25"):
            merge(book, {JOSE: (points, 2.5)}, absent=[])
            merge(book, {JOSE: (0, 2.5), BOND: (2.5, 2.5)}, absent=[])
    table[4] = ["", *BOND, f"2{point}5", f"2{point}5", "late"]
    assert rows(book, delimiter) == table


def test_an_emptied_mark_is_filled_in_and_a_word_is_kept(book):
    book.write_text(f"{','.join(HEADER)}\n{','.join(JOSE)},,2.5\n{','.join(BOND)},excused,2.5", "utf-8")
    with pytest.warns(UserWarning, match="excused"):
        merge(book, {JOSE: (2.5, 2.5), BOND: (2.5, 2.5)}, absent=[])
    assert [row[3] for row in rows(book)[1:]] == ["2.5", "excused"]


def test_a_gradebook_that_excel_holds_open_costs_no_marks(book, monkeypatch):
    before, replace = book.read_bytes(), Path.replace

    def refuse(path, target):
        if target == book:
            raise PermissionError(13, "Access is denied")
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", refuse)
    with pytest.raises(ClutrrError) as refusal:
        merge(book, {JOSE: (2.5, 2.5)}, absent=[])
    (spare,) = book.parent.glob("grades-2*.csv")
    assert spare.name in str(refusal.value) and book.read_bytes() == before
    assert rows(spare) == [HEADER, [*JOSE, "2.5", "2.5"], [*BOND, "0", "2.5"]]
    monkeypatch.setattr(Path, "replace", replace)
    merge(book, {JOSE: (2.5, 2.5)}, absent=[])
    assert rows(book) == rows(spare)


def test_a_gradebook_that_was_damaged_during_the_marking_costs_no_marks(book):
    book.write_text(damaged := ",".join(HEADER) + '\n"Ann,01_toy\n')
    with pytest.raises(ClutrrError, match="The new marks are in"):
        merge(book, {JOSE: (2.5, 2.5)}, absent=[])
    (spare,) = book.parent.glob("grades-2*[0-9].csv")
    assert rows(spare) == [HEADER, [*JOSE, "2.5", "2.5"]] and book.read_text() == damaged


@pytest.mark.parametrize("version, regraded", [("0.1.0", "0"), ("0.2.0", "1")])
def test_a_stored_gradebook_opens_whole(version, regraded, tmp_path):
    """In each, exercise 2 was given 0.5 by hand. Only the later knows that exercise 1's zero is ours."""
    book = shutil.copytree(STORED / version, tmp_path / version) / "grades.csv"
    before = list(csv.reader(book.read_text(encoding="utf-8-sig").splitlines()))
    with pytest.warns(UserWarning, match="kept"):
        merge(book, {("José Núñez", "01_kinship_and_proofs", n): (1, 1) for n in "12"}, absent=[])
    before[1][3] = regraded
    assert rows(book) == before and before[2][3] == "0.5"
