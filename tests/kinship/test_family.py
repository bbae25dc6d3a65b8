import random

import networkx as nx
import pytest

from clutrr_lib.kinship.family import Family
from clutrr_lib.kinship.relations import INVERSE, KINDS


def grown(seed):
    rng = random.Random(seed)
    family = Family(rng)
    for _ in range(12):
        family.relatives(rng.randrange(len(family.genders)), rng.choice(KINDS))
    family.widen(0)
    return family


def test_a_family_of_three_children_a_couple_has_these_relatives():
    family = Family(random.Random(0), size=(3, 3))
    assert {kind: len(set(family.relatives(0, kind))) for kind in KINDS} == {
        "child": 3,
        "parent": 2,
        "spouse": 1,
        "sibling": 2,
        "grandchild": 9,
        "grandparent": 4,
        "child-in-law": 3,
        "parent-in-law": 2,
        "nephew/niece": 6,
        "uncle/aunt": 4,
        "sibling-in-law": 4,
    }


@pytest.mark.parametrize("seed", range(5))
def test_kind_agrees_with_listing_relatives(seed):
    family = grown(seed)
    people = range(len(family.genders))
    for a in people:
        listed = {b: kind for kind in KINDS for b in family.relatives(a, kind)}
        for b in people:
            assert family.kind(a, b) == listed.get(b)
            assert family.kind(b, a) == INVERSE.get(listed.get(b))


@pytest.mark.parametrize("seed", range(5))
def test_couples_are_a_man_and_a_woman_and_form_a_tree(seed):
    family = grown(seed)
    family.set_gender(0, "female")
    assert family.genders[0] == "female"
    graph = nx.MultiGraph()
    for couple, partners in family.partners.items():
        assert len({family.genders[person] for person in partners}) == len(partners)
        graph.add_edges_from((("couple", couple), person) for person in partners + family.children[couple])
    assert nx.is_tree(graph)


def test_families_vary_in_shape():
    assert {len(Family(random.Random(seed)).relatives(0, "child")) for seed in range(50)} == {1, 2, 3, 4}


def test_changing_a_copy_leaves_the_family_alone():
    family = Family(random.Random(0), size=(2, 2))
    children, genders = family.relatives(0, "child"), family.genders[:]
    twin = family.copy(random.Random(1))
    twin.widen(0)
    twin.set_gender(0, "male" if genders[0] == "female" else "female")
    assert (family.relatives(0, "child"), family.genders) == (children, genders)
    assert len(twin.relatives(0, "child")) == 3
