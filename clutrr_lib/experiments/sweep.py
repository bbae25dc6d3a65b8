"""Run a grid of jobs here or on a Dask cluster. Each leaves one small record, so a sweep resumes."""

import re
import statistics
import subprocess
import tempfile
import threading
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import joblib
import pandas as pd
import torch
from tqdm.auto import tqdm

from clutrr_lib.data.generate import generate
from clutrr_lib.data.puzzle import Dataset
from clutrr_lib.errors import ClutrrError, check_choice
from clutrr_lib.experiments.checkpoints import write_json
from clutrr_lib.experiments.grids import GRIDS, TEACHER, Job, facts_in, make_data
from clutrr_lib.experiments.keys import code_key, digest
from clutrr_lib.experiments.records import OUR_RECORDS, protect_figures, read_records
from clutrr_lib.experiments.runs import Run, load_run
from clutrr_lib.experiments.train import label_of, train
from clutrr_lib.models.registry import UNTRAINED, name_of
from clutrr_lib.models.settings import Settings, settings_for

TYPICAL_EPOCHS = 25  # for estimates: about where early stopping ends a text model
_ONE_AT_A_TIME = threading.Lock()  # threads of one Dask worker would share torch's random numbers


def sweep(
    name: str,
    *,
    models: Sequence[str | type] | None = None,
    data: Sequence[str] | None = None,
    seeds: int | None = None,
    preset: str = "paper",
    out: str | Path | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    dry_run: bool = False,
    progress: bool = True,
    **changes: Any,
) -> pd.DataFrame:
    """Run a named grid, or `all`, and return a row for each run with its status.

    `models` (names or your own classes), `data` and `seeds` narrow or widen the grid, and `changes` are
    fields of `Settings`. Records go to `out`, by default build/sweeps/PRESET; read them with `results`.
    """
    if not isinstance(jobs, int) or jobs < 1:
        raise ClutrrError(f"jobs must be a whole number, 1 or more, not {jobs!r}.")
    folder = Path(out or Path("build", "sweeps", preset)).expanduser().resolve()
    protect_figures(folder, preset)
    planned = {folder / file_name(job, preset): job for job in plan(name, models, data, seeds, changes)}
    todo = {path: job for path, job in planned.items() if not path.exists()}
    errors = {} if dry_run or not todo else _run(todo, preset, jobs, scheduler, progress)
    rows = [
        {"data": job.data, "model": _label(job, preset), "seed": job.seed, "error": errors.get(path, "")}
        | {"status": "done" if path.exists() else "to do" if dry_run else "failed"}
        for path, job in planned.items()
    ]
    report = pd.DataFrame(rows)
    return report.drop(columns="error").assign(minutes=_minutes(planned, preset)) if dry_run else report


def plan(
    name: str,
    models: Sequence[str | type] | None,
    data: Sequence[str] | None,
    seeds: int | None,
    changes: dict[str, Any],
) -> list[Job]:
    check_choice("sweep", name, [*GRIDS, "all"])
    jobs = [job for grid in (GRIDS if name == "all" else [name]) for job in GRIDS[grid]()]
    if data is not None:
        for wanted in data:
            check_choice(f"data for the sweep {name}:", wanted, dict.fromkeys(job.data for job in jobs))
        jobs = [job for job in jobs if job.data in data]
    if seeds is not None:
        jobs = [replace(job, seed=seed) for seed in range(seeds) for job in jobs]
    if models is not None:  # a model of the grid keeps its objectives; a new one is trained plainly
        new = [model for model in models if all(job.model != model for job in jobs)]
        added = [Job(job.data, model, job.seed) for job in jobs for model in new]
        jobs = [job for job in jobs if job.model in models] + added
    if not jobs:
        raise ClutrrError("This sweep has no runs: give at least one model, data set and seed.")
    return [replace(job, changes=job.changes | changes) for job in jobs]


def _settings(job: Job, preset: str) -> Settings:
    return settings_for(name_of(job.model), preset, **job.changes)


def _label(job: Job, preset: str) -> str:
    """The run's label, with any setting other than the objective that differs from the preset's."""
    settings, usual = _settings(job, preset), asdict(settings_for(name_of(job.model), preset))
    differ = [f"{k}={v}" for k, v in asdict(settings).items() if v != usual[k] and not k.endswith("_weight")]
    return label_of(name_of(job.model), settings) + (f" ({', '.join(differ)})" if differ else "")


def file_name(job: Job, preset: str) -> str:
    """A run's file. It changes with a user's code but not with the library's: records name their commit."""
    defaults = asdict(Settings())
    changed = {k: v for k, v in asdict(_settings(job, preset)).items() if v != defaults[k]}
    key = digest(preset, changed, None if isinstance(job.model, str) else code_key(job.model))[:6]
    words = re.sub(r"[^\w+]+", "-", _label(job, preset))[:80].strip("-")
    return f"{job.data.replace(',', '-')}_{words}_seed{job.seed}_{key}.json"


