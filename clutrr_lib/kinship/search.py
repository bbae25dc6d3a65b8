"""A partly known family, and the search for the ways to complete it.

Each person joins two couples: the one they were born to, and their own (they may be alone in it).
A fact says that certain couples are the same. What is left open is whether two people, one of them
unnamed, are the same person. A family is complete once no couple holds three people and there is no loop.
"""

import copy
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import combinations, pairwise, takewhile
from typing import Any

from clutrr_lib.kinship.relations import GENDER_OF, GENDERS, KIND_OF, WORD, WORDS, Fact

NO_WORD = "no word"  # the answer in a family where none of the 22 words applies
BIRTH, OWN = 1, 2  # person p is a multiple of 3; their couples are p + BIRTH and p + OWN

# Which couple two close relatives share, and what each kind of relation means in such links.
LINKS = {"child": (OWN, BIRTH), "parent": (BIRTH, OWN), "spouse": (OWN, OWN), "sibling": (BIRTH, BIRTH)}
LINK_OF = {ends: link for link, ends in LINKS.items()}
MEANING: dict[tuple[str, ...], str] = {
    **{(link,): link for link in LINKS},
    ("child", "child"): "grandchild",
    ("parent", "parent"): "grandparent",
    ("child", "spouse"): "child-in-law",
    ("spouse", "parent"): "parent-in-law",
    ("sibling", "child"): "nephew/niece",
    ("parent", "sibling"): "uncle/aunt",
    ("spouse", "sibling"): "sibling-in-law",
    ("sibling", "spouse"): "sibling-in-law",
}
READINGS = {kind: [links for links in MEANING if MEANING[links] == kind] for kind in MEANING.values()}

Link = tuple[int, str, int]
Move = tuple[Any, ...]  # a method of World and its arguments
Choice = list[Move]  # moves that between them cover every case


