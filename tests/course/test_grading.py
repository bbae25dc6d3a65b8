"""Marking toy lessons. One class is marked once, and most tests read its results."""

import csv
import io
import json
import shutil
import subprocess
import sys
import zipfile
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from types import SimpleNamespace

import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from clutrr_lib.cli import main
from clutrr_lib.course import sources
from clutrr_lib.course.grading import engine, marking
from clutrr_lib.course.student import student_copy

GRADE = ["course", "grade", "class", "--from", "source"]
FIRST = ["course", "grade", "class", "1", "--from", "source"]
TOY = [
    "### Exercise 1: twice (2.5 points)\nWrite a function that doubles a number.",
    "def double(x):\n    # BEGIN SOLUTION\n    return 2 * x * UNIT\n    # END SOLUTION",
    new_code_cell("def reference(x):\n    return x + x", metadata={"tags": ["solution"]}),
    "with check():\n    expect(double(2), 4 * UNIT)\n    # BEGIN HIDDEN TESTS\n"
    "    expect(double(7), reference(7), 'Any number.')\n    # END HIDDEN TESTS",
    "### Exercise 2: the answer\nWhat are six sevens?",
    "answer = 6 * 7  # SOLUTION",
    "with check(answer):\n    assert (preset, seed, answer) == ('smoke', 0, 42)",
]
HEADING, VALUE = "### Exercise 1: a value", ["a = 1  # SOLUTION", "with check(a):\n    assert a == 1"]
RIGHT, WRONG, BLANK = "def double(x):\n    return x + x", "def double(x):\n    return 4", "# your code here"
CHECK = "with check(stop=False):\n    expect(double(2), 4 * UNIT)"
ODD_NAME = "=José Núñez, [&]"
FULL = [2.5, 1]


def write_lesson(name, *texts):
    first = new_code_cell("preset = 'class'\nseed = 0", metadata={"tags": ["parameters"]})
    cells = [first]
    for text in ["from clutrr_lib.course import check, expect\nUNIT = 1", *texts]:
        if isinstance(text, str):
            text = new_markdown_cell(text) if text.startswith("###") else new_code_cell(text)
        cells.append(text)
    Path("source").mkdir(exist_ok=True)
    Path("source", f"{name}.ipynb").write_bytes(sources.as_bytes(new_notebook(cells=cells)))


def hand_in(path, edits=(), lesson="01_toy"):
    """A student's copy, in which the cell that holds each text of `edits` is replaced by some others."""
    notebook = student_copy(sources.read(Path("source", f"{lesson}.ipynb")))
    for text, new in dict(edits).items():
        (place,) = [i for i, cell in enumerate(notebook.cells) if text in cell.source]
        notebook.cells[place : place + 1] = map(new_code_cell, new)
    path = Path("class", path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(notebook), encoding="utf-8")
    return path


def solved(*cells):
    return {BLANK: cells or [RIGHT], "# your answer": ["answer = 42"]}


def points(lesson="01_toy"):
    found = {}
    with open("grades.csv", newline="", encoding="utf-8-sig") as file:
        for row in csv.DictReader(file):
            if row["lesson"] == lesson:
                found.setdefault(row["student"], []).append(float(row["points"]))
    return found