def _run(
    todo: dict[Path, Job], preset: str, jobs: int, scheduler: str | None, progress: bool
) -> dict[Path, str]:
    """Make each data set and teacher once, then run the jobs. Returns the errors."""
    with _workers(jobs, scheduler) as parallel:
        data = {name: make_data(name, preset) for name in dict.fromkeys(job.data for job in todo.values())}
        needed = dict.fromkeys((job.data, job.seed) for job in todo.values() if job.distilled)
        teach = (joblib.delayed(_teach)(data[name], name, seed, preset) for name, seed in needed)
        teachers = dict(parallel(teach)) if needed else {}
        commit = _commit()
        work = (
            joblib.delayed(_work)(
                job, data[job.data], teachers.get((job.data, job.seed)), preset, commit, path
            )
            for path, job in todo.items()
        )
        return dict(tqdm(parallel(work), desc="runs", total=len(todo), disable=not progress))


@contextmanager
def _workers(jobs: int, scheduler: str | None) -> Iterator[joblib.Parallel]:
    options = {"return_as": "generator_unordered", "batch_size": 1}
    if not scheduler:
        yield joblib.Parallel(jobs, **options)
        return
    try:
        from distributed import Client

        client = Client(scheduler, timeout=10)
    except ImportError:
        raise ClutrrError('A cluster needs Dask. In the checkout, run: pip install ".[cluster]"') from None
    except (OSError, ValueError) as error:
        raise ClutrrError(f"Cannot reach a Dask scheduler at {scheduler}.") from error
    with client, joblib.parallel_config(backend="dask", wait_for_workers_timeout=3600):
        yield joblib.Parallel(-1, **options)


def _train(job: Job, data: Dataset, preset: str, teacher: Run | None = None) -> Run:
    with _ONE_AT_A_TIME:
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            return train(
                job.model, data, preset=preset, seed=job.seed, teacher=teacher, progress=False, **job.changes
            )
        finally:
            torch.set_num_threads(threads)


def _teach(data: Dataset, name: str, seed: int, preset: str) -> tuple[tuple[str, int], Path | Exception]:
    try:
        return (name, seed), _train(Job(name, TEACHER, seed), data, preset).folder
    except Exception as error:  # its students will record this
        return (name, seed), error


def _work(job: Job, data: Dataset, teacher: Any, preset: str, commit: str, path: Path) -> tuple[Path, str]:
    failure = path.with_suffix(".failed")
    try:
        if job.distilled and isinstance(teacher, Exception):
            raise teacher
        record = dict(_train(job, data, preset, load_run(teacher) if job.distilled else None).record)
    except Exception as error:  # one bad run must not end the sweep
        write_json(failure, {"error": repr(error), "traceback": traceback.format_exc(), "commit": commit})
        return path, f"{type(error).__name__}: {error}"
    epochs = len(record.pop("history"))
    write_json(path, record | {"label": _label(job, preset), "epochs": epochs, "commit": commit})
    failure.unlink(missing_ok=True)
    return path, ""


def _commit() -> str:
    """The library's commit, if it is in its own git checkout."""
    root = Path(__file__).parents[2]
    command = ["git", "-C", str(root), "describe", "--always", "--dirty"]
    try:
        return subprocess.check_output(command, text=True).strip() if (root / ".git").exists() else ""
    except (OSError, subprocess.CalledProcessError):
        return ""


def estimate_seconds(model: str | type, facts: int, preset: str = "class") -> float:
    """Roughly how long a model trains on stories with this many facts in all, from timing a small sample."""
    if model in UNTRAINED:
        return 0.0
    settings, sample = settings_for(name_of(model), preset), generate([3], [2], train_rows=250, test_rows=1)
    with tempfile.TemporaryDirectory() as folder:
        history = train(model, sample, preset=preset, epochs=2, out=folder, progress=False).record["history"]
    return history[-1]["seconds"] * facts / (3 * 250) * min(settings.epochs, TYPICAL_EPOCHS)


def _minutes(planned: dict[Path, Job], preset: str) -> list[float]:
    """CPU minutes left for each run: at the pace of our own CPU runs of that model, or else timed here."""
    ours = [r for r in read_records(OUR_RECORDS) if (r["preset"], r.get("device", "cpu")) == (preset, "cpu")]
    pace: dict[str | type, float] = {}
    for model in {job.model for path, job in planned.items() if not path.exists()}:
        known = [r["cpu_seconds"] / facts_in(r["data"], preset) for r in ours if r["model"] == model]
        pace[model] = statistics.median(known) if known else estimate_seconds(model, 1, preset)
    return [
        0.0 if path.exists() else round(pace[job.model] * facts_in(job.data, preset) / 60, 1)
        for path, job in planned.items()
    ]
