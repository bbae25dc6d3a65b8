"""A model's code gets only the side of a puzzle that it declares."""

from dataclasses import fields

import pytest
import torch
from torch import nn

import clutrr_lib as cl
from clutrr_lib.models.contract import Explanation

SMOKE = {"preset": "smoke", "progress": False}
SIDES = {"text": {"story"}, "graph": {"noise", "genders"}}


def spy(**declarations):
    """A model that keeps whatever puzzles it is given."""

    class Spy(cl.Model):
        seen = []
        explains = True

        def __init__(self, vocabulary, settings):
            super().__init__()
            self.scores = nn.Parameter(torch.zeros(22))

        def prepare(self, puzzles):
            self.seen.extend(puzzles)
            known = [
                cl.WORDS.index(p.answer or (p.proof[-1].result.relation if p.proof else "son"))
                for p in puzzles
            ]
            return {"cheat": 99 * torch.eye(22)[known]}

        def forward(self, batch):
            return self.scores + batch.extra["cheat"]

        def explain(self, puzzles, vocabulary):
            self.seen.extend(puzzles)
            return [Explanation("son", 1.0, {}, ()) for _ in puzzles]

    return type("Spy", (Spy,), declarations)


def filled(puzzles):
    names = [field.name for field in fields(cl.Puzzle) if field.compare]
    return {name for puzzle in puzzles for name in names if getattr(puzzle, name)} - {"id", "query"}


@pytest.mark.parametrize("inputs", SIDES)
def test_every_way_in_shows_one_side_only(small, inputs):
    model = spy(inputs=inputs)
    run = cl.train(model, small, **SMOKE)
    run.explain(small.test[0]), run.blame(small.test), run.attention(small.test[0])
    cl.as_loader(small.test, run.network, run.vocabulary, training=True)
    assert not cl.check_model(model).passed["overfits a small batch"]
    assert filled(model.seen) == SIDES[inputs] and set(run.predict(small.test)) == {"son"}


def test_a_graph_model_gets_every_fact_but_not_the_chain():
    data = cl.generate([3], [8], noise="all", train_rows=5, test_rows=5)
    model = spy(inputs="graph")
    cl.train(model, data, **SMOKE)
    for seen, puzzle in zip(model.seen[-5:], data.test, strict=True):
        assert seen.facts == tuple(sorted(puzzle.facts)) != puzzle.facts


@pytest.mark.parametrize(
    ("given", "more", "said"),
    [
        ("answers", {"answer"}, "answers"),
        ("proofs", {"proof"}, "answers + proofs"),
        ("facts", {"noise", "genders"}, "answers + facts"),
    ],
)
def test_what_is_declared_is_there_for_training_rows_alone_and_tables_say_so(small, given, more, said):
    model = spy(inputs="text", **{f"trains_on_{given}": True})
    run = cl.train(model, small, **SMOKE)
    trained_on, others = model.seen[:64], model.seen[64:]
    assert filled(trained_on) == {"story"} | more and filled(others) == {"story"}
    assert run.record["validation_accuracy"] < 0.5 and run.overall < 0.5
    assert set(cl.compare(run).supervision) == {said}
    label = cl.plot_generalization(run).axes[0].lines[0].get_label()
    assert given == "answers" or given in label


@pytest.mark.parametrize("change", [{"inputs": "graph"}, {"trains_on_proofs": True}])
def test_an_instance_cannot_declare_more_than_its_class(small, change):
    class Sly(spy(inputs="text")):
        def __init__(self, vocabulary, settings):
            super().__init__(vocabulary, settings)
            vars(self).update(change)

    with pytest.raises(cl.ClutrrError, match=next(iter(change))):
        cl.train(Sly, small, **SMOKE)


def test_what_a_base_or_a_teacher_was_taught_is_said_too(small):
    taught = spy(inputs="text", trains_on_proofs=True)
    top = cl.train(spy(inputs="text", builds_on=taught, start_from=lambda *_: None), small, **SMOKE)
    student = cl.train("lstm-mean", small, teacher=top, mi_weight=0, **SMOKE)
    assert list(cl.compare(top, student).supervision.unique()) == [
        "answers + proofs",
        "answers + text teacher + proofs",
    ]
