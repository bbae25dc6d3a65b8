import json
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import clutrr_lib as cl
from clutrr_lib.llm import conclusions
from clutrr_lib.llm.conclusions import parse_answer, read_reply
from clutrr_lib.llm.replies import Reply

HERE, QUERY = Path(__file__).parent, ("Ines", "Wren")
NAMES = [("May", "Will"), ("Zoë O'Neil", "Mary-Ann"), ("Ann Marie", "Ann"), ("李", "J. R."), ("C++", "R2_D2")]


def cases():
    """Each reply, with the readings that will do."""
    for case in map(json.loads, (HERE / "replies.jsonl").read_text(encoding="utf-8").splitlines()):
        readings = {case["expect"], None} if case.get("or_unparsed") else {case["expect"]}
        yield Reply(case["reply"], case.get("cut_off", False)), readings
    for line in (HERE / "more_replies.txt").read_text(encoding="utf-8").splitlines():
        if not line.startswith("# "):
            text, _, word = line.replace("\\n", "\n").rpartition(" | ")
            readings = {None} if word == "-" else {word[:-1], None} if word.endswith("?") else {word}
            yield Reply(text.removeprefix("CUT "), text.startswith("CUT ")), readings


@pytest.mark.parametrize(("reply", "readings"), list(cases()))
def test_a_reply_is_read_whatever_the_names(reply, readings):
    assert parse_answer(reply, QUERY) in readings
    for first, second in NAMES if "wren" not in reply else []:
        renamed = Reply(reply.replace("Ines", first).replace("Wren", second), reply.cut_off)
        assert parse_answer(renamed, (first, second)) in readings


@pytest.mark.parametrize(
    ("reply", "query", "word"),
    [
        ("Son is May's son.", ("May", "Son"), "son"),
        ("son", ("May", "Son"), "son"),
        ("Answer: Son-in-law", ("May", "Son"), "son-in-law"),
        ("May is Son's mother.", ("May", "Son"), None),
        ("Will will be May's son.", ("May", "Will"), "son"),
        ("Will may be May's son.", ("May", "Will"), None),
        ("Mary-Ann is Al's aunt.", ("Al", "Ann"), None),
        ("WREN IS INES'S NIECE", QUERY, "niece"),
    ],
)
def test_a_name_is_told_from_a_word_and_from_another_name(reply, query, word):
    assert parse_answer(reply, query) == word


@pytest.mark.parametrize(
    "form",
    [
        "Wren is Ines's {}. Wren is Ines's {}.",
        "Answer: {}\nAnswer: {}",
        "Answer: {}\r\nIt is {} too.",
        "\\boxed{{{}}} \\boxed{{{}}}",
        "<answer>{}</answer> ({})",
        "1. {}\n2. {}",
    ],
)
def test_two_guesses_earn_no_reward_whichever_is_right(form):
    replies = [form.format("aunt", "mother"), form.format("mother", "aunt"), "aunt"]
    assert cl.reward([], replies, [QUERY] * 3, ["aunt"] * 3) == [0, 0, 1]


@pytest.mark.parametrize("noise", ["clean", "off-path"])
def test_the_worked_examples_of_a_prompt_are_read(noise):
    data = cl.generate([2, 3], [2], noise=noise, train_rows=12, test_rows=1)
    _, *examples, _ = next(cl.prompts(data, shots=10, style="reasoning"))["prompt"].split("\n\n")
    assert len(examples) == 10
    for example in examples:
        puzzle = next(puzzle for puzzle in data.train if puzzle.story in example)
        assert parse_answer(example.partition("Reasoning:")[2], puzzle.query) == puzzle.answer
        assert parse_answer(example, puzzle.query) == puzzle.answer  # with the story repeated


@pytest.mark.parametrize(
    ("reply", "problem"),
    [
        (" ", conclusions.EMPTY),
        ("<think>niece", conclusions.CUT_OFF),
        ("I cannot tell.", conclusions.NO_RELATION),
        ("Wren is Tovi's daughter.", conclusions.NO_CONCLUSION),
        ("Ines is Wren's aunt.", conclusions.REVERSED),
        ("aunt or niece", conclusions.SEVERAL),
        ("Wren is not Ines's aunt.", conclusions.DENIED),
        ("Wren could be Ines's aunt. Answer: aunt, perhaps", conclusions.DENIED),
        ("cousin", conclusions.OUTSIDE),
        ("sibling", conclusions.OUTSIDE),
    ],
)
def test_an_unparsed_reply_has_its_reason(reply, problem):
    assert read_reply(reply, QUERY) == (None, problem)


@pytest.mark.parametrize(
    ("reply", "word"),
    [
        ("Wren is Ines's mother", None),
        ("Wren is Ines's niece. But wait, let", None),
        ("Wren is Ines's niece. This is because Tovi is the", "niece"),
    ],
)
def test_a_cut_off_reply_counts_only_if_its_answer_was_finished(reply, word):
    assert parse_answer(Reply(reply, cut_off=True), QUERY) == word


@given(st.integers(0, 10**6), st.integers(2, 10))
def test_a_proof_is_read_by_its_conclusion_and_no_part_of_it_is_misread(seed, k):
    puzzle = cl.make_puzzle(k, seed=seed)
    steps = list(map(str, puzzle.proof))
    assert parse_answer("\n".join(steps), puzzle.query) == puzzle.answer
    assert parse_answer("\n".join(steps), puzzle.query[::-1]) is None
    assert parse_answer("\n".join(steps[:-1]), puzzle.query) is None
    assert parse_answer(puzzle.story, puzzle.query) is None  # as a model that only repeats it


@pytest.mark.parametrize("piece", ["great-", "\\boxed{", "Wren is Ines's niece, ", "the answer is x. "])
def test_the_work_grows_with_the_length_alone(piece):
    def calls(times):
        made = []
        sys.setprofile(lambda *_: made.append(1))
        try:
            read_reply(piece * times + "niece", QUERY)
        finally:
            sys.setprofile(None)
        return len(made)

    calls(1)  # compiles the patterns
    assert calls(400) < 4.5 * calls(100)