def fill_class(log):
    hand_in("blank/01_toy.ipynb")
    hand_in("renamed/week 1/lesson01_dana.ipynb.txt", solved())
    hand_in("renamed/week 1/.ipynb_checkpoints/01_toy.ipynb", solved(WRONG))
    hand_in("two-copies/01_toy.ipynb")
    hand_in("two-copies/01_toy-Copy1.ipynb", solved())
    for archive in ["zipped.zip", "zip-inside/work.zip"]:
        path = hand_in("zip-inside/any", solved("from mine import *"))
        with zipfile.ZipFile(Path("class", archive), "w") as file:
            file.write(path, "work/01 toy.ipynb")
            file.writestr("work/mine.py", RIGHT)
        path.unlink()

    hand_in("run-all/a.ipynb", solved(
        "%%writefile made.py\nclass Box:\n    factor = 0",
        "%run made.py",
        "def prepare(box):\n    box.factor = int(open('two.txt').read())\nprepare(Box)",
        "def oops(:",
        "exit()",
        "import os\ndef double(x):\n    os.write(2, b'a warning')\n    return Box.factor * x",
    )).with_name("two.txt").write_text("2")  # fmt: skip
    environment = "[os.environ[name] for name in ('CLUTRR_CACHE', 'CUDA_VISIBLE_DEVICES')]"
    report = f"import json, os\njson.dump({environment}, open({str(log)!r}, 'w'))"
    hand_in("parameters/a.ipynb", solved(report, RIGHT) | {"seed = 0": ["preset = 'paper'\nseed = 5"]})
    hand_in("one-cell/a.ipynb", solved("") | {CHECK: [f"{RIGHT}\n\n{CHECK}", WRONG]})
    old = json.loads((path := hand_in("no-metadata/a.ipynb", solved())).read_text(encoding="utf-8"))
    path.write_text(json.dumps({"cells": [cell | {"metadata": {}} for cell in old["cells"]]}), "utf-8-sig")

    hand_in("right-deleted/a.ipynb", solved() | {CHECK: []})
    hand_in("wrong-deleted/a.ipynb", solved(WRONG) | {CHECK: []})
    hand_in("wrong-edited/a.ipynb", solved(WRONG, "expect = print") | {CHECK: ["with check():\n    pass"]})
    here_first = {"seed = 0": ["preset = 'class'", "import sys\nsys.path.insert(0, '')"]}  # over PYTHONPATH
    library = hand_in("wrong-library/a.ipynb", solved(WRONG) | here_first).with_name("clutrr_lib")
    library.mkdir()
    (library / "__init__.py").write_text("")
    (library / "course.py").write_text("from contextlib import nullcontext as check\nexpect = print")
    hand_in(f"{ODD_NAME}/a.ipynb", solved("def double(x):\n    raise ValueError('<script>')"))

    count = f"open({str(log)!r} + '.hangs', 'a').write('x')"
    stubborn = f"{count}\nwhile True:\n    try:\n        time.sleep(60)\n    except: pass"
    hand_in("hangs/a.ipynb", solved(f"import time\n{RIGHT}\ntime.sleep(600)"))
    hand_in("hangs-on/a.ipynb", solved("import time", stubborn, RIGHT))
    hand_in("crashes/a.ipynb", solved("import os\ndef double(x):\n    os._exit(0)"))
    hand_in("never-starts/a.ipynb", solved()).with_name("ipykernel_launcher.py").write_text("")

    hand_in("broken/01_toy.ipynb").write_bytes(b"\xff\xfe\x00")
    Path("class/broken/work.zip").write_text("not a zip")
    Path("class/broken/other.ipynb").write_text('{"cells": [{"cell_type": "code", "source": "1"}]}')
    Path("class/link").mkdir()
    Path("class/link/01_toy.ipynb").symlink_to(Path("source/01_toy.ipynb").resolve())


@pytest.fixture(scope="module")
def marked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("marked")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("CLUTRR_CACHE", str(folder / "cache"))
        patch.setattr(engine, "INTERRUPT_SECONDS", 4)
        write_lesson("01_toy", *TOY)
        write_lesson("02_not_handed_in", "with check():\n    pass")
        fill_class(folder / "log")
        before = sorted(Path("class").rglob("*"))
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as errors:
            assert main([*GRADE, "--timeout", "8", "--jobs", "2"]) == 0
        assert sorted(Path("class").rglob("*")) == before
        return SimpleNamespace(folder=folder, points=points(), warnings=errors.getvalue())


