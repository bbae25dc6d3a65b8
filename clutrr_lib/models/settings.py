"""Everything that can be set about a model and its training, and the three presets."""

import math
from dataclasses import dataclass, fields, replace
from numbers import Integral, Real
from typing import Any

from clutrr_lib.errors import ClutrrError, check_choice

SMALL_BERT = "google/bert_uncased_L-2_H-128_A-2"  # 18 MB


@dataclass(frozen=True)
class Settings:
    """The defaults are the papers'."""

    # Training
    epochs: int = 50
    patience: int = 5  # stop when this many epochs in a row have raised validation accuracy...
    min_gain: float = 0.005  # ...by no more than this in all
    restarts: int = 1  # train this many times and keep the best on validation
    batch_size: int = 100
    learning_rate: float = 0.001
    schedule: str = "constant"  # or "cosine": decay to zero over `epochs`
    weight_decay: float = 0.0
    clip: float = 5.0  # largest gradient norm
    validation_share: float = 0.2  # of the training rows, when the data has no validation split
    bucket: bool = True  # batch stories of like length
    precision: str = "auto"  # mixed precision where the hardware is fast at it
    device: str = "auto"  # CUDA when present

    # The model
    embedding: int = 100  # width of word, entity and node vectors
    hidden: int = 100  # LSTM units each way
    layers: int = 2  # LSTM layers
    mlp: int = 200  # hidden units of the classifier
    depth: int = 3  # rounds of message passing, or MAC steps
    dropout: float = 0.0
    entities: str = "fixed"  # how people get their vectors: see layers.Entities
    inverse_edges: bool = False  # GAT and GIN: also pass messages against the facts' direction
    encoder: str = ""  # a transformers model, by name or folder
    finetune: bool = False  # train the encoder too
    encoder_learning_rate: float = 0.00005
    sparsity: float = 0.002  # rule learner: the cost of believing in a rule
    readers: int = 1  # reader: how many fact scorers vote
    word_dropout: float = 0.1  # reader: the share of common words hidden in training
    doubt: float = 0.05  # reader: the chance that a sentence tells its fact backwards

    # The objective. Without a teacher, only the first applies.
    ce_weight: float = 1.0
    kd_weight: float = 0.0
    mi_weight: float = 0.0
    temperature: float = 3.5
    kl: str = "graph-text"  # KL(graph || text), or "text-graph" as Dong et al. print it

    def __post_init__(self) -> None:
        for field in fields(self):
            object.__setattr__(self, field.name, _checked(field.name, getattr(self, field.name), field.type))


CHOICES = {
    "schedule": ("constant", "cosine"),
    "precision": ("auto", "float32", "bfloat16"),
    "device": ("auto", "cpu", "cuda"),
    "entities": ("fixed", "random", "learned", "shared"),
    "kl": ("graph-text", "text-graph"),
}
SHARES = ("min_gain", "validation_share", "dropout", "word_dropout", "doubt")
POSITIVE = ("learning_rate", "encoder_learning_rate", "clip", "temperature", "validation_share")


def _checked(name: str, value: Any, kind: Any) -> Any:
    """The value as a plain Python one, if it suits the setting."""
    if name in CHOICES:
        check_choice(name, value, CHOICES[name])
    if kind is str:
        return str(value or "")
    if kind is bool:
        fits, wanted = isinstance(value, bool), "True or False"
    elif kind is int:
        fits, wanted = isinstance(value, Integral) and int(value) >= 1, "a whole number, 1 or more"
    else:
        limit = 1 if name in SHARES else math.inf
        fits = isinstance(value, Real) and 0 <= float(value) < limit and (value != 0 or name not in POSITIVE)
        wanted = f"a number {'above' if name in POSITIVE else 'from'} 0{' and below 1' * (name in SHARES)}"
    if not fits or (kind is not bool and isinstance(value, bool)):
        raise ClutrrError(f"The setting {name} must be {wanted}, not {value!r}.")
    return kind(value)


DISTILLATION = {"ce_weight": 0.1, "kd_weight": 0.6, "mi_weight": 0.3}  # the defaults under a teacher

_RULES = {"epochs": 3, "learning_rate": 0.2, "precision": "float32"}
_READER = {"epochs": 6, "learning_rate": 0.006, "schedule": "cosine", "batch_size": 64, "ce_weight": 0}
_GRAPH = {"precision": "float32", "entities": "random"}

# preset: what it changes for every model ("*"), then for single models
PRESETS: dict[str, dict[str, dict[str, Any]]] = {
    "paper": {
        "*": {},
        "mac": {"depth": 6, "dropout": 0.2},
        "bert": {"encoder": "google-bert/bert-base-uncased"},
        "bert-lstm": {"encoder": "google-bert/bert-base-uncased"},
        "gat": _GRAPH,
        "gin": _GRAPH | {"depth": 2},
        "rule-learner": _RULES,
        "reader": _READER
        | {"epochs": 12, "patience": 12, "embedding": 64, "hidden": 64, "readers": 3, "encoder": SMALL_BERT}
        | {"dropout": 0.2, "word_dropout": 0.25},
    },
    "class": {
        "*": {"epochs": 12, "learning_rate": 0.005, "batch_size": 64, "embedding": 48, "hidden": 48}
        | {"layers": 1, "mlp": 96},
        "bert": {"encoder": SMALL_BERT},
        "bert-lstm": {"encoder": SMALL_BERT},
        "gat": _GRAPH,
        "gin": _GRAPH | {"depth": 2},
        "rule-learner": _RULES,
        "reader": _READER | {"learning_rate": 0.01, "dropout": 0.1},
    },
    "smoke": {
        "*": {"epochs": 1, "embedding": 8, "hidden": 8, "layers": 1, "mlp": 16, "depth": 2},
        "bert": {"encoder": SMALL_BERT},
        "bert-lstm": {"encoder": SMALL_BERT},
        "rule-learner": _RULES | {"epochs": 1},
    },
}


def settings_for(model: str, preset: str = "paper", **changes: Any) -> Settings:
    """A model's settings in a preset, with the caller's changes."""
    check_choice("preset", preset, PRESETS)
    for name in changes:
        check_choice("setting", name, (field.name for field in fields(Settings)))
    return replace(Settings(), **PRESETS[preset]["*"] | PRESETS[preset].get(model, {}) | changes)


def parse_setting(text: str) -> tuple[str, Any]:
    """Read NAME=VALUE, as typed on the command line."""
    name, _, value = text.partition("=")
    kinds: dict[str, Any] = {field.name: field.type for field in fields(Settings)}
    check_choice("setting", name, kinds)
    try:
        return name, {"true": True, "false": False}[value.lower()] if kinds[name] is bool else kinds[name](
            value
        )
    except (KeyError, ValueError):
        return name, _checked(name, value, kinds[name])  # raises, saying what is wanted
