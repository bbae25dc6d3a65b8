"""Marking a class: every student's copy of every lesson, into a gradebook and pages of feedback."""

import math
import re
import warnings
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any

from nbgrader.utils import determine_grade, is_grade

from clutrr_lib.course import sources
from clutrr_lib.course.exercises import CORRECT, UNSOLVED, WRONG
from clutrr_lib.course.grading import feedback, gradebook
from clutrr_lib.course.grading.engine import execute
from clutrr_lib.course.grading.feedback import Mark
from clutrr_lib.course.grading.lesson import Lesson
from clutrr_lib.course.grading.submissions import Student, find_copies, find_students, lines_of
from clutrr_lib.course.runner import CELL_SECONDS, side_by_side
from clutrr_lib.course.scheme import SOLUTION
from clutrr_lib.errors import ClutrrError
from clutrr_lib.storage import atomic, writing_to

SPARE_SECONDS = 20
MAX_CHARACTERS = 2000  # of a verdict


def grade(
    folder: Path, names: Sequence[str], out: Path, masters: str | None, timeout: int | None, jobs: int
) -> None:
    """Mark the submissions in `folder`, as `clutrr course grade` does. This runs the students' code."""
    if out.suffix.lower() != ".csv" or out.is_dir():
        raise ClutrrError(f"--out takes a file whose name ends in .csv, not {out}.")
    for path in (out, gradebook.record_of(out)):
        gradebook.Sheet(path)  # a file that we cannot add to should not cost a whole run
    pages = out.with_name(f"{out.stem}-feedback")
    students, lessons = _find_work(folder, names, masters, pages)
    with writing_to(pages):  # and nor should a folder that cannot be made
        limits = {lesson: _try_solutions(lesson, timeout) for lesson in lessons}

    def mark(work: tuple[Student, Lesson]) -> tuple[Student, Lesson, list[Mark], list[str]]:
        student, lesson = work
        return student, lesson, *_mark(student, lesson, limits[lesson])

    rows: dict[gradebook.Key, gradebook.Points] = {}
    absent: set[gradebook.Key] = set()
    try:
        for student, lesson, marks, notes in side_by_side(mark, product(students, lessons), jobs):
            name, is_absent = lesson.path.stem, lesson.path not in student.copies
            new = {(student.name, name, m.exercise.number): (m.points, m.exercise.points) for m in marks}
            rows |= new
            absent |= set(new) if is_absent else set()
            page = pages / student.name / f"{name}.html"
            if not (is_absent and page.exists()):
                text = feedback.page(f"{student.name}, {name}", marks, notes)
                with atomic(page) as temporary:
                    temporary.write_bytes(text.encode(errors="backslashreplace"))
            print(_printable(f"{student.name}  {name}  {feedback.score(marks)}"), flush=True)
            doubts = [f"exercise {m.exercise.number} has 0 points. {m.doubt}" for m in marks if m.doubt]
            for note in notes + doubts:
                _warn(f"{student.name}, {name}: {note}")
    finally:  # Ctrl-C keeps what has been marked
        gradebook.merge(out, dict(sorted(rows.items(), key=lambda row: row[0][:2])), absent)
    print(f"Wrote {out}, and feedback in {pages}")


def _find_work(
    folder: Path, names: Sequence[str], masters: str | None, pages: Path
) -> tuple[list[Student], list[Lesson]]:
    """The students, and the lessons that were named or else were handed in."""
    students = find_students(folder, skip=pages) if folder.is_dir() else []
    if not students:
        raise ClutrrError(f"{folder} is not a folder that holds a folder or a zip for each student.")
    named = sources.find(names, masters)
    lines = {path: lines_of(c.source for c in sources.read(path).cells) for path in sources.find([], masters)}
    for student in students:
        find_copies(student, lines)
        for note in student.notes:
            _warn(f"{student.name}: {note}")
    lessons = [Lesson(path) for path in named if names or any(path in s.copies for s in students)]
    if names and (empty := [lesson.path.stem for lesson in lessons if not lesson.exercises]):
        raise ClutrrError(f"{empty[0]} has no exercises to mark.")
    if not any(lesson.exercises for lesson in lessons):
        raise ClutrrError("Nobody handed in a copy of a lesson with exercises. For your own, give --from.")
    for stray in sorted(path for path in folder.glob("*.ipynb*") if path.is_file() and path.suffix != ".zip"):
        _warn(f"{stray.name} is in no student's folder, so it is not marked.")
    return students, [lesson for lesson in lessons if lesson.exercises]


