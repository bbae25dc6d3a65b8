"""Models with no network: two shortcuts that do not reason, and the solver, which does."""

from collections.abc import Sequence
from typing import Any

from clutrr_lib.data import shortcuts
from clutrr_lib.data.puzzle import Puzzle
from clutrr_lib.errors import ClutrrError


class Untrained:
    """A model that answers from a tally of the training rows. It has no settings."""

    inputs = "graph"
    supervision = "answers"

    def tally(self, train: Sequence[Puzzle]) -> dict[str, Any]:
        """All that it learns, as plain data to be saved."""
        return shortcuts.tally(train)

    def answer(self, puzzle: Puzzle, tally: dict[str, Any]) -> str:
        raise NotImplementedError


class Majority(Untrained):
    """The commonest training answer."""

    inputs = "none"

    def answer(self, puzzle: Puzzle, tally: dict[str, Any]) -> str:
        return tally["majority"]


class Counting(Untrained):
    """The usual answer for the chain's sum of generations and its last person's gender."""

    def answer(self, puzzle: Puzzle, tally: dict[str, Any]) -> str:
        return shortcuts.counted(_with_facts(puzzle), tally)


class Solver(Untrained):
    """The exact solver's answer, or "" where it has none."""

    supervision = "none"

    def tally(self, train: Sequence[Puzzle]) -> dict[str, Any]:
        return {}

    def answer(self, puzzle: Puzzle, tally: dict[str, Any]) -> str:
        return shortcuts.solved(_with_facts(puzzle))


def _with_facts(puzzle: Puzzle) -> Puzzle:
    if not puzzle.facts:
        raise ClutrrError(f"Puzzle {puzzle.id} has no facts, and this model needs them.")
    return puzzle
