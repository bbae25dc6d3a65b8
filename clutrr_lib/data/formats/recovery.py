"""The releases leave their noise edges untyped. But all rows of one are about the same family."""

import re
from dataclasses import replace
from itertools import chain, islice

from clutrr_lib.data.puzzle import Puzzle
from clutrr_lib.kinship.relations import INVERSE, KIND_OF, WORD, Fact


def recover_noise(splits: dict[str, list[Puzzle]]) -> dict[str, list[Puzzle]]:
    """Type the releases' noise edges by what other rows say about the same two places in the family."""
    puzzles = [puzzle for rows in splits.values() for puzzle in rows]
    if not any(puzzle.untyped_noise for puzzle in puzzles):
        return splits
    places = [_places(puzzle) for puzzle in puzzles]
    stated = {
        (place[a], word, place[b])
        for puzzle, place in zip(puzzles, places, strict=True)
        for a, word, b in chain(puzzle.facts, *puzzle.proof)
        if a in place and b in place
    }
    kinds: dict[tuple[str | None, str | None], str] = {}
    for a, word, b in stated:
        kind = KIND_OF[word]
        if kinds.setdefault((a, b), kind) != kind or kinds.setdefault((b, a), INVERSE[kind]) != INVERSE[kind]:
            return splits  # the rows are not about one family, so none is evidence for another

    def typed(puzzle: Puzzle, place: dict[str, str]) -> Puzzle:
        found, left = [], []
        for a, b in puzzle.untyped_noise:
            if kind := kinds.get((place.get(a), place.get(b))):
                found.append(Fact(a, WORD[kind, puzzle.genders[b]], b))
            else:
                left.append((a, b))
        return replace(puzzle, noise=(*puzzle.noise, *found), untyped_noise=tuple(left)) if found else puzzle

    recovered = map(typed, puzzles, places)
    return {name: list(islice(recovered, len(rows))) for name, rows in splits.items()}


def _places(puzzle: Puzzle) -> dict[str, str]:
    """Each person's place in the family, from the `node_mapping` column: `{place: node}`."""
    pairs = re.findall(r'(\d+)"?: ?(\d+)', puzzle.extra.get("node_mapping", ""))
    if len(pairs) != len(puzzle.genders):
        return {}
    names = {str(node): name for node, name in enumerate(puzzle.genders)}
    return {names[node]: place for place, node in pairs if node in names}
