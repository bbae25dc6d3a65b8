"""Training speed of each model beside a plain implementation, in the same run.

    python benchmarks/training.py [DATA] [--models NAME ...] [--threads 1 2] [--device cuda]

The plain one has the same weights and sizes, but a packed float32 LSTM, random batches and
unfused Adam; its MAC multiplies every token by the read matrices at every step, and its graph
models batch PyTorch Geometric's way, one Data object a puzzle.
"""

import argparse
import os
import resource
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import replace
from itertools import cycle
from typing import Any
from unittest.mock import patch

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence
from torch_geometric.data import Batch, Data

import clutrr_lib as cl
from clutrr_lib.experiments.distill import Objective
from clutrr_lib.experiments.grids import OURS
from clutrr_lib.experiments.loop import Trainer, training_batches
from clutrr_lib.experiments.train import hold_out
from clutrr_lib.models import bert, gnn, layers, mac
from clutrr_lib.models.configure import build, configure
from clutrr_lib.models.contract import is_trained
from clutrr_lib.models.encoding import answers_of, build_vocabulary, encode
from clutrr_lib.models.pretrained import SMALL_BERT
from clutrr_lib.models.registry import MODELS

ROWS = 4000  # one pool of bucketed batches


class PackedLSTM(nn.Module):
    def __init__(self, width: int, settings: cl.Settings) -> None:
        super().__init__()
        self.lstm = nn.LSTM(width, settings.hidden, settings.layers, bidirectional=True, batch_first=True)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        packed = pack_padded_sequence(x, mask.sum(1).cpu(), batch_first=True, enforce_sorted=False)
        return pad_packed_sequence(self.lstm(packed)[0], batch_first=True)[0]


class PlainCell(mac.MACCell):
    def read(self, control: Tensor, memory: Tensor, knowledge: Tensor, mask: Tensor) -> Tensor:
        mixed = self.read_linked(self.recall(self.dropout(memory))[:, None] * knowledge) + self.read_direct(
            knowledge
        )
        return layers.masked_softmax((control[:, None] * mixed).sum(-1), mask)


def plain_graph(batch: cl.Batch, inverse_edges: bool) -> Data:
    graphs = []
    for facts, query, people in zip(batch.facts, batch.query, batch.people, strict=True):
        a, word, b = facts[facts[:, 0] >= 0].T
        size = int(people.sum())
        graphs.append(Data(edge_index=torch.stack([a, b]), edge_type=word, query_index=query, num_nodes=size))
    graph = Batch.from_data_list(graphs)
    graph.query_index = graph.query_index.view(-1, 2)
    return graph


def stepper(
    model: str, data: cl.Dataset, rows: list[cl.Puzzle], plain: bool, device: str
) -> Callable[[], int]:
    """A function that takes one training step and returns the number of examples in it."""
    settings, own = configure(
        model, "paper", {"device": device, "encoder": SMALL_BERT if "bert" in model else ""}
    )
    own |= {"nonlinear_read": False} if model == "mac" else {}  # the cell that has a fast path
    settings = replace(settings, precision="float32", bucket=False) if plain else settings
    vocabulary = build_vocabulary(rows)
    lstm, cell = (PackedLSTM, PlainCell) if plain else (layers.BiLSTM, mac.MACCell)
    with (
        patch.object(layers, "BiLSTM", lstm),
        patch.object(bert, "BiLSTM", lstm),
        patch.object(mac, "MACCell", cell),
    ):
        network = build(model, vocabulary, settings, own)
    if network.builds_on:
        network.start_from(cl.train(network.builds_on, data, resume=True, progress=False).network)
    encoded, answers = encode(network, rows, vocabulary, training=True), answers_of(rows)
    trainer = Trainer(network, Objective(settings, answers, None, cl.Output(answers)), settings)
    for group in trainer.optimizer.param_groups:
        group["fused"] = not plain
    bucket = settings.bucket and network.inputs == "text"
    batches: Iterator[Tensor] = cycle(training_batches(encoded.sizes, settings.batch_size, bucket))

    def step() -> int:
        with patch.object(gnn, "to_graph", plain_graph) if plain else nullcontext():
            float(trainer.step(encoded, batch := next(batches)))  # float() waits for a GPU
        return len(batch)

    return step


def rate(step: Callable[[], int], steps: int, clock: Callable[[], float]) -> float:
    step()
    start = clock()
    return sum(step() for _ in range(steps)) / (clock() - start)


def seconds_to_first_step(source: str) -> float:
    """CPU seconds from opening the data to the first update of lstm-attn, with an empty cache."""
    start = time.process_time()
    with patch.object(Trainer, "step", side_effect=InterruptedError):
        try:
            cl.train("lstm-attn", cl.load(source), progress=False)
        except InterruptedError:
            return time.process_time() - start
    raise RuntimeError("Training never took a step.")


def main(args: Any) -> None:
    torch.set_num_threads(1)
    torch.optim.AdamW([nn.Parameter(torch.ones(1))])  # finishes importing torch
    print(f"From {args.data} to the first step: {seconds_to_first_step(args.data):.1f} CPU seconds")
    data = cl.load(args.data)
    rows = hold_out(data, 0.2)[0][:ROWS]
    print("Examples a second: CPU seconds on one thread, wall seconds on more or on a GPU")
    print(f"{'model':<14}{'threads':>8}{'plain':>8}{'ours':>8}{'ratio':>7}")
    for model in args.models:
        ours = stepper(model, data, rows, False, args.device)
        plain = None if model in OURS else stepper(model, data, rows, True, args.device)
        for threads in args.threads:
            torch.set_num_threads(threads)
            clock = time.process_time if threads == 1 and args.device == "cpu" else time.perf_counter
            fast = rate(ours, 40, clock)
            slow = rate(plain, 40 if model in ("gat", "gin") else 8, clock) if plain else float("nan")
            print(f"{model:<14}{threads:>8}{slow:>8.0f}{fast:>8.0f}{fast / slow:>7.1f}", flush=True)
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", nargs="?", default="089907f8")
    parser.add_argument("--models", nargs="+", default=[*filter(is_trained, MODELS)])
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--device", default="cpu")
    with tempfile.TemporaryDirectory() as cache, patch.dict(os.environ, CLUTRR_CACHE=cache):
        main(parser.parse_args())
