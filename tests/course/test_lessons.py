"""Each real lesson runs once here, as the grader runs it, at the smoke preset and with changed parameters."""

import re
import runpy
from pathlib import Path

import pytest
from nbformat.v4 import new_code_cell

from clutrr_lib.cli import main
from clutrr_lib.course.exercises import CORRECT, UNSOLVED
from clutrr_lib.course.grading.engine import execute
from clutrr_lib.course.grading.lesson import Lesson
from clutrr_lib.course.sources import find

WRONG = runpy.run_path(Path(__file__).with_name("wrong_answers.py"))["WRONG"]
SOLUTION = re.compile(r"# BEGIN SOLUTION.*# END SOLUTION|[^\n]*  # SOLUTION.*", re.DOTALL)
CHANGED = {"seed": 1, "noise": "supporting", "train_k": [2, 3, 4]}
pytestmark = pytest.mark.slow


def with_mistake(answer, right, wrong):
    solution = SOLUTION.search(answer)[0]
    assert right in solution
    return answer.replace(solution, solution.replace(right, wrong))


def verdict(cell):
    return cell.outputs[-1].evalue if cell.outputs else CORRECT


@pytest.mark.parametrize("path", find(), ids=lambda path: path.stem)
def test_the_blank_copy_runs_and_then_only_the_solutions_pass(path, monkeypatch):
    monkeypatch.delenv("CLUTRR_DATA", raising=False)
    lesson = Lesson(path)
    lesson.parameters |= {name: value for name, value in CHANGED.items() if name in lesson.parameters}
    assert None not in [lesson.place_of(exercise, lesson.given) for exercise in lesson.exercises]
    notebook = lesson.restore(lesson.given)
    blank = list(notebook.cells)

    # Below the blank copy, each mistake and then the solution is put to the check.
    answers = [cell.source for cell in lesson.cells if SOLUTION.search(cell.source)]
    trials = []
    for exercise, answer, mistakes in zip(
        lesson.exercises, answers, WRONG[path.name[:2]].values(), strict=True
    ):
        for attempt in [*(with_mistake(answer, *mistake) for mistake in mistakes), answer]:
            notebook.cells += [new_code_cell(attempt), lesson.check_cell(exercise)]
            trials.append((attempt, notebook.cells[-1], attempt == answer))
    execute(notebook, [], Path(), timeout=300)

    for cell in blank:
        assert verdict(cell) == (UNSOLVED if "nbgrader" in cell.metadata else CORRECT), cell.source
    for attempt, check, is_right in trials:
        assert verdict(check).startswith(CORRECT if is_right else "✗"), f"{attempt}\n{verdict(check)}"


def test_a_lesson_runs_on_released_data(released, tmp_path):
    options = ["--preset", "smoke", "-p", "release", "data_7c5b0e70", "--output_dir", str(tmp_path)]
    assert main(["course", "run", "8", *options]) == 0
