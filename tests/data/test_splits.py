from collections import Counter

import pytest

from clutrr_lib.data.generate import generate
from clutrr_lib.errors import ClutrrError
from clutrr_lib.kinship.relations import KIND_OF, WORDS
from clutrr_lib.kinship.rules import SOUND
from clutrr_lib.kinship.solver import solve


def patterns(rows):
    return Counter(puzzle.pattern for puzzle in rows)


@pytest.mark.parametrize("holdout", [False, True])
@pytest.mark.parametrize("k", [2, 3, 4, 7])
def test_all_answers_are_equally_common(k, holdout):
    for rows in generate([k], [k], train_rows=44, test_rows=44, holdout=holdout).splits.values():
        assert Counter(puzzle.answer for puzzle in rows) == dict.fromkeys(WORDS, 2)


def test_every_rule_occurs_at_two_facts():
    rows = generate([2], [], train_rows=1000).train
    assert {tuple(KIND_OF[fact.relation] for fact in puzzle.chain) for puzzle in rows} == set(SOUND)


@pytest.mark.parametrize("k, number", [(2, 108), (3, 596)])
def test_equal_gives_every_pattern_equally_often(k, number):
    rows = generate([k], [], train_rows=2 * number, equal=True).train
    assert list(patterns(rows).values()) == [2] * number
    assert set(patterns(generate([k], [], train_rows=1000).train)) <= set(patterns(rows))
    assert {solve(p.chain, p.genders, p.query, p.answer).verdict for p in rows[:number]} == {"entailed"}


def test_equal_does_not_repeat_long_patterns():
    assert max(patterns(generate([5], [], train_rows=600, equal=True).train).values()) == 1
    assert max(patterns(generate([5], [], train_rows=600).train).values()) > 1


@pytest.mark.parametrize(
    "k, options", [(3, {}), (4, {}), (5, {}), (3, {"equal": True}), (3, {"rules": "original"})]
)
def test_held_out_patterns_are_never_trained_on(k, options):
    for holdout in (True, False):
        data = generate([k], [k], train_rows=500, test_rows=100, holdout=holdout, **options)
        assert bool(patterns(data.train) & patterns(data.test)) != holdout


def test_a_tenth_of_patterns_is_held_out_and_none_at_two_facts():
    data = generate([2, 3], [2, 3], train_rows=600, test_rows=108, holdout=True, equal=True)
    assert len(patterns(data.splits["1.2_test"])) == 108
    assert 0.08 < len(patterns(data.splits["1.3_test"])) / 596 < 0.12


@pytest.mark.parametrize("template_split", [True, False])
def test_template_split(template_split):
    data = generate([3], [3], train_rows=300, template_split=template_split)
    train, test = ({t for puzzle in rows for t in puzzle.templates} for rows in (data.train, data.test))
    assert bool(train & test) != template_split


def test_own_rules_give_the_answers_they_can_reach():
    rules = {("child", "child"): "grandchild", ("sibling", "sibling"): "sibling"}
    data = generate([2], [100], train_rows=8, test_rows=2, rules=rules)
    assert {puzzle.answer for puzzle in data.train} == {"grandson", "granddaughter", "brother", "sister"}
    assert {puzzle.answer for puzzle in data.test} == {"brother", "sister"}
    assert data.config["rules"] == [["child", "child", "grandchild"], ["sibling", "sibling", "sibling"]]


@pytest.mark.parametrize("rules", [{("spouse", "child"): "child"}, {("spouse", "spouse"): "spouse"}])
def test_rules_that_cannot_reach_the_length_are_refused(rules):
    with pytest.raises(ClutrrError, match="no chain of k=3"):
        generate([3], [], rules=rules)