class World:
    """People and couples in one union-find. `clash` says why no family fits, once that is known."""

    def __init__(self, facts: Iterable[Fact], genders: Mapping[str, str], names: Iterable[str]) -> None:
        self.number = {name: 3 * i for i, name in enumerate(names)}
        self.names = {p: name for name, p in self.number.items()}
        self.above = list(range(3 * len(self.names)))
        self.gender = {p: genders[name] for p, name in self.names.items() if name in genders}
        self.apart: set[tuple[int, int]] = set()  # pairs known to be two people
        self.in_laws: list[tuple[int, int]] = []  # siblings-in-law whose side is still open
        self.clash = ""
        for fact in facts:
            self.add(fact)

    def after(self, moves: list[Move]) -> "World":
        """A copy with more things decided."""
        world = copy.copy(self)
        world.above, world.in_laws = self.above[:], self.in_laws[:]
        world.gender, world.apart = dict(self.gender), set(self.apart)
        for method, *arguments in moves:
            method(world, *arguments)
        world.settle()
        return world

    def find(self, x: int) -> int:
        above = self.above
        while above[x] != x:
            above[x] = above[above[x]]
            x = above[x]
        return x

    def join(self, x: int, y: int) -> None:
        x, y = self.find(x), self.find(y)
        self.above[max(x, y)] = min(x, y)  # named people come first, so they stay the roots

    def add(self, fact: Fact) -> None:
        a, b, readings = self.number[fact.a], self.number[fact.b], READINGS[KIND_OF[fact.relation]]
        self.set_gender(b, GENDER_OF[fact.relation])
        if len(readings) > 1:
            self.in_laws.append((a, b))
        else:
            self.relate(a, b, readings[0])

    def relate(self, a: int, b: int, links: tuple[str, ...]) -> None:
        people = [a, b]
        if len(links) == 2:  # through somebody unnamed
            people.insert(1, len(self.above))
            self.above.extend(range(people[1], people[1] + 3))
        for (x, y), link in zip(pairwise(people), links, strict=True):
            self.join(x + LINKS[link][0], y + LINKS[link][1])
            self.separate(x, y)

    def take_side(self, a: int, b: int, links: tuple[str, ...]) -> None:
        self.in_laws.remove((a, b))
        self.relate(a, b, links)

    def set_gender(self, p: int, gender: str) -> None:
        if self.gender.setdefault(p, gender) != gender:
            self.clash = f"{self.names.get(p, 'an unnamed relative')} would be both male and female"

    def separate(self, x: int, y: int) -> None:
        self.apart.add((x, y))

    def merge(self, x: int, y: int) -> None:
        x, y = sorted((self.find(x), self.find(y)))
        if x != y and y in self.names:
            self.clash = f"{self.names[x]} and {self.names[y]} would have to be one person"
        if y in self.gender:
            self.set_gender(x, self.gender[y])
        for offset in (0, BIRTH, OWN):
            self.join(x + offset, y + offset)

    def settle(self) -> None:
        """Merge until each couple has one man and one woman, then list who belongs to each couple."""
        merged = True
        while merged and not self.clash:
            merged = False
            seats: dict[tuple[int, str], int] = {}
            for p in [p for p in self.gender if self.above[p] == p]:
                other = seats.setdefault((self.find(p + OWN), self.gender[p]), p)
                if other != p and not self.clash:
                    self.merge(other, p)
                    merged = True
                    if self.clash:
                        self.clash += ", since a couple is one man and one woman and nobody is in two"
        self.apart = {(self.find(x), self.find(y)) for x, y in self.apart}
        if not self.clash and (twice := [x for x, y in self.apart if x == y]):
            self.clash = f"{self.names.get(min(twice), 'an unnamed relative')} would be their own relative"
        self.people = [p for p in range(0, len(self.above), 3) if self.above[p] == p]
        self.couples: dict[int, list[tuple[int, int]]] = defaultdict(list)
        for p in self.people:
            for end in (BIRTH, OWN):
                self.couples[self.find(p + end)].append((p, end))

    def may_merge(self, x: int, y: int) -> bool:
        if (x in self.names and y in self.names) or (x, y) in self.apart or (y, x) in self.apart:
            return False
        return x not in self.gender or y not in self.gender or self.gender[x] == self.gender[y]

    def folds(self, line: list[Link]) -> list[tuple[int, int]]:
        """The siblings and spouses along a line who may yet be one person, which would shorten it."""
        return [(x, y) for x, link, y in line if link in ("sibling", "spouse") and self.may_merge(x, y)]

    def lines_from(self, start: int) -> dict[int, list[Link]]:
        """The shortest line of links to everybody who can be reached."""
        lines: dict[int, list[Link]] = {start: []}
        queue, seen = [start], set()
        for p in queue:
            for end in (BIRTH, OWN):
                if (couple := self.find(p + end)) not in seen:
                    seen.add(couple)
                    for q, other_end in self.couples[couple]:
                        if q not in lines:
                            lines[q] = [*lines[p], (p, LINK_OF[end, other_end], q)]
                            queue.append(q)
        return lines

    def loops(self) -> Iterator[list[Link]]:
        """Grow a tree of couples, and yield the loop closed by each person who is left out of it."""
        routes: dict[int, list[tuple[int, int]]] = {}  # (person, the end entered by) from the root down
        used = set()
        for root in self.couples:
            queue = [] if root in routes else [root]
            routes.setdefault(root, [])
            for couple in queue:
                for p, end in self.couples[couple]:
                    if p in used:
                        continue
                    used.add(p)
                    far, route = self.find(p + 3 - end), [*routes[couple], (p, end)]
                    if far not in routes:
                        routes[far] = route
                        queue.append(far)
                        continue
                    shared = sum(x == y for x, y in zip(route, routes[far], strict=False))
                    ring = route[shared:] + [(q, 3 - e) for q, e in reversed(routes[far][shared:])]
                    yield [(x, LINK_OF[3 - e, f], y) for (x, e), (y, f) in pairwise(ring + ring[:1])]

    def problems(self) -> Iterator[Choice]:
        """A choice for each thing that keeps this from being a family. One with no moves is a clash."""
        for members in self.couples.values():
            if len(partners := [p for p, end in members if end == OWN]) > 2:
                pairs = [pair for pair in combinations(partners[:3], 2) if self.may_merge(*pair)]
                if not pairs:
                    self.clash = f"one couple would hold three people{self.among(partners)}"
                yield same_or_not(*pairs[0])[: len(pairs)] if pairs else []
        for loop in self.loops():
            # A round trip in a tree turns back at least twice, and goes up as often as down.
            pairs, links = self.folds(loop), [link for _, link, _ in loop]
            if links.count("child") != links.count("parent"):
                self.clash = f"the generations do not add up{self.among(x for x, _, _ in loop)}"
            elif len(pairs) < 2:
                who = self.among(x for x, _, _ in loop)
                self.clash = f"relatives would marry, or two families be joined twice{who}"
            yield [] if self.clash else same_or_not(*pairs[0])[: len(pairs) - 1]
        for a, b in self.in_laws:
            yield sides(a, b)

    def among(self, people: Iterable[int]) -> str:
        names = [self.names[p] for p in people if p in self.names]
        return f" (see {', '.join(names)})" if names else ""

    def answer(self, a: int, b: int) -> str | Choice:
        """What b is to a in every completion of this world, or else a choice that it depends on."""
        lines = self.lines_from(a)
        if b not in lines:
            bridges = [(x, y) for x, y in self.in_laws if (x in lines) != (y in lines)]
            return sides(*bridges[0]) if bridges else NO_WORD
        if pairs := self.folds(lines[b]):
            return same_or_not(*pairs[0])
        kind = MEANING.get(tuple(link for _, link, _ in lines[b]))
        if kind and b not in self.gender:
            return [(World.set_gender, b, gender) for gender in GENDERS]
        return WORD[kind, self.gender[b]] if kind else NO_WORD


