"""Marking a class: every student's copy of every lesson, into a gradebook and pages of feedback."""

import csv
import io
import math
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from clutrr_lib.course import sources
from clutrr_lib.course.exercises import CORRECT
from clutrr_lib.course.grading import feedback
from clutrr_lib.course.grading.engine import autograde
from clutrr_lib.course.grading.scheme import Scheme, read_scheme
from clutrr_lib.course.grading.submissions import (
    Submission,
    candidates,
    collect,
    read_submission,
    student_folders,
)
from clutrr_lib.course.runner import CELL_SECONDS, side_by_side
from clutrr_lib.data.formats.tables import as_text
from clutrr_lib.errors import ClutrrError
from clutrr_lib.storage import atomic, writing_to

COLUMNS = ["student", "lesson", "exercise", "points", "max_points"]
SPARE_SECONDS = 20


def grade(
    folder: Path,
    lessons: Sequence[str],
    out: Path,
    masters: str | Path | None = None,
    timeout: int | None = None,
    jobs: int = 1,
) -> None:
    """Mark the submissions. This runs the students' code.

    Args:
        folder: Holds a folder for each student.
        lessons: Names or numbers. If empty, every lesson that some student handed in.
        out: The gradebook, a CSV file. The feedback goes into a folder beside it.
        masters: The folder of the lecturer's notebooks, if not the course's own.
        timeout: Seconds for each exercise. By default it follows from the time of the lecturer's solutions.
        jobs: How many notebooks to mark at a time.
    """
    if out.suffix.lower() != ".csv" or out.is_dir():
        raise ClutrrError(f"--out takes a file whose name ends in .csv, not {out}.")
    pages = out.with_name(f"{out.stem}-feedback")
    students = [path for path in student_folders(folder) if path.resolve() != pages.resolve()]
    if not students:
        raise ClutrrError(
            f"{folder} has no folders in it. Put each student's notebooks in a folder of their own."
        )
    schemes = _schemes(lessons, masters, students)
    for stray in sorted([*folder.glob("*.ipynb"), *folder.glob("*.zip")]):
        _warn(f"{stray.name} is in no student's folder, so it is not marked.")

    with writing_to(pages):  # a folder that cannot be made should not cost a whole run
        limits = {scheme.path: _try_solutions(scheme, timeout) for scheme in schemes}
    submissions = [collect(student, scheme) for student in students for scheme in schemes]

    def mark(submission: Submission) -> Submission:
        try:
            autograde(submission, limits[submission.scheme.path])
        except (
            OSError,
            RuntimeError,
        ) as error:  # such as a file of the student's that stops the kernel starting
            for answer in submission.answers:
                if not answer.verdict:
                    answer.verdict = answer.doubt = f"It could not be run: {error}"
        return submission

    for submission in side_by_side(mark, submissions, jobs):
        lesson = submission.scheme.path.stem
        _write(pages / submission.student / f"{lesson}.html", feedback.page(submission))
        print(_printable(f"{submission.student}  {lesson}  {feedback.score(submission)}"), flush=True)
    if out.exists():
        shutil.copy(out, f"{out}.bak")  # it may hold marks that were entered by hand
    _write(out, _table(submissions))
    for submission in submissions:
        _report_doubts(submission)
    print(f"Wrote {out}, and feedback in {pages}")


def _schemes(lessons: Sequence[str], masters: str | Path | None, students: list[Path]) -> list[Scheme]:
    paths = sources.find(lessons, masters)
    if not lessons:
        paths = [path for path in paths if any(candidates(student, path.stem) for student in students)]
    schemes = [read_scheme(path) for path in paths]
    for scheme in schemes:
        if lessons and not scheme.exercises:
            raise ClutrrError(f"{scheme.path.stem} has no exercises to mark.")
    if not any(scheme.exercises for scheme in schemes):
        raise ClutrrError("No student's folder has a notebook that is named after a lesson with exercises.")
    return [scheme for scheme in schemes if scheme.exercises]


def _try_solutions(scheme: Scheme, timeout: int | None) -> int:
    """Mark the lecturer's notebook, as a check that fails it would fail anyone. Returns a time limit."""
    own = read_submission(scheme.path, "", scheme)
    slowest = autograde(own, timeout or CELL_SECONDS)
    for answer in own.answers:
        if answer.verdict != CORRECT:
            where = f"{scheme.path.name}, exercise {answer.exercise.number}"
            raise ClutrrError(f"Nothing was marked, since the solution to {where}, fails: {answer.verdict}")
    return timeout or SPARE_SECONDS + math.ceil(2 * slowest)


def _table(submissions: list[Submission]) -> str:
    table = io.StringIO()
    writer = csv.writer(table)
    writer.writerow(COLUMNS)
    for submission in submissions:
        names = [as_text(submission.student), as_text(submission.scheme.path.stem)]
        for answer in submission.answers:
            writer.writerow(
                [*names, answer.exercise.number, f"{answer.points:g}", f"{answer.exercise.points:g}"]
            )
    return table.getvalue()


def _write(path: Path, text: str) -> None:
    with atomic(path) as temporary:
        temporary.write_bytes(text.encode(errors="backslashreplace"))


def _report_doubts(submission: Submission) -> None:
    where = f"{submission.student}, {submission.scheme.path.stem}"
    for note in submission.notes:
        _warn(f"{where}: {note}")
    for answer in submission.answers:
        if answer.is_doubtful:
            _warn(f"{where}, exercise {answer.exercise.number}, has 0 points: {answer.doubt}")


def _warn(message: str) -> None:
    print(f"clutrr: warning: {_printable(message)}", file=sys.stderr)


def _printable(text: str) -> str:
    """A student's text as one line that cannot steer the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)