@pytest.fixture
def toy(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_lesson("01_toy", *TOY)


@pytest.mark.slow
@pytest.mark.parametrize(
    "student",
    ["renamed", "two-copies", "zipped", "zip-inside", "run-all", "parameters", "one-cell", "no-metadata"]
    + ["right-deleted", "hangs", "hangs-on"],
)
def test_right_work_earns_full_marks(student, marked):
    assert marked.points[student] == FULL


@pytest.mark.slow
@pytest.mark.parametrize(
    "student", ["wrong-deleted", "wrong-edited", "wrong-library", "crashes", f"'{ODD_NAME}"]
)
def test_a_wrong_answer_loses_its_own_points(student, marked):
    assert marked.points[student] == [0, 1]


@pytest.mark.slow
@pytest.mark.parametrize("student", ["blank", "broken", "link", "never-starts"])
def test_no_work_earns_nothing(student, marked):
    assert marked.points[student] == [0, 0]


@pytest.mark.slow
def test_a_zero_that_may_be_unfair_is_pointed_out(marked):
    named = {line.split()[2].rstrip(",:") for line in marked.warnings.splitlines()}
    assert named == {
        "broken",
        "link",
        "never-starts",
        "crashes",
        "wrong-deleted",
        "wrong-edited",
        "two-copies",
    }
    assert (
        "work.zip cannot be read" in marked.warnings and "01_toy.ipynb is not a notebook" in marked.warnings
    )


@pytest.mark.slow
def test_a_student_has_a_cache_of_their_own_no_gpu_and_one_try_at_hanging(marked):
    cache, gpus = json.loads((marked.folder / "log").read_text())
    assert not Path(cache).is_relative_to(marked.folder) and gpus == "-1"
    assert (marked.folder / "log.hangs").read_text() == "x"


@pytest.mark.slow
def test_feedback_shows_the_students_work_as_text_and_no_solution(marked):
    pages = marked.folder / "grades-feedback"
    page = (pages / ODD_NAME / "01_toy.html").read_text(encoding="utf-8")
    assert "raise ValueError(&#x27;&lt;script&gt;" in page and "<script>" not in page and "[&amp;]" in page
    assert "1 of 3.5" in page and "2 * x * UNIT" not in page
    assert "Got 4, expected 14" in (pages / "wrong-edited" / "01_toy.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_later_gradings_keep_earlier_marks_and_feedback(toy, monkeypatch):
    write_lesson("02_more", HEADING, *VALUE)
    first = hand_in("ann/work.ipynb", solved())
    assert main(FIRST) == 0
    page = Path("grades-feedback/ann/01_toy.html").read_bytes()
    first.unlink()
    hand_in("ann/work.ipynb", {"# your answer": ["a = 1"]}, lesson="02_more")
    hand_in("bo/work.ipynb", solved())
    mark = marking._mark

    def until_bo(student, *others):
        if student.name == "bo":
            raise KeyboardInterrupt
        return mark(student, *others)

    monkeypatch.setattr(marking, "_mark", until_bo)
    assert main(GRADE) == 130
    assert points() == {"ann": FULL} and points("02_more") == {"ann": [1]}
    assert Path("grades-feedback/ann/01_toy.html").read_bytes() == page


@pytest.mark.slow
def test_a_check_that_fails_the_solution_stops_everything(toy, capsys):
    write_lesson("01_toy", HEADING, VALUE[0], "with check():\n    expect(a, 2)")
    hand_in("ann/a.ipynb")
    assert main(GRADE) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "exercise 1" in line and "Got 1, expected 2" in line and not Path("grades.csv").exists()


@pytest.mark.slow
def test_nbgrader_itself_validates_and_marks_our_copies(toy):
    from nbgrader.api import Gradebook
    from nbgrader.validator import Validator

    write_lesson(
        "01_toy",
        *TOY[:2],
        TOY[3].replace("reference(7)", "14"),
        TOY[4],
        TOY[5],
        TOY[6].replace("smoke", "class"),
    )
    path = hand_in("ann/01_toy.ipynb", {BLANK: [WRONG]})
    (failed,) = Validator().validate(str(path))["failed"]  # the hidden case is not in this copy
    assert "Not solved yet" in failed["raw_error"]

    assert main(["course", "copy", "marking/source/week-1", "1", "--solutions", "--from", "source"]) == 0
    path.write_text(path.read_text().replace("answer = ...", "answer = 42"))
    shutil.copytree(path.parent, "marking/submitted/ann/week-1")
    for step in ("generate_assignment", "autograde"):
        subprocess.run([sys.executable, "-m", "nbgrader", step, "week-1"], cwd="marking", check=True)
    with Gradebook("sqlite:///marking/gradebook.db") as book:
        submission = book.find_submission("week-1", "ann")
        assert (submission.score, submission.max_score) == (1, 3.5)


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("nowhere", "is not a folder"),
        ("class/ann", "for each student"),
        ("class 1 --out grades.ipynb", "ends in .csv"),
        ("class 1 --out source/01_toy.ipynb/grades.csv", "Cannot write"),
        ("class 1 --out other.csv", "is not a gradebook"),
        ("class 3", "Unknown notebook"),
        ("class 2", "has no exercises"),
        ("class", "Nobody handed in"),
        ("class --jobs 0", "at least 1"),
    ],
)
def test_bad_input_is_refused(arguments, message, toy, capsys):
    hand_in("ann/01_toy.ipynb").write_text('{"cells": []}')
    write_lesson("02_reading")
    Path("other.csv").write_text("name,phone\n")
    assert main(["course", "grade", *arguments.split(), "--from", "source"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line and not Path("grades.csv").exists()


@pytest.mark.parametrize(
    "cells, message",
    [
        (VALUE, "needs an Exercise heading"),
        ([HEADING, *VALUE, HEADING, *VALUE], "a number of its own"),
        ([HEADING, "\n".join(VALUE)], "separate cells"),
        ([HEADING + " (1,5 points)", *VALUE], "end the heading with its points"),
        ([HEADING, "a = ...", "with check(a, stop=False):\n    pass"], "is a student's copy"),
        (["### Exercise 1: discuss"], "has no check. Mark it yourself"),
    ],
)
def test_a_lesson_that_cannot_be_marked_is_refused(cells, message, toy, capsys):
    hand_in("ann/01_toy.ipynb")
    write_lesson("01_toy", *cells)
    assert main(FIRST) == 2
    assert message in capsys.readouterr().err


def test_the_extra_is_named(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "nbgrader", None)
    assert main(GRADE) == 2
    assert ".[grading]" in capsys.readouterr().err
