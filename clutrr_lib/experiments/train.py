"""Train any model on any data set, score it, and save the run."""

import time
import warnings
from dataclasses import asdict
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import Any, cast

from clutrr_lib.data import shortcuts
from clutrr_lib.data.puzzle import Dataset
from clutrr_lib.data.scoring import mark
from clutrr_lib.errors import ClutrrError
from clutrr_lib.experiments import folders
from clutrr_lib.experiments.checkpoints import Checkpoint, write_tensors
from clutrr_lib.experiments.floor import floor_warning
from clutrr_lib.experiments.learn import learn
from clutrr_lib.experiments.loop import best_epoch
from clutrr_lib.experiments.recipe import Recipe, code_of, make_recipe, running, warn_of_unused
from clutrr_lib.experiments.record import Record, about_data, data_details, make_label
from clutrr_lib.experiments.results import count_scores
from clutrr_lib.experiments.runs import Run, load_run
from clutrr_lib.models.configure import settings_for
from clutrr_lib.models.contract import declared, is_trained, model_class
from clutrr_lib.models.hardware import choose_device, choose_precision, device_name
from clutrr_lib.models.registry import built_in_name
from clutrr_lib.models.settings import DISTILLATION
from clutrr_lib.storage import digest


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
    """Train a model, and score it on the data's test splits.

    The same call again resumes the run, or loads it if it is finished. Any change to the data, the settings
    or the model's code makes a new run.

    Args:
        model: A built-in model's name, your own class (see `Model`), or "FILE.py:Class".
        data: From `generate` or `load`.
        preset: "paper" for the papers' sizes, "class" for small models, "smoke" to see that it runs.
        seed: Decides the first weights and the order of the batches.
        teacher: A finished run to distil into this text model.
        out: The folder for the run. By default it is saved in the cache.
        progress: Whether to show a progress bar.
        **changes: Fields of `Settings`, and the model's own settings.
    """
    _check_arguments(data, seed, teacher)
    recipe = make_recipe(model, data, preset, (DISTILLATION if teacher else {}) | changes)
    check_recipe(recipe, data, teacher)
    warn_of_unused(recipe)
    run = run_recipe(recipe, data, int(seed), teacher, out, progress)
    if warning := run.record.get("warning"):
        warnings.warn(warning, stacklevel=2)
    return run


def run_recipe(
    recipe: Recipe, data: Dataset, seed: int, teacher: Run | None, out: str | Path | None, progress: bool
) -> Run:
    """Load the run if it is finished, and otherwise make it."""
    record = _describe(recipe, data, seed, teacher)
    folder = folders.folder_for(recipe.name, record["key"], out)
    if not folders.is_finished(folder, record["key"], warn=True):
        with folders.claim(folder, record["key"]), running(model_class(recipe.model)):
            if not folders.is_finished(folder, record["key"]):  # another process may have just made it
                _make(recipe, record, data, teacher, folder, progress)
    return load_run(folder, None if record["built_in"] else recipe.model)


def _describe(recipe: Recipe, data: Dataset, seed: int, teacher: Run | None) -> Record:
    """The record of a run that is yet to be made."""
    cls = model_class(recipe.model)
    shown = {name: value for name, value in recipe.changed.items() if name in recipe.own_settings}
    version, about_teacher = recipe.version, None
    if teacher:
        about_teacher = {"model": teacher.record["model"], "key": teacher.record["key"]}
        its_data = "" if teacher.record["fingerprint"] == data.fingerprint else teacher.record["fingerprint"]
        its_code_now = code_of(type(teacher.network))
        version = digest(
            version, teacher.record["version"], teacher.record["settings"], its_data, its_code_now
        )
        if teacher.record["inputs"] == "text":
            shown["teacher"] = teacher.record["model"]
    record = {
        "model": recipe.name,
        "built_in": built_in_name(cls) is not None,
        "label": make_label(recipe.name, shown, recipe.settings),
        "inputs": cls.inputs,
        "supervision": _supervision(recipe, teacher),
        "preset": recipe.preset,
        "settings": asdict(recipe.settings),
        "own_settings": recipe.own_settings,
        "teacher": about_teacher,
        "code": recipe.code,
        "version": version,
        **about_data(data),
        "seed": seed,
    }
    return cast(Record, record | {"key": digest(record, data_details(data))})


