"""Check that a model keeps the batch contract, before hours are spent training it."""

from collections.abc import Callable
from typing import Any

import pandas as pd
import torch
from torch import nn

from clutrr_lib.data.generate import generate
from clutrr_lib.experiments.distill import Objective
from clutrr_lib.experiments.loop import Trainer
from clutrr_lib.experiments.runs import Run
from clutrr_lib.experiments.train import answers_of, build, train
from clutrr_lib.kinship.relations import WORDS
from clutrr_lib.models.batch import Output, forward
from clutrr_lib.models.encoding import Encoded, build_vocabulary, encode
from clutrr_lib.models.registry import name_of
from clutrr_lib.models.settings import settings_for

STEPS = 300  # allowed for learning one small batch by heart
TOLERANCE = 1e-3


def check_model(model: str | type, **changes: Any) -> pd.DataFrame:
    """A row for each check, with the columns `passed` and `detail`. `changes` are fields of `Settings`."""
    name = name_of(model)
    settings = settings_for(
        name, "class", **{"device": "cpu", "precision": "float32", "dropout": 0.0} | changes
    )
    data = generate(train_k=[2], test_k=[2, 6], train_rows=12, test_rows=4, seed=0)
    vocabulary, answers = build_vocabulary(data.train + data.test), answers_of(data.train)
    with torch.random.fork_rng():
        torch.manual_seed(0)
        network = build(model, vocabulary, settings, _trained)
        training, mixed = (
            encode(network, data.train, vocabulary, True),
            encode(network, data.test, vocabulary),
        )
        trainer = Trainer(network, Objective(settings, answers, None, Output(answers)), settings)
        checks: dict[str, Callable[[], str | None]] = {
            "shapes": lambda: _shapes(network, mixed),
            "gradients flow": lambda: _gradients(trainer, training),
            "overfits a small batch": lambda: _overfits(trainer, training, answers),
            "ignores padding": lambda: _same(
                network, mixed, [0, int(mixed.sizes.argmax())], "Mask the padding."
            ),
            "ignores the rest of the batch": lambda: _batch_mates(network, mixed),
        }
        problems = {check: _attempt(run) for check, run in checks.items()}
    rows = {check: (not problem, problem or "") for check, problem in problems.items()}
    return pd.DataFrame.from_dict(rows, orient="index", columns=["passed", "detail"])


def _trained(base: str) -> Run:
    """The model that another builds on. A dozen rows would leave the reader's rules too faint to use."""
    return train(base, generate(train_k=[2], test_k=[], train_rows=4000), progress=False)


def _attempt(check: Callable[[], str | None]) -> str | None:
    try:
        return check()
    except Exception as error:  # the user's code may raise anything
        return f"The model raised {type(error).__name__}: {error}"


def _shapes(network: nn.Module, encoded: Encoded) -> str | None:
    batch, size = encoded.batch(torch.arange(len(encoded))), len(encoded)
    logits, vector, attention, loss = forward(network.eval(), batch)
    if logits.shape != (size, len(WORDS)):
        return f"For {size} puzzles the logits must be [{size}, {len(WORDS)}], not {list(logits.shape)}."
    if not logits.isfinite().all():
        return "Some logits are NaN or infinite."
    if vector is not None and (vector.ndim != 2 or len(vector) != size):
        return f"The vector must be [{size}, width], not {list(vector.shape)}."
    if attention is not None and attention.shape != batch.tokens.shape:
        return (
            f"The attention must be {list(batch.tokens.shape)}, like the tokens, not {list(attention.shape)}."
        )
    return "The model's own loss must be one number." if loss is not None and loss.ndim else None


def _gradients(trainer: Trainer, encoded: Encoded) -> str | None:
    trainer.network.train()
    for _ in range(2):  # a weight that starts at zero blocks the first step's gradient
        trainer.step(encoded, torch.arange(len(encoded)))
    named = trainer.network.named_parameters()
    dead = [name for name, p in named if p.requires_grad and (p.grad is None or not p.grad.any())]
    return f"No gradient reaches {', '.join(dead)}. Is it unused, or detached?" if dead else None


def _overfits(trainer: Trainer, encoded: Encoded, answers: torch.Tensor) -> str | None:
    rows, right = torch.arange(len(encoded)), 0
    for _ in range(STEPS // 10):
        trainer.network.train()
        for _ in range(10):
            trainer.step(encoded, rows)
        right = int((forward(trainer.network.eval(), encoded.batch(rows)).logits.argmax(-1) == answers).sum())
        if right == len(rows):
            return None
    return f"After {STEPS} steps on {len(rows)} puzzles, only {right} were right. Does it read its input?"


@torch.no_grad()
def _same(network: nn.Module, encoded: Encoded, rows: list[int], advice: str) -> str | None:
    """Is the first row's prediction the same alone and among these rows?"""
    alone, among = (
        forward(network.eval(), encoded.batch(torch.tensor(r))).logits[0] for r in (rows[:1], rows)
    )
    gap = float((alone.log_softmax(-1) - among.log_softmax(-1)).abs().max())
    return None if gap < TOLERANCE else f"A puzzle's log-probabilities moved by {gap:.3f}. {advice}"


def _batch_mates(network: nn.Module, encoded: Encoded) -> str | None:
    longest_first = (
        (encoded.sizes + 1000 * encoded.columns["entity"].lengths).argsort(descending=True).tolist()
    )
    rows = [
        row for row in longest_first if encoded.sizes[row] <= encoded.sizes[longest_first[0]]
    ]  # no new padding
    return _same(
        network, encoded, rows, "Is something summed, normalised or drawn at random across the batch?"
    )