def same_or_not(x: int, y: int) -> Choice:
    return [(World.merge, x, y), (World.separate, x, y)]


def sides(a: int, b: int) -> Choice:
    return [(World.take_side, a, b, links) for links in READINGS["sibling-in-law"]]


def search(
    start: World, query: tuple[str, str], budget: int, label: str | None = None
) -> tuple[dict[str, World], list[str], bool]:
    """A family for each possible answer, the clashes met, and whether every case was seen.

    It first settles the line between the two people, then looks for any one way to complete the rest.
    Looking at one person in one world is a step. Given a label, it stops once that proves ambiguous.
    """
    a, b = (start.number[name] for name in query)
    found: dict[str, World] = {}
    clashes: list[str] = []
    blame: Counter[int] = Counter()  # people whose choices have failed are tried first, to fail early
    stack: list[tuple[World, list[Move]]] = [(start, [])]
    while stack:
        world, moves = stack.pop()
        budget -= len(world.above) // 3
        if budget < 0 or (label in found and len(found) > 1):
            return found, clashes, False
        world = world.after(moves)
        problems = [] if world.clash else list(takewhile(bool, world.problems()))
        if world.clash:
            clashes.append(world.clash)
            blame.update({p: len(clashes) for move in moves for p in move[1:3] if isinstance(p, int)})
        elif forced := [choice[0] for choice in problems if len(choice) == 1]:
            stack.append((world, forced))
        elif not isinstance(answer := world.answer(a, b), str):
            stack += [(world, [move]) for move in reversed(answer)]
        elif answer in found:
            continue
        elif problems:
            choice = max(problems, key=lambda choice: blame[choice[0][1]] + blame[choice[0][2]])
            stack += [(world, [move]) for move in reversed(choice)]
        else:
            found[answer] = world
            if b not in world.lines_from(a):  # strangers may yet turn out to be anything
                stack += [(start, [(World.add, Fact(query[0], word, query[1]))]) for word in WORDS]
    return found, clashes, True
