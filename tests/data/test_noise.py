import random

import networkx as nx
import pytest

from clutrr_lib.data.chains import by_result, random_chain
from clutrr_lib.data.generate import generate, make_puzzle
from clutrr_lib.data.noise import add_noise
from clutrr_lib.data.puzzle import NAME, NOISES
from clutrr_lib.kinship.rules import ORIGINAL, SOUND
from clutrr_lib.kinship.solver import solve

ON_PATH = [task for task in NOISES if task != "off-path"]


def rows(noise, k=3, number=44, **options):
    return generate([], [k], noise=noise, test_rows=number, **options).test


@pytest.mark.parametrize("amount", [0, 1, 4])
@pytest.mark.parametrize(
    "noise, ends_on_chain",
    [
        ("clean", []),
        ("supporting", [1, 1]),
        ("irrelevant", [1]),
        ("disconnected", [0]),
        ("all", [0, 1, 1, 1]),
    ],
)
def test_each_noise_has_its_shape(noise, ends_on_chain, amount):
    for puzzle in rows(noise, noise_amount=amount):
        people = {puzzle.query[0], *(fact.b for fact in puzzle.chain)}
        assert sorted(len({a, b} & people) for a, _, b in puzzle.noise) == sorted(ends_on_chain * amount)
        graph = nx.Graph((a, b) for a, _, b in puzzle.facts)
        assert len(nx.cycle_basis(graph)) == amount * (noise in ("supporting", "all"))
        assert nx.number_connected_components(graph) == 1 + amount * (noise in ("disconnected", "all"))


@pytest.mark.parametrize("noise", ON_PATH)
def test_noise_is_told_and_keeps_the_answer(noise):
    for puzzle in rows(noise, noise_amount=2, number=22):
        graph = nx.Graph((a, b) for a, _, b in puzzle.facts)
        assert set(NAME.findall(puzzle.story)) == set(puzzle.genders) == set(graph)
        assert puzzle.shortest_path == nx.shortest_path_length(graph, *puzzle.query)
        assert solve(puzzle.facts, puzzle.genders, puzzle.query, puzzle.answer).verdict == "entailed"


@pytest.mark.parametrize("rules", [SOUND, ORIGINAL, {("child", "spouse"): "child-in-law"}])
def test_much_noise_is_still_true_of_the_family(rules):
    rng, ways = random.Random(0), by_result(rules)
    chains = [chain for kind in rules.values() if (chain := random_chain(kind, 2, ways, rng))]
    assert chains
    for chain in chains:
        links = [link for path in add_noise(chain, "all", 30, ways, rng) for link in path]
        assert len({frozenset((a, b)) for a, _, b in links}) == 120
        assert all(b in chain.family.relatives(a, kind) for a, kind, b in links)


@pytest.mark.parametrize("rules", ["sound", "original"])
def test_memory_states_the_answer_and_it_is_true(rules):
    for puzzle in rows("memory", rules=rules, number=200):
        assert puzzle.noise == ((puzzle.query[0], puzzle.answer, puzzle.query[1]),)
        assert solve(puzzle.facts, puzzle.genders, puzzle.query, puzzle.answer).verdict == "entailed"


def test_mixed_is_half_memory():
    assert 160 < sum(puzzle.shortest_path == 1 for puzzle in rows("mixed", number=400)) < 240


def core(puzzle):
    return puzzle.chain, puzzle.query, puzzle.answer, puzzle.proof, puzzle.clean_story


@pytest.mark.parametrize("options", [{}, {"equal": True}, {"holdout": True}])
def test_test_splits_of_one_length_are_paired(options):
    clean, *noisy = generate(
        [3], [3], test_noise=ON_PATH, train_rows=1, test_rows=30, **options
    ).tests.values()
    for split in noisy:
        assert [core(puzzle) for puzzle in split] == [core(puzzle) for puzzle in clean]


def test_one_puzzle_can_be_had_under_every_noise():
    clean = make_puzzle(5, seed=3)
    for noise in ON_PATH:
        puzzle = make_puzzle(5, noise=noise, noise_amount=3, seed=3)
        assert core(puzzle) == core(clean) and puzzle.clean_story == clean.story
        words = iter(puzzle.story.split())
        assert all(word in words for word in clean.story.split())  # in the same order
