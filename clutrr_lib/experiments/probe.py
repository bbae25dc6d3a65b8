"""Run a new network on a few puzzles, to see what it computes and which settings it reads.

This notices what a walk through the code cannot: a file that the model reads, an environment variable,
or a change inside an installed package.
"""

from dataclasses import asdict, replace
from typing import Any, NamedTuple

import torch

from clutrr_lib.data.puzzle import Dataset, Puzzle
from clutrr_lib.experiments.identity import tensor_digest
from clutrr_lib.experiments.loop import parameter_groups
from clutrr_lib.models.batch import forward
from clutrr_lib.models.configure import build
from clutrr_lib.models.encoding import build_vocabulary, encode
from clutrr_lib.models.hardware import one_thread, seeded
from clutrr_lib.models.settings import TYPES, Settings
from clutrr_lib.storage import digest

TRAINING_ROWS, TEST_ROWS = 16, 32


class Probe(NamedTuple):
    behaviour: str  # a digest of the first weights, the outputs and the gradients
    settings_read: set[str]


def probe(cls: Any, data: Dataset, settings: Settings, own: dict[str, Any]) -> Probe:
    """The same model, data and settings give the same result on the same kind of CPU."""
    read: set[str] = set()

    class Watched(Settings):
        def __getattribute__(self, name: str) -> Any:
            read.update(TYPES if name == "__dict__" else [name])
            return super().__getattribute__(name)

    watched = Watched(**asdict(replace(settings, device="cpu")))
    read.clear()  # checking the values has read them all
    try:
        with seeded(0), one_thread(), torch.enable_grad():
            return Probe(_behaviour(cls, data, watched, own), read)
    except Exception:  # training will meet this error too, and report it where it belongs
        return Probe("", set(TYPES))


def _behaviour(cls: Any, data: Dataset, settings: Settings, own: dict[str, Any]) -> str:
    vocabulary = build_vocabulary(data.train if cls.inputs == "text" else [])
    network = build(cls, vocabulary, settings, own)
    found = [*network.parameters(), *network.buffers()]
    weights = [weight for weight in network.parameters() if weight.requires_grad]

    for training, rows in [
        (True, _spread(data.train, TRAINING_ROWS)),
        (False, _spread(data.test, TEST_ROWS)),
    ]:
        if not rows:
            continue
        batch = encode(network, rows, vocabulary, training).batch(torch.arange(len(rows)))
        outputs = [part for part in forward(network.train(training), batch) if part is not None]
        found += outputs
        total = sum((part * torch.rand(part.shape)).sum() for part in outputs)
        if training and torch.is_tensor(total) and total.requires_grad:
            found += torch.autograd.grad(total, weights, allow_unused=True, materialize_grads=True)
    rates = [float(group["lr"]) for group in parameter_groups(network, 0.0)]
    return digest([tensor_digest(tensor) for tensor in found], rates)


def _spread(puzzles: list[Puzzle], count: int) -> list[Puzzle]:
    """Puzzles evenly spaced from the longest story to the shortest."""
    by_length = sorted(puzzles, key=lambda puzzle: -len(puzzle.story))
    return by_length[:: max(1, len(by_length) // count)][:count]
