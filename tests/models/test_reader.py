import pytest
import torch

import clutrr_lib as cl
from clutrr_lib.models.encoding import build_vocabulary, encode
from clutrr_lib.models.explain import undirected
from clutrr_lib.models.reader import Reader
from clutrr_lib.models.rule_learner import INVERSES


def test_it_sees_facts_in_training_only(small):
    vocabulary, rows = build_vocabulary(small.train), torch.arange(4)
    network = Reader(vocabulary, cl.Settings(embedding=8, hidden=8))
    assert encode(network, small.train, vocabulary, training=True).batch(rows).facts.numel() > 0
    batch = encode(network, small.test, vocabulary).batch(rows)
    assert batch.facts.numel() == batch.gender.numel() == 0


def test_the_two_directions_of_a_fact_agree(small):
    vocabulary = build_vocabulary(small.train)
    network = Reader(vocabulary, cl.Settings(embedding=8, hidden=8)).eval()
    facts, _ = network.read(encode(network, small.test, vocabulary).batch(torch.arange(20)))
    assert facts.max() > 0.01 and facts.diagonal(dim1=1, dim2=2).max() == 0
    torch.testing.assert_close(facts, facts.transpose(1, 2)[..., INVERSES])


@pytest.mark.slow
def test_it_reads_long_stories_from_text_alone():
    data = cl.generate(test_k=[10], train_rows=1200, test_rows=40, templates="plain")
    run = cl.train("reader", data, preset="class", epochs=4)
    assert run.overall > 0.9 and run.record["supervision"] == "answers + facts"
    bare = [cl.Puzzle("", puzzle.story, puzzle.query) for puzzle in data.test]
    assert run.predict(bare) == list(run.predictions.prediction)
    explanation = run.explain(bare[0])
    assert set(map(undirected, explanation.facts)) == set(map(undirected, data.test[0].facts))
    assert explanation.proof[-1].result.relation == explanation.prediction == data.test[0].answer
    assert list(run.blame(data.test) == "right") == list(run.predictions.correct)
