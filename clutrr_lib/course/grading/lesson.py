"""A lecturer's lesson, and how its parameters and checks go back into a student's copy."""

import re
import warnings
from pathlib import Path
from typing import Any

from nbformat.v4 import new_code_cell, new_notebook

from clutrr_lib.course.grading.submissions import Copy, lines_of
from clutrr_lib.course.parameters import defaults
from clutrr_lib.course.scheme import CHECK, SOLUTION, Exercise, exercises, for_nbgrader
from clutrr_lib.course.sources import read, tags
from clutrr_lib.course.student import is_student_copy, stub, student_copy
from clutrr_lib.errors import ClutrrError


class Lesson:
    def __init__(self, path: Path) -> None:
        master = for_nbgrader(read(path))
        if is_student_copy(master):
            raise ClutrrError(f"{path} is a student's copy. Give --from the lessons with their solutions.")
        self.path = path
        self.exercises = _checked(path, exercises(master))
        self.parameters = defaults(path) | {"preset": "smoke"}
        self.cells = [cell for cell in master.cells if cell.cell_type == "code"]
        self.given = [cell.source for cell in student_copy(master).cells if cell.cell_type == "code"]
        self.blanks = {stub(cell.source) for cell in self.cells if SOLUTION.search(cell.source)}

    def most_answered(self, copies: list[Copy]) -> Copy:
        """The copy with the fewest blanks left; then one that was worked on; then one with our name."""

        def rank(copy: Copy) -> tuple[int, bool, bool]:
            is_untouched = lines_of(copy.code) <= lines_of(self.given)
            return len(self.blanks.intersection(copy.code)), is_untouched, copy.path.name != self.path.name

        return min(copies, key=rank)

    def place_of(self, exercise: Exercise, code: list[str]) -> int | None:
        """The last of a student's cells that has every visible line of the exercise's check."""
        cases = lines_of([CHECK.split(stub(exercise.check.source))[-1]])
        return max((i for i, source in enumerate(code) if cases <= lines_of([source])), default=None)

    def restore(self, code: list[str]) -> Any:
        """A student's cells with our parameters and checks. A check that has no place goes at the end."""
        parameters = "\n".join(f"{name} = {value!r}" for name, value in self.parameters.items())
        places = [(self.place_of(exercise, code), exercise) for exercise in self.exercises]
        cells = [new_code_cell("from sys import exit, exit as quit")]  # IPython's own would end the kernel
        for i, source in enumerate(code):
            own = "" if lines_of([source]) <= lines_of(self.given) else source  # for the feedback
            cells.append(new_code_cell(CHECK.sub("if False:", source), metadata={"own": own}))
            if re.search(r"^preset *=", source, re.MULTILINE):
                cells.append(new_code_cell(parameters))
            cells += [self.check_cell(exercise) for place, exercise in places if place == i]
        cells += [self.check_cell(exercise) for place, exercise in places if place is None]
        return new_notebook(cells=cells)

    def check_cell(self, exercise: Exercise) -> Any:
        """The whole check, after the cells tagged `solution` that its hidden cases may call."""
        above = self.cells[: self.cells.index(exercise.check)]
        references = [c.source for c in above if "solution" in tags(c) and not SOLUTION.search(c.source)]
        parts = ["from clutrr_lib.course import check, expect", *references, exercise.check.source]
        metadata = {"nbgrader": exercise.check.metadata.nbgrader, "exercise": exercise.number}
        return new_code_cell("\n".join(parts), metadata=metadata)


def _checked(path: Path, found: list[Exercise]) -> list[Exercise]:
    """The exercises that can be marked. A slip that would give wrong marks is refused."""
    numbers = [exercise.number for exercise in found]
    if "" in numbers or len(set(numbers)) < len(numbers):
        raise ClutrrError(f"{path.name}: each check needs an Exercise heading with a number of its own.")
    for exercise in found:
        where = f"{path.name}, exercise {exercise.number}"
        if re.search(r"\d *(points?|pts|marks?)\b[^(]*[)\]]", exercise.title, re.IGNORECASE):
            raise ClutrrError(f"{where}: end the heading with its points, as in (2.5 points).")
        if not exercise.check:
            warnings.warn(f"{where}, has no check. Mark it yourself.", stacklevel=1)
        elif SOLUTION.search(exercise.check.source):
            raise ClutrrError(f"{where}: put the solution and the check in separate cells.")
    return [exercise for exercise in found if exercise.check]
