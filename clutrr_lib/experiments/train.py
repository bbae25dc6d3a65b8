"""Train any model on any data set, score it, and save the run."""

import random
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict
from numbers import Integral
from pathlib import Path
from typing import Any

import torch

from clutrr_lib.data import shortcuts
from clutrr_lib.data.puzzle import TASKS, Dataset, Puzzle
from clutrr_lib.data.scoring import mark
from clutrr_lib.errors import ClutrrError
from clutrr_lib.experiments.checkpoints import read_json, write_json, write_tensors
from clutrr_lib.experiments.distill import Objective
from clutrr_lib.experiments.keys import code_key, digest
from clutrr_lib.experiments.loop import Trainer, best_epoch, fit
from clutrr_lib.experiments.results import count_scores
from clutrr_lib.experiments.runs import ADVICE, Run, load_run
from clutrr_lib.models.batch import forward
from clutrr_lib.models.encoding import WORD_NUMBER, build_vocabulary, encode
from clutrr_lib.models.hardware import device_name, mixed_precision
from clutrr_lib.models.pretrained import version_of
from clutrr_lib.models.registry import UNTRAINED, class_of, name_of
from clutrr_lib.models.settings import DISTILLATION, Settings, settings_for
from clutrr_lib.storage import cache_folder


def train(
    model: str | type,
    data: Dataset,
    *,
    preset: str = "paper",
    seed: int = 0,
    teacher: Run | None = None,
    out: str | Path | None = None,
    progress: bool = True,
    **changes: Any,
) -> Run:
    """Train a model, given by name or as a class, and score it on the data's test splits.

    `changes` are fields of `Settings`. With a `teacher`, a finished graph run, the model is distilled.
    The run is saved in `out`, or else in the cache. The same call again resumes it, or loads it if finished.
    """
    name = name_of(model)
    settings = settings_for(name, preset, **(DISTILLATION if teacher else {}) | changes)
    inputs = UNTRAINED.get(name) or class_of(model).inputs
    _check(data, seed, teacher, inputs, settings, name)
    record: dict[str, Any] = {
        "model": name,
        "label": label_of(name, settings),
        "inputs": inputs,
        "supervision": _supervision(model, settings),
        "preset": preset,
        "seed": int(seed),
        "settings": asdict(settings),
        "teacher": teacher and {key: teacher.record[key] for key in ("model", "key")},
        "data": data.name,
        "fingerprint": data.fingerprint,
        "train_k": sorted({puzzle.k for puzzle in data.train if puzzle.k}),
        "train_noise": "+".join(task for task in TASKS if any(puzzle.task == task for puzzle in data.train)),
    }
    record["key"] = digest(record, code_key(model), version_of(settings.encoder))
    folder = Path(out or cache_folder("runs") / f"{name}-{record['key']}").expanduser().resolve()
    _claim(folder, record["key"])
    if (folder / "run.json").exists():
        return load_run(folder, None if isinstance(model, str) else model)

    start, record["history"] = time.process_time(), []
    if name in UNTRAINED:
        saved = {"tally": shortcuts.tally(data.train) if name != "solver" else {}}
    else:
        with torch.random.fork_rng():  # leave the caller's random numbers alone
            saved, record["history"] = _fit(model, data, settings, record, teacher, folder, progress)
    write_tensors(folder / "weights.pt", saved)

    run = Run(folder, record, model)
    marked = mark(data, run.predict(data.test))
    write_json(folder / "predictions.json", marked.astype(object).where(marked.notna(), None).to_dict("list"))
    record |= {
        "scores": count_scores(marked, shortcuts.majority(data.train) if data.train else None),
        "validation_accuracy": best_epoch(record["history"])["validation_accuracy"]
        if record["history"]
        else None,
        "train_examples": sum(row["examples"] for row in record["history"]),
        "train_seconds": sum(row["seconds"] for row in record["history"]),
        "cpu_seconds": time.process_time() - start,  # of this call, everything included
        "device": "cpu" if name in UNTRAINED else device_name(settings.device),
    }
    write_json(folder / "run.json", record)
    for path in [*folder.glob("checkpoint-*.pt"), folder / "started.json"]:
        path.unlink(missing_ok=True)
    return run


def label_of(name: str, settings: Settings) -> str:
    """The model and its objective, in the words of the distillation paper's tables."""
    kd, mi = settings.kd_weight > 0, settings.mi_weight > 0
    return name + "+KD" * kd + "+CL" * mi + " (no labels)" * ((kd or mi) and not settings.ce_weight)


def hold_out(data: Dataset, share: float) -> tuple[list[Puzzle], list[Puzzle]]:
    """Training and validation rows: the same for every model and seed, and of the training lengths only."""
    rows, lengths = data.train, {puzzle.k for puzzle in data.train}
    if validation := [puzzle for puzzle in data.validation if puzzle.k in lengths]:
        return rows, validation
    if len(rows) < 2:
        raise ClutrrError("Training needs at least two rows: one to learn from and one to validate on.")
    random.Random(0).shuffle(rows)
    size = min(len(rows) - 1, max(1, round(share * len(rows))))
    return rows[size:], rows[:size]


