"""Which chains a split gets: balanced answers or balanced patterns, and patterns held out for testing."""

import hashlib
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import count, product
from typing import TypeVar

from clutrr_lib.data.chains import Chain, by_result, every_chain, random_chain
from clutrr_lib.errors import ClutrrError
from clutrr_lib.kinship.relations import GENDER_OF, GENDERS, KIND_OF, WORD, WORDS
from clutrr_lib.kinship.rules import Rule

LISTED_K = 4  # up to this length every pattern can be listed; beyond it there are too many
HELD_OUT = 0.1
_TRIES = 2000
_REMEMBERED = 20_000

T = TypeVar("T")
Example = tuple[Chain, tuple[str, ...]]  # a chain, and genders for its people after the first


@dataclass(frozen=True)
class Source:
    """All that decides which chains there are."""

    rules: tuple[tuple[Rule, str], ...]
    k: int
    only_true: bool = False  # leave out the false targets of unsound rules


def draw_chains(source: Source, key: str, seed: int, side: str | None, equal: bool) -> Iterator[Chain]:
    """Endless chains. Each has a random generator of its own, `chain.family.rng`, made from `key`
    and its row number. With `side` "train" or "test", only that side's patterns occur."""
    ways, listed = by_result(dict(source.rules)), source.k <= LISTED_K
    rngs = (random.Random(f"{key}/{row}") for row in count())
    is_held_out = _holdout(source, seed) if side else None

    def allowed(pattern: str) -> bool:
        return is_held_out is None or is_held_out(pattern) == (side == "test")

    if listed and (equal or side == "test"):
        groups: dict[str, list[Example]] = {}
        for (pattern, answer), examples in _patterns(source).items():
            if allowed(pattern):
                groups.setdefault(pattern if equal else answer, []).extend(examples)
        if not groups:
            raise ClutrrError(f"These rules give too few patterns at k={source.k} to hold some out.")
        for group, rng in zip(_in_turn(list(groups), key), rngs, strict=True):
            yield _copy(*rng.choice(groups[group]), rng)

    recent: set[str] = set()  # with `equal`, long patterns are balanced by not repeating them
    for answer, rng in zip(_in_turn(answers(source), key), rngs, strict=True):
        for tries in range(_TRIES):
            chain = random_chain(KIND_OF[answer], source.k, ways, rng)
            if chain and (chain.is_true or not source.only_true):
                chain.family.set_gender(chain.target[2], GENDER_OF[answer])
                if not (side or equal) or (allowed(p := chain.pattern) and (p not in recent or tries > 50)):
                    break
        else:
            raise ClutrrError(f"These rules and options give too few chains for {answer} at k={source.k}.")
        if equal:
            if len(recent) == _REMEMBERED:
                recent.clear()
            recent.add(chain.pattern)
        yield chain


@lru_cache(maxsize=256)
def answers(source: Source) -> tuple[str, ...]:
    """The words that these rules can conclude from k facts about different people, found by trying."""
    ways, rng = by_result(dict(source.rules)), random.Random(0)
    kinds = set()
    for kind in filter(ways.get, ways):
        chains = (random_chain(kind, source.k, ways, rng) for _ in range(100))
        if any(chain and (chain.is_true or not source.only_true) for chain in chains):
            kinds.add(kind)
    if not kinds:
        true = " with a true answer" if source.only_true else ""
        raise ClutrrError(f"These rules give no chain of k={source.k} facts about different people{true}.")
    return tuple(word for word in WORDS if KIND_OF[word] in kinds)


def _in_turn(items: Sequence[T], key: str) -> Iterator[T]:
    """Every item once in random order, again and again, so that counts differ by one at most."""
    rng = random.Random(f"{key}/order")
    while True:
        yield from rng.sample(items, len(items))


def _holdout(source: Source, seed: int) -> Callable[[str], bool]:
    """Whether a pattern is kept for testing. Every answer keeps some, and trains on the rest."""
    lot = partial(_lot, seed)
    if source.k > LISTED_K:
        return lambda pattern: lot(pattern) < HELD_OUT
    by_answer: dict[str, list[str]] = {}
    for pattern, answer in _patterns(replace(source, only_true=False)):
        by_answer.setdefault(answer, []).append(pattern)
    held = set()
    for patterns in by_answer.values():
        if len(patterns) > 1:
            held.update(sorted(patterns, key=lot)[: max(1, round(HELD_OUT * len(patterns)))])
    return held.__contains__


def _lot(seed: int, pattern: str) -> float:
    """A number in [0, 1) that is the same in every process."""
    return int.from_bytes(hashlib.sha256(f"{seed}/{pattern}".encode()).digest()[:4]) / 2**32


@lru_cache(maxsize=8)
def _patterns(source: Source) -> dict[tuple[str, str], list[Example]]:
    """(pattern, answer) -> the chains that have them."""
    found: dict[tuple[str, str], list[Example]] = {}
    for chain in every_chain(source.k, by_result(dict(source.rules))):
        if source.only_true and not chain.is_true:
            continue
        couples = [chain.family.wed[b] for _, _, b in chain.links]
        for genders in product(GENDERS, repeat=source.k):
            if len(set(zip(couples, genders, strict=True))) == source.k:  # a man and a woman to a couple
                pattern = "-".join(WORD[link[1], g] for link, g in zip(chain.links, genders, strict=True))
                found.setdefault((pattern, WORD[chain.target[1], genders[-1]]), []).append((chain, genders))
    return found


def _copy(chain: Chain, genders: tuple[str, ...], rng: random.Random) -> Chain:
    family = chain.family.copy(rng)
    for person, gender in zip(chain.people, (rng.choice(GENDERS), *genders), strict=True):
        family.set_gender(person, gender)
    return replace(chain, family=family)
