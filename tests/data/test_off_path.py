from dataclasses import replace

import pytest

import clutrr_lib as cl
from clutrr_lib.cli import main
from clutrr_lib.data.off_path.puzzles import why
from clutrr_lib.data.off_path.sketches import FIRST, LAST, Sketch, composes, is_settled, two_facts
from clutrr_lib.data.puzzle import NAME
from clutrr_lib.kinship.relations import KIND_OF, Fact

OFF = {"noise": "off-path"}
CHAIN = two_facts("son", "grandmother")


@pytest.fixture(scope="module")
def data():
    return cl.generate(3, 3, train_rows=300, test_rows=30, holdout=True, **OFF)


def shape(puzzle):
    place = {name: i for i, name in enumerate([puzzle.query[0], *(fact.b for fact in puzzle.chain)])}
    return sorted(str((place.get(a), KIND_OF[word], place.get(b))) for a, word, b in puzzle.facts)


@pytest.mark.parametrize(("k", "least"), [(2, 1), (2, 4), (3, 2), (4, 3), (6, 1), (6, 4)])
def test_twins_need_every_further_fact(k, least):
    rows = cl.generate([], k, test_rows=12, noise_amount=least, **OFF).test
    for puzzle in rows:

        def verdict(facts, genders=puzzle.genders, puzzle=puzzle):
            return cl.solve(facts, genders, puzzle.query, puzzle.answer).verdict

        assert len(puzzle.chain) == k and least <= len(puzzle.noise) <= max(least, 2)
        assert verdict(puzzle.facts) == verdict(puzzle.facts, {}) == "entailed"
        assert verdict(puzzle.chain) == "ambiguous"
        for fact in puzzle.noise:
            assert verdict([other for other in puzzle.facts if other != fact]) == "ambiguous"
        assert set(NAME.findall(puzzle.story)) == set(puzzle.genders)
    for one, other in zip(rows[::2], rows[1::2], strict=True):
        assert (one.chain, one.clean_story, len(one.noise)) == (
            other.chain,
            other.clean_story,
            len(other.noise),
        )
        assert one.answer != other.answer


def test_a_sketch_is_refused_if_rules_solve_it_or_a_fact_is_idle():
    branch = Fact(FIRST, "mother", "3")
    settled = Sketch("female", CHAIN, (branch,), "mother-in-law")
    assert is_settled(settled) and not is_settled(replace(settled, answer="mother"))
    assert not is_settled(replace(settled, further=(branch, Fact(LAST, "brother", "4"))))
    by_rules = (Fact(FIRST, "husband", "3"), Fact("3", "mother", LAST))
    assert composes(CHAIN + by_rules) and not is_settled(replace(settled, further=by_rules))


def test_both_kinds_occur_in_hundreds_of_shapes_and_some_are_held_out(data):
    has_second_path = [len(puzzle.facts) >= len(puzzle.genders) for puzzle in data.train]
    assert 0.25 < sum(has_second_path) / len(has_second_path) < 0.75
    assert {len(puzzle.noise) for puzzle in data.train} == {1, 2}
    trained = {str(shape(puzzle)) for puzzle in data.train}
    assert len(trained) > 100 and not trained & {str(shape(puzzle)) for puzzle in data.test}


@pytest.mark.slow
def test_the_audit_uses_all_facts_and_finds_no_good_shortcut(data):
    table = cl.audit(data)
    assert list(table.entailed) == [300, 30] and cl.entailed(data).test == data.test
    assert (table[["counting", "ends"]] <= 0.5).all(axis=None)
    assert table.best_shortcut["8.3_test"] < 0.65 < table.bag_of_words["8.3_train"]
    assert cl.train("solver", data, preset="smoke").overall == 1


def test_counts_are_exact_and_the_seed_decides():
    seven, two = (cl.generate([], 3, test_rows=rows, **OFF).test for rows in (7, 2))
    assert len(seven) == 7 and seven[:2] == two != cl.generate([], 3, test_rows=2, seed=1, **OFF).test


@pytest.mark.parametrize("format", ["csv", "jsonl", "original"])
def test_files_keep_the_task_and_its_facts(tmp_path, format):
    options = f"--train_tasks 8.2,1.2 --test_tasks 8.3 --noise_amount 3 --format {format}"
    options += " --train_rows 4 --test_rows 4"
    assert main(["generate", *options.split(), "--output_dir", str(tmp_path)]) == 0
    loaded = cl.load(tmp_path)
    assert [(p.task, len(p.chain), len(p.noise)) for p in loaded.test] == [("off-path", 3, 3)] * 4
    assert list(cl.audit(loaded).entailed) == [8, 4]


@pytest.mark.parametrize(
    "change",
    [{"noise_amount": 0}, {"noise_amount": 7}, {"test_k": 11}, {"rules": "original"}, {"equal": True}],
)
def test_what_cannot_be_made_is_refused(change):
    with pytest.raises(cl.ClutrrError, match="ff-path puzzle"):
        cl.generate(**OFF | change)


def test_the_explanation_gives_two_families_and_the_fact_that_excludes_one():
    chain = Fact("Pia", "son", "Tom"), Fact("Tom", "grandmother", "Zoe")
    noise = (Fact("Pia", "mother", "Mia"),)
    puzzle = cl.Puzzle("", "", ("Pia", "Zoe"), "mother-in-law", 2, "off-path", chain, noise)
    lines = why(puzzle)
    assert lines[0] == "The chain alone leaves the answer open: mother, mother-in-law."
    assert {"In one family, Zoe is Pia's mother-in-law:", "In another, Zoe is Pia's mother:"} < set(lines)
    assert lines[-1] == "But Mia is Pia's mother, which rules out 'mother'."
    assert lines[-1] in cl.show(puzzle).get_label()


def test_worked_examples_in_prompts_use_the_explanation(data):
    assert next(cl.prompts(data, shots=2, style="reasoning"))["prompt"].count("The chain alone leaves") == 2