def _make(
    recipe: Recipe, record: Record, data: Dataset, teacher: Run | None, folder: Path, progress: bool
) -> None:
    """Train, predict, and write the run's files."""
    start, cls = time.process_time(), model_class(recipe.model)
    history: list[dict[str, Any]] = []
    if is_trained(cls):
        base = None
        if base_model := declared(cls, "builds_on"):
            base_recipe = make_recipe(base_model, data, recipe.preset, {"device": recipe.settings.device})
            base = run_recipe(base_recipe, data, record["seed"], None, None, progress).network
        teach = teacher.outputs if teacher else None
        checkpoint_of = partial(Checkpoint, folder, record["key"])
        title = record["label"] if progress else None
        saved, history = learn(recipe, data, record["seed"], teach, base, checkpoint_of, title)

        device = choose_device(recipe.settings.device)
        record["device"] = device_name(device)
        record["precision"] = str(choose_precision(recipe.settings.precision, device)).removeprefix("torch.")
        record["validation_accuracy"] = best_epoch(history)["validation_accuracy"]
        usual_rate = settings_for(cls, recipe.preset).learning_rate
        record["warning"] = floor_warning(recipe, usual_rate, data, history)
    else:
        saved = {"tally": cls().tally(data.train)}
        record["device"], record["validation_accuracy"] = "cpu", None
    write_tensors(folder / "weights.pt", saved | {"key": record["key"]})

    marked = mark(data, Run(folder, record, recipe.model).predict(data.test))
    record["scores"] = count_scores(marked, shortcuts.majority(data.train) if data.train else None)
    record["history"] = history
    record["train_examples"] = sum(row["examples"] for row in history)
    record["train_seconds"] = sum(row["seconds"] for row in history)
    record["cpu_seconds"] = time.process_time() - start
    folders.finish(folder, record, marked)


def _supervision(recipe: Recipe, teacher: Run | None) -> str:
    """What the model is given to learn from."""
    cls, settings = model_class(recipe.model), recipe.settings
    if not is_trained(cls):
        return cls.supervision
    given = []
    if settings.ce_weight or declared(cls, "builds_on"):
        given.append("answers")
    if teacher and (settings.kd_weight or settings.mi_weight):
        given.append(f"{teacher.record['inputs']} teacher")
    if declared(cls, "trains_on_facts"):
        given.append("facts")
    return " + ".join(given)


def _check_arguments(data: Dataset, seed: int, teacher: Run | None) -> None:
    if not isinstance(data, Dataset):
        raise ClutrrError("`data` must be a data set, from cl.generate(...) or cl.load(...).")
    if not isinstance(seed, Integral) or isinstance(seed, bool):
        raise ClutrrError(f"The seed must be a whole number, not {seed!r}.")
    if teacher is not None and not (isinstance(teacher, Run) and teacher.record.get("history")):
        raise ClutrrError("A teacher is the finished run of a trained model, such as gin.")


def check_recipe(recipe: Recipe, data: Dataset, teacher: Run | None) -> None:
    """Refuse a model, data and teacher that do not go together."""
    cls, settings = model_class(recipe.model), recipe.settings
    if not data.train and (is_trained(cls) or cls.supervision != "none"):
        raise ClutrrError(f"{data.name} has no training rows. A training file has `train` in its name.")
    distils = settings.kd_weight or settings.mi_weight
    if teacher is None and distils:
        raise ClutrrError("kd_weight and mi_weight need a teacher, such as teacher=cl.train('gin', data).")
    if not (distils or settings.ce_weight or declared(cls, "trains_on_facts")):
        raise ClutrrError("Every loss has the weight 0, so there is nothing to learn from.")
    if teacher is not None and cls.inputs != "text":
        raise ClutrrError(f"A student is a trained text model, and {recipe.name} is not.")
