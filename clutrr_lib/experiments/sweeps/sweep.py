"""Run a grid of training runs. Each leaves one small record, so a sweep resumes."""

import warnings
from collections.abc import Sequence
from numbers import Integral
from pathlib import Path
from typing import Any

import joblib
import pandas as pd
from tqdm.auto import tqdm

from clutrr_lib.data.puzzle import Dataset
from clutrr_lib.errors import ClutrrError, check_choice
from clutrr_lib.experiments.grids import Job, make_data
from clutrr_lib.experiments.results import protect_figures
from clutrr_lib.experiments.sweeps.estimate import minutes
from clutrr_lib.experiments.sweeps.plan import choose_jobs, plan_runs
from clutrr_lib.experiments.sweeps.workers import library_commit, work, workers
from clutrr_lib.models.settings import PRESETS
from clutrr_lib.storage import clear_leftovers, writing_to


def sweep(
    name: str,
    *,
    models: Sequence[str | type] | None = None,
    data: Sequence[str | Path | Dataset] | str | Path | Dataset | None = None,
    seeds: int | None = None,
    preset: str = "paper",
    out: str | Path | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    dry_run: bool = False,
    progress: bool = True,
    **changes: Any,
) -> pd.DataFrame:
    """Run a named grid, and return a row for each run with its status. Read the scores with `results`.

    Args:
        name: A grid, such as "sound" or "baselines", or "all". docs/sweeps.md lists them.
        models: Run these in place of the grid's: names, your own classes, or "FILE.py:Class".
        data: Run on these in place of the grid's: some of its names, or your own data sets or paths.
        seeds: How many seeds to run, from 0.
        preset: "paper", "class" or "smoke".
        out: The folder for the records. By default it is build/sweeps/PRESET.
        jobs: How many runs go at a time, with one thread each.
        scheduler: The address of a Dask cluster to run on.
        dry_run: Only list the runs, with an estimate of the minutes that each will take.
        progress: Whether to show a progress bar.
        **changes: Fields of `Settings`, and the models' own settings. A list gives a run for each value.
    """
    for what, number in {"jobs": jobs, "seeds": 1 if seeds is None else seeds}.items():
        if not isinstance(number, Integral) or number < 1:
            raise ClutrrError(f"{what} must be a whole number, 1 or more, not {number!r}.")
    check_choice("preset", preset, PRESETS)
    folder = Path(out or Path("build", "sweeps", preset)).expanduser().resolve()
    protect_figures(folder, preset)
    made: dict[str, Dataset] = {}

    def data_of(job: Job) -> Dataset:
        if not job.own_data and job.data not in made:
            made[job.data] = make_data(job.data, preset)
        return job.own_data or made[job.data]

    runs = plan_runs(choose_jobs(name, models, data, seeds, changes), preset, data_of)
    to_do = [run for run in runs if not run.record(folder)]
    errors = {}
    if to_do and not dry_run:
        with writing_to(folder):
            clear_leftovers(folder)
        commit = library_commit()
        tasks = [joblib.delayed(work)(run, data_of(run.job), folder, commit) for run in to_do]
        with workers(jobs, scheduler) as parallel:
            errors = dict(tqdm(parallel(tasks), desc="runs", total=len(tasks), disable=not progress))

    report = pd.DataFrame({"data": run.job.data, "model": run.label, "seed": run.job.seed} for run in runs)
    records = [run.record(folder) for run in runs]
    if dry_run:
        report["status"] = ["done" if record else "to do" for record in records]
        report["minutes"] = 0.0
        report.loc[report.status == "to do", "minutes"] = minutes(to_do, preset) if to_do else 0.0
        return report
    report["error"] = [errors.get(run.paths(folder)[0], "") for run in runs]
    report["status"] = ["done" if record else "failed" for record in records]
    if found := [record["warning"] for record in records if record and record.get("warning")]:
        more = f" So did {len(found) - 1} more; each record has its `warning`." if len(found) > 1 else ""
        warnings.warn(found[0] + more, stacklevel=2)
    return report