def answers_of(puzzles: Sequence[Puzzle]) -> torch.Tensor:
    if unlabelled := next((puzzle for puzzle in puzzles if not puzzle.answer), None):
        raise ClutrrError(f"Puzzle {unlabelled.id} has no answer to learn from.")
    return torch.tensor([WORD_NUMBER[str(puzzle.answer)] for puzzle in puzzles])


def build(model: str | type, vocabulary: list[str], settings: Settings, trained: Callable[[str], Run]) -> Any:
    """A new network. One that builds on another model gets that model's run from `trained`."""
    network = class_of(model)(vocabulary, settings)
    if base := getattr(network, "builds_on", None):
        network.reasoner.load_state_dict(trained(base).network.state_dict())
    return network


def _fit(
    model: str | type,
    data: Dataset,
    settings: Settings,
    record: dict[str, Any],
    teacher: Run | None,
    folder: Path,
    progress: bool,
) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """Run the loop once for each restart. Returns what to save of the best, and the history of all."""
    rows, held_out = hold_out(data, settings.validation_share)
    answers, held_out_answers = answers_of(rows), answers_of(held_out)
    vocabulary = build_vocabulary(rows if record["inputs"] == "text" else [])
    taught = teacher.outputs(rows) if teacher else None
    shared = {
        "preset": record["preset"],
        "seed": record["seed"],
        "device": settings.device,
        "progress": progress,
    }
    history: list[dict[str, Any]] = []
    for restart in range(settings.restarts):
        seed = int(digest(record["seed"], restart), 16)
        torch.manual_seed(seed)
        network = build(model, vocabulary, settings, lambda base: train(base, data, **shared))
        if restart == 0:
            with mixed_precision(settings):  # a frozen encoder does its work here
                training = encode(network, rows, vocabulary, training=True)
                validation = encode(network, held_out, vocabulary)
            if data.test:
                encode(network, data.test, vocabulary)  # find a bad test row now, not after training
        torch.manual_seed(seed + 1)
        sample = forward(network.eval(), training.batch(torch.arange(1)))
        trainer = Trainer(network, Objective(settings, answers, taught, sample), settings)
        checkpoint, title = folder / f"checkpoint-{restart}.pt", record["label"] if progress else None
        epochs = fit(trainer, training, validation, held_out_answers, seed, checkpoint, title)
        history += [row | {"restart": restart} for row in epochs]
        if best_epoch(history)["restart"] == restart:
            weights = network.cpu().state_dict()
    return {"weights": weights, "vocabulary": vocabulary}, history


def _claim(folder: Path, key: str) -> None:
    """Make sure that the folder is empty or holds this very run, finished or not."""
    if folder.is_file():
        raise ClutrrError(f"{folder} is a file. A run needs a folder.")
    owner = next((path for name in ("run.json", "started.json") if (path := folder / name).exists()), None)
    if all(path.name == "started.json" for path in folder.glob("[!.]*")):  # nothing to lose
        write_json(folder / "started.json", {"key": key})
    elif not owner:
        raise ClutrrError(f"{folder} holds other files. Choose an empty folder for the run.")
    elif read_json(owner, ADVICE).get("key") != key:
        raise ClutrrError(f"{folder} holds a run with other data, settings or code. Choose another folder.")


def _supervision(model: str | type, settings: Settings) -> str:
    """What the model is given to learn from."""
    if model in UNTRAINED:
        return "none" if model == "solver" else "answers"
    given = {
        "answers": settings.ce_weight or hasattr(class_of(model), "builds_on"),
        "graph teacher": settings.kd_weight or settings.mi_weight,
        "facts": getattr(class_of(model), "trains_on_facts", False),
    }
    return " + ".join(name for name, used in given.items() if used)


def _check(data: Dataset, seed: int, teacher: Run | None, inputs: str, settings: Settings, name: str) -> None:
    if not isinstance(data, Dataset):
        raise ClutrrError("`data` must be a data set, from cl.generate(...) or cl.load(...).")
    if not isinstance(seed, Integral) or isinstance(seed, bool):
        raise ClutrrError(f"The seed must be a whole number, not {seed!r}.")
    if not data.train and name != "solver":
        raise ClutrrError(f"{data.name} has no training rows. A training file has `train` in its name.")
    distils = settings.kd_weight or settings.mi_weight
    if teacher is None and distils:
        raise ClutrrError("kd_weight and mi_weight need a teacher, such as teacher=cl.train('gin', data).")
    if not (distils or settings.ce_weight or name == "reader"):
        raise ClutrrError("Every loss has the weight 0, so there is nothing to learn from.")
    if teacher is not None:
        if not isinstance(teacher, Run) or teacher.record["inputs"] != "graph" or teacher.model in UNTRAINED:
            raise ClutrrError("A teacher is the finished run of a trained graph model, such as gin.")
        if inputs != "text":
            raise ClutrrError(f"A student is a trained text model, and {name} is not.")
