"""The processes that do a sweep's runs: here, or on a Dask cluster."""

import os
import subprocess
import threading
import time
import traceback
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import joblib

from clutrr_lib.data.puzzle import Dataset
from clutrr_lib.errors import ClutrrError
from clutrr_lib.experiments.checkpoints import write_json
from clutrr_lib.experiments.recipe import Recipe, check_unchanged
from clutrr_lib.experiments.runs import Run
from clutrr_lib.experiments.sweeps.plan import PlannedRun
from clutrr_lib.experiments.train import check_recipe, run_recipe
from clutrr_lib.models.hardware import one_thread
from clutrr_lib.storage import is_running

_ONE_AT_A_TIME = threading.Lock()  # threads of one Dask worker would share torch's random numbers


@contextmanager
def workers(jobs: int, scheduler: str | None) -> Iterator[joblib.Parallel]:
    options = {"return_as": "generator_unordered", "batch_size": 1}
    if not scheduler:
        # New `initargs` give new workers. Old ones would still have the user's modules as they once were.
        yield joblib.Parallel(jobs, initializer=_end_with, initargs=(os.getpid(), uuid.uuid4()), **options)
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


def _end_with(parent: int, sweep_id: uuid.UUID) -> None:
    """End this worker when the sweep's process ends, even if that is killed with no chance to say so."""

    def watch() -> None:
        while is_running(parent):
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def work(planned: PlannedRun, data: Dataset, folder: Path, commit: str) -> tuple[Path, str]:
    """Make a run and write its record. Returns the record's path, and the error if there was one."""
    path, *other_paths = planned.paths(folder)
    failure = path.with_suffix(".failed")
    try:
        with _ONE_AT_A_TIME, one_thread():
            teacher = None
            if planned.teacher:  # its first student trains it, and the others find it in the cache
                teacher = _train(planned.teacher, data, planned.job.teacher_job.seed, None)
            record = dict(_train(planned.recipe, data, planned.job.seed, teacher).record)
        history = record.pop("history")
        assert isinstance(history, list)
        write_json(path, record | {"label": planned.label, "epochs": len(history), "commit": commit})
    except Exception as error:  # one bad run must not end the sweep
        with suppress(OSError):  # the disk may be full
            write_json(failure, {"error": repr(error), "traceback": traceback.format_exc(), "commit": commit})
        return path, f"{type(error).__name__}: {error}"
    for stale in [failure, *other_paths]:  # a record at another path was damaged, or this run would not be
        stale.unlink(missing_ok=True)
    return path, ""


def _train(recipe: Recipe, data: Dataset, seed: int, teacher: Run | None) -> Run:
    check_unchanged(recipe)
    check_recipe(recipe, data, teacher)
    return run_recipe(recipe, data, seed, teacher, out=None, progress=False)


def library_commit() -> str:
    """The library's commit, if it is in its own git checkout."""
    root = Path(__file__).parents[2]
    command = ["git", "-C", str(root), "describe", "--always", "--dirty"]
    try:
        return subprocess.check_output(command, text=True).strip() if (root / ".git").exists() else ""
    except (OSError, subprocess.CalledProcessError):
        return ""
