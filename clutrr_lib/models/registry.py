"""The models by name. Each is imported when first used."""

from importlib import import_module
from typing import Any

from clutrr_lib.errors import ClutrrError, check_choice

UNTRAINED = {"majority": "none", "counting": "graph", "solver": "graph"}  # and what each reads
TRAINED = {
    "lstm-mean": "lstm.LSTMMean",
    "lstm-attn": "lstm.LSTMAttention",
    "rn": "relation_net.RelationNet",
    "mac": "mac.MAC",
    "bert": "bert.Bert",
    "bert-lstm": "bert.BertLSTM",
    "gat": "gnn.GAT",
    "gin": "gnn.GIN",
    "rule-learner": "rule_learner.RuleLearner",
    "reader": "reader.Reader",
}
MODELS = (*UNTRAINED, *TRAINED)


def name_of(model: str | type) -> str:
    """The name of one of our models, given by name or class, or else the name of the user's class."""
    if isinstance(model, str):
        check_choice("model", model, MODELS)
        return model
    if not isinstance(model, type) or not hasattr(model, "state_dict"):
        raise ClutrrError(
            "A model is a name, or a torch.nn.Module class (the class itself, not an instance)."
        )
    check_choice("value of `inputs`", getattr(model, "inputs", None), ("text", "graph"))
    path = f"{model.__module__}.{model.__name__}"
    return next(
        (name for name, place in TRAINED.items() if path == f"clutrr_lib.models.{place}"), model.__name__
    )


def class_of(model: str | type) -> Any:
    if not isinstance(model, str):
        return model
    check_choice("trainable model", model, TRAINED)
    module, name = TRAINED[model].split(".")
    return getattr(import_module(f"clutrr_lib.models.{module}"), name)
