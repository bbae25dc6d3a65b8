"""Ways to answer without a trained network: two that do not reason, and the solver, which does."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache

from clutrr_lib.data.puzzle import Puzzle
from clutrr_lib.errors import ClutrrError
from clutrr_lib.kinship import solver
from clutrr_lib.kinship.relations import GENDER_OF, GENERATION, KIND_OF, WORDS, Fact


def majority(train: Sequence[Puzzle]) -> str:
    """The commonest answer. A tie goes to the first in the alphabet."""
    counts = Counter(puzzle.answer for puzzle in train if puzzle.answer)
    if not counts:
        raise ClutrrError("There are no training rows with answers to count.")
    return max(sorted(counts), key=counts.__getitem__)


def counting(train: Sequence[Puzzle]) -> Callable[[Puzzle], str]:
    """Add up the chain's generations, take the last person's gender, and give the usual answer for those.

    A sum that training never showed counts as the nearest that it did. With no chain, give the majority.
    """

    def clues(puzzle: Puzzle) -> tuple[str, int]:
        total = sum(GENERATION[KIND_OF[fact.relation]] for fact in puzzle.chain)
        return GENDER_OF[puzzle.chain[-1].relation], total

    fallback = majority(train)
    groups = defaultdict(list)
    for puzzle in train:
        if puzzle.chain and puzzle.answer:
            groups[clues(puzzle)].append(puzzle)
    usual = {key: majority(groups[key]) for key in sorted(groups)}

    def predict(puzzle: Puzzle) -> str:
        if not puzzle.chain:
            return fallback
        gender, total = clues(puzzle)
        seen = [key for key in usual if key[0] == gender]
        return usual[min(seen, key=lambda key: abs(key[1] - total))] if seen else fallback

    return predict


def solved(puzzle: Puzzle) -> str:
    """The solver's answer from all the typed facts: of several, the first in WORDS; of none, ""."""
    found = answers(puzzle, puzzle.facts) if puzzle.facts else None
    return next((word for word in WORDS if word in (found or ())), "")


def answers(puzzle: Puzzle, facts: Sequence[Fact]) -> frozenset[str] | None:
    """`solver.answers` on some of a puzzle's facts. Puzzles that differ only in names are solved once."""
    names = dict.fromkeys([*(name for fact in facts for name in (fact.a, fact.b)), *puzzle.query])
    number = {name: str(i) for i, name in enumerate(names)}
    return _answers(
        tuple(Fact(number[a], relation, number[b]) for a, relation, b in facts),
        tuple((number[name], puzzle.genders[name]) for name in names if name in puzzle.genders),
        (number[puzzle.query[0]], number[puzzle.query[1]]),
    )


@lru_cache(maxsize=10_000)
def _answers(
    facts: tuple[Fact, ...], genders: tuple[tuple[str, str], ...], query: tuple[str, str]
) -> frozenset[str] | None:
    return solver.answers(facts, dict(genders), query)
