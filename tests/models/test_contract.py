"""A model declares itself: what it inherits, and its own settings."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

import clutrr_lib as cl
from clutrr_lib.models.configure import configure, settings_for
from clutrr_lib.models.gnn import GAT
from clutrr_lib.models.reader import Reader
from clutrr_lib.models.rule_learner import RuleLearner
from clutrr_lib.models.settings import PRESETS

SMOKE = {"preset": "smoke", "progress": False}


class Bag(nn.Module):
    inputs = "text"

    def __init__(self, vocabulary, settings, widths=(4, 4), scale=1.0, name="a", act=torch.tanh):
        super().__init__()
        self.given = widths, scale, name
        self.transformer = nn.EmbeddingBag(len(vocabulary), widths[0])
        self.dropout = nn.Dropout(0.1)
        self.classify = nn.Linear(widths[0], 22)

    def forward(self, batch):
        return self.classify(self.transformer(batch.tokens))


def first_step(model, data, part, **changes):
    """How far the first update moves some weights. With Adam, that is their learning rate."""
    runs = [cl.train(model, data, learning_rate=rate, **SMOKE, **changes) for rate in (0.01, 1e-12)]
    moved, unmoved = (run.network.get_parameter(part) for run in runs)
    return (moved - unmoved).abs().max().item()


def test_a_layers_name_does_not_decide_its_learning_rate(small):
    assert first_step(Bag, small, "transformer.weight") == pytest.approx(0.01, rel=0.01)


def test_a_model_can_give_some_weights_their_own_rate(small):
    class Frozen(Bag):
        def parameter_groups(self):
            return [{"params": self.classify.parameters(), "lr": 0.0}]

    assert first_step(Frozen, small, "classify.weight") == 0 < first_step(Frozen, small, "transformer.weight")


@pytest.mark.parametrize(
    ("parent", "name"), [(Reader, "reader"), (GAT, "gat"), (RuleLearner, "rule-learner")]
)
def test_a_subclass_is_trained_and_explained_as_its_parent(small, parent, name):
    mine = type("Mine", (parent,), {})
    assert all(settings_for(mine, preset) == settings_for(name, preset) for preset in PRESETS)
    child, original = (
        cl.train(model, small, preset="class", epochs=1, progress=False) for model in (mine, name)
    )
    assert child.label == "Mine" and child.record["supervision"] == original.record["supervision"]
    assert child.predictions.equals(original.predictions) and child.explains == (parent is not GAT)
    if child.explains:
        assert child.rules().equals(original.rules())
        assert child.explain(small.test[0]) == original.explain(small.test[0])
        assert "Facts it believes" in cl.workbench(small, child).left.value


def test_presets_add_to_the_parents():
    class Deep(GAT):
        presets = {"paper": {"depth": 9}}

    class Misspelt(GAT):
        presets = {"papers": {"depth": 9}}

    assert settings_for(Deep) == replace(settings_for("gat"), depth=9)
    with pytest.raises(cl.ClutrrError, match="Did you mean 'paper'"):
        settings_for(Misspelt)


def test_own_settings_are_passed_recorded_labelled_and_reopened(small):
    run = cl.train(Bag, small, widths=(6, 2), scale=np.int64(2), name="a", **SMOKE)
    assert run.label == "Bag (widths=[6, 2], scale=2.0)"
    assert run.own_settings == {"widths": [6, 2], "scale": 2.0, "name": "a"}
    assert cl.load_run(run.folder, Bag).network.given == ((6, 2), 2.0, "a")
    assert cl.train(Bag, small, scale=1, **SMOKE).folder == cl.train(Bag, small, **SMOKE).folder != run.folder


def test_own_settings_pass_through_kwargs_and_may_share_one_of_our_names():
    class Child(Bag):
        def __init__(self, vocabulary, settings, hidden=7, layers=(1, 2), **more):
            super().__init__(vocabulary, settings, **more)

    settings, own = configure(Child, "paper", {"scale": 3, "hidden": 9, "layers": [3]})
    assert (own["scale"], own["hidden"], own["layers"], settings.hidden) == (3, 9, [3], 9)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"scal": 2}, "Did you mean 'scale'"),
        ({"scale": "2"}, "must be a number"),
        ({"scale": True}, "must be a number"),
        ({"scale": float("nan")}, "finite"),
        ({"act": torch.relu}, "Pass a name"),
    ],
)
def test_bad_own_settings_are_refused(small, change, message):
    with pytest.raises(cl.ClutrrError, match=message):
        cl.train(Bag, small, **change, **SMOKE)


def test_a_further_argument_needs_a_default(small):
    class Needy(Bag):
        def __init__(self, vocabulary, settings, heads): ...

    with pytest.raises(cl.ClutrrError, match="default for each further argument.*heads"):
        cl.train(Needy, small)


@pytest.mark.parametrize("change", [{"readers": 0}, {"doubt": 1}, {"word_dropout": -0.1}, {"sparsity": -1}])
def test_the_readers_check_their_own_settings(small, change):
    with pytest.raises(cl.ClutrrError, match=f"{next(iter(change))} must be"):
        cl.train("latent-reader", small, **change, **SMOKE)


def test_a_users_class_is_not_taken_for_ours_by_its_name(small):
    run = cl.train(type("majority", (Bag,), {}), small, **SMOKE)
    assert len(run.history) == 1 and not cl.load_run(run.folder).can_predict
    assert cl.compare(run, cl.train("majority", small, preset="smoke")).model.nunique() == 2
