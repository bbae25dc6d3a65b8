import random
from collections import Counter

import pytest

from clutrr_lib.data.chains import by_result, every_chain, random_chain, split
from clutrr_lib.kinship.family import Family
from clutrr_lib.kinship.relations import KINDS
from clutrr_lib.kinship.rules import ORIGINAL, SOUND


def sample(k, number, rules=SOUND):
    rng, ways, kinds = random.Random(0), by_result(rules), sorted(set(rules.values()))
    return [chain for i in range(number) if (chain := random_chain(kinds[i % len(kinds)], k, ways, rng))]


def test_a_child_is_the_sibling_of_each_other_child():
    family = Family(random.Random(0), size=(3, 3))
    x, y, z = family.relatives(0, "child")
    through_y, through_z = (((0, "child", m), (m, "sibling", x)) for m in (y, z))
    assert split(family, (0, "child", x), ("child", "sibling")) == [through_y, through_z]
    assert split(family, (0, "child", x), ("child", "sibling"), taken={y}) == [through_z]
    assert split(family, (0, "child", x), ("parent", "parent")) == []


def test_split_finds_the_same_people_from_either_end():
    family = Family(random.Random(0), size=(3, 3))
    for (first, second), kind in SOUND.items():
        for b in family.relatives(0, kind):
            expected = {m for m in family.relatives(0, first) if b in family.relatives(m, second)}
            assert {x[2] for x, _ in split(family, (0, kind, b), (first, second))} == expected


@pytest.mark.parametrize("rules", [SOUND, ORIGINAL])
@pytest.mark.parametrize("k", [2, 3, 10, 100])
def test_chains_are_true_paths_through_different_people(rules, k):
    chains = sample(k, 44, rules)
    assert len(chains) > 22
    for chain in chains:
        assert len(set(chain.people)) == k + 1 and chain.people[-1] == chain.target[2]
        assert [a for a, _, _ in chain.links] == chain.people[:-1]
        assert all(b in chain.family.relatives(a, kind) for a, kind, b in chain.links)


@pytest.mark.parametrize("k", [3, 10, 100])
def test_no_kind_or_rule_takes_over(k):
    chains = sample(k, 110)
    kinds = Counter(kind for chain in chains for _, kind, _ in chain.links)
    rules = Counter((x[1], y[1]) for chain in chains for x, y, _ in chain.steps)
    assert max(kinds.values()) < 0.35 * kinds.total() and max(rules.values()) < 0.25 * rules.total()


@pytest.mark.parametrize("k", [2, 3])
def test_listing_chains_finds_what_sampling_finds(k):
    def shapes(chains):
        return {(chain.target[1], *(kind for _, kind, _ in chain.links)) for chain in chains}

    listed = shapes(every_chain(k, by_result(SOUND)))
    assert listed == shapes(sample(k, 6000))
    assert {shape[0] for shape in listed} == set(KINDS)
