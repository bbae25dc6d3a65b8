"""The mark scheme: a lesson's exercises, with their checks and points."""

import copy
import re
from dataclasses import dataclass
from typing import Any

CHECK = re.compile(r"^with check\((.*)\):", re.MULTILINE)
SOLUTION = re.compile(r"# (BEGIN )?SOLUTION")
HEADING = re.compile(r"^#+ Exercise\b *(\d*)[:.]? *(.*?) *(?:\((\d+(?:\.\d+)?) points?\))? *$", re.MULTILINE)


@dataclass
class Exercise:
    number: str
    title: str
    points: float
    check: Any = None  # the cell, if it has one


def exercises(master: Any) -> list[Exercise]:
    """One for each heading, with the check that follows. A check without a heading gets no number."""
    found: list[Exercise] = []
    for cell in master.cells:
        if cell.cell_type == "markdown":
            for number, title, points in HEADING.findall(cell.source):
                found.append(Exercise(number or str(len(found) + 1), title, float(points or 1)))
        elif cell.cell_type == "code" and CHECK.search(cell.source):
            if not found or found[-1].check:
                found.append(Exercise("", "", 1.0))
            found[-1].check = cell
    return found


def for_nbgrader(master: Any) -> Any:
    """A copy of a lesson, with the metadata by which nbgrader knows its answers and checks."""
    notebook = copy.deepcopy(master)
    answers = [cell for cell in notebook.cells if cell.cell_type == "code" and SOLUTION.search(cell.source)]
    common = {"schema_version": 3, "grade": False, "solution": False, "locked": False}
    for count, cell in enumerate(answers, 1):
        cell.metadata["nbgrader"] = common | {"grade_id": f"answer-{count}", "solution": True}
    for count, exercise in enumerate(exercises(notebook), 1):
        if exercise.check:
            graded = {"grade_id": f"check-{count}", "grade": True, "locked": True, "points": exercise.points}
            exercise.check.metadata["nbgrader"] = common | graded
    return notebook