def _try_solutions(lesson: Lesson, timeout: int | None) -> int:
    """Mark the lecturer's notebook, as a check that fails it would fail anyone. Returns a time limit."""
    notebook = lesson.restore([cell.source for cell in lesson.cells])
    execute(notebook, [lesson.path.parent], Path(), timeout or CELL_SECONDS)
    for mark in read_marks(notebook, lesson):
        if mark.verdict != CORRECT:
            where = f"{lesson.path.name}, exercise {mark.exercise.number}"
            raise ClutrrError(
                f"Nothing was marked: the solution to {where}, fails. {mark.verdict} {mark.doubt}"
            )
    slowest = max(cell.metadata.get("seconds", 0) for cell in notebook.cells)
    return timeout or SPARE_SECONDS + math.ceil(2 * slowest)


def _mark(student: Student, lesson: Lesson, timeout: int) -> tuple[list[Mark], list[str]]:
    """One student's marks on one lesson, and notes for the lecturer."""

    def nothing(reason: str) -> tuple[list[Mark], list[str]]:
        return [Mark(exercise, 0, UNSOLVED) for exercise in lesson.exercises], [reason]

    if not (copies := student.copies.get(lesson.path)):
        return nothing("No copy of this lesson was handed in.")
    copy = lesson.most_answered(copies)
    notebook = lesson.restore(copy.code)
    try:
        execute(notebook, student.sources, copy.path.parent, timeout)
    except (OSError, RuntimeError) as error:  # such as a file of the student's that stops the kernel starting
        return nothing(f"It could not be run: {error}")
    marks, notes = read_marks(notebook, lesson), []
    for mark in marks:
        if mark.verdict != CORRECT and lesson.place_of(mark.exercise, copy.code) is None:
            mark.doubt = "Its check was edited or deleted, or this copy is of another version of the lesson."
    if others := [str(other.path) for other in copies if other is not copy]:
        notes.append(f"Marked {copy.path}, and not {', '.join(others)}.")
    if any(map(SOLUTION.search, copy.code)):
        notes.append("It has the solution markers of the lecturer's copy.")
    return marks, notes


def read_marks(notebook: Any, lesson: Lesson) -> list[Mark]:
    """The marks in a notebook that has been restored and run."""
    exercises = {exercise.number: exercise for exercise in lesson.exercises}
    code: list[str] = []
    marks, failure = {}, ""
    for cell in notebook.cells:
        error = cell.outputs[-1] if cell.outputs else None
        message = f"{error.ename}: {error.evalue}"[:MAX_CHARACTERS] if error else ""
        if not is_grade(cell):
            code += filter(None, [cell.metadata.get("own")])
            failure = f"A cell above its check failed with {message}" if error else failure
            continue
        mark = Mark(exercises[cell.metadata.exercise], determine_grade(cell)[0] or 0.0, CORRECT, code)
        if error and error.evalue.startswith((WRONG, UNSOLVED)):
            mark.verdict, mark.doubt = error.evalue[:MAX_CHARACTERS], failure
            if not failure and re.match(rf"{WRONG} (Name|ModuleNotFound|FileNotFound)Error", mark.verdict):
                mark.doubt = mark.verdict.removeprefix(WRONG).strip()
        elif error:  # it was stopped, or it called sys.exit()
            mark.verdict, mark.doubt = f"{WRONG} {message}", message
        marks[cell.metadata.exercise], code = mark, []
    return [marks[number] for number in exercises]


def _warn(message: str) -> None:
    warnings.warn(_printable(message), stacklevel=1)


def _printable(text: str) -> str:
    """A student's text as one line that cannot steer the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)
