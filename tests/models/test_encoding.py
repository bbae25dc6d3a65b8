from collections import Counter
from dataclasses import replace

import pytest
import torch

import clutrr_lib as cl
from clutrr_lib.models.batch import PERSON, UNKNOWN
from clutrr_lib.models.encoding import Encoded, build_vocabulary, cast_of, tokenize

PUZZLE = cl.Puzzle("1", "[Mary Ann]’s son-in-law is [Bo]. He sings!", ("Mary Ann", "Bo"))


def batch_of(puzzles, text=True, graph=False, vocabulary=None):
    encoded = Encoded(puzzles, vocabulary or build_vocabulary(puzzles), text, graph)
    return encoded.batch(torch.arange(len(puzzles)))


def test_tokens_keep_names_and_hyphens_whole():
    assert tokenize(PUZZLE.story) == ("[Mary Ann]", "'s", "son-in-law", "is", "[Bo]", ".", "he", "sings", "!")


def test_a_text_batch():
    batch = batch_of([PUZZLE], vocabulary=["<pad>", "<unknown>", "<person>", "is"])
    assert batch.tokens.tolist() == [[PERSON, UNKNOWN, UNKNOWN, 3, PERSON, *[UNKNOWN] * 4]]
    assert batch.sentence.tolist() == [[0, 0, 0, 0, 0, 0, 1, 1, 1]]
    assert batch.person[0, [0, 4]].tolist() == batch.query[0].tolist()
    assert batch.facts.numel() == batch.gender.numel() == 0


def test_a_graph_batch_holds_the_facts_and_no_text(small):
    batch = batch_of(small.test, text=False, graph=True)
    assert batch.tokens.numel() == 0
    for puzzle, facts in zip(small.test, batch.facts.tolist(), strict=True):
        names = [name[1:-1] for name in cast_of(puzzle, text=False)]
        assert {(names[a], cl.WORDS[word], names[b]) for a, word, b in facts if a >= 0} == set(puzzle.facts)


@pytest.mark.parametrize("text", [True, False])
def test_neither_numbers_nor_order_follow_the_chain(text):
    batch = batch_of(cl.generate([3], train_rows=800, test_rows=0).train, text=text, graph=True)
    asked = Counter(map(tuple, batch.query.tolist()))
    assert len(asked) == 12 and max(asked.values()) < 100  # 67 expected
    assert 0.27 < (batch.facts[:, 0, 0] == batch.query[:, 0]).float().mean() < 0.40


def test_a_story_is_encoded_alike_without_its_other_columns(small):
    bare = [cl.Puzzle("other", puzzle.story, puzzle.query) for puzzle in small.test]
    full, stripped = batch_of(small.test), batch_of(bare)
    assert all(
        torch.equal(getattr(full, key), getattr(stripped, key)) for key in ("entity", "person", "query")
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"story": "Mary Ann likes Bo."}, "square brackets"),
        ({"story": PUZZLE.story + " la" * 7000}, "20,000 characters"),
        ({"story": PUZZLE.story + "".join(f"[P{i}]" for i in range(249))}, "250 people"),
    ],
)
def test_unreadable_stories_are_refused(change, message):
    with pytest.raises(cl.ClutrrError, match=message):
        batch_of([replace(PUZZLE, **change)])


def test_a_graph_model_needs_facts():
    with pytest.raises(cl.ClutrrError, match="no facts"):
        batch_of([PUZZLE], text=False, graph=True)
