"""Roughly how long training will take. The time follows the number of facts that the stories tell."""

import statistics
import tempfile

from clutrr_lib.data.generate import generate
from clutrr_lib.experiments.grids import Job, facts_in
from clutrr_lib.experiments.recipe import Recipe, make_recipe
from clutrr_lib.experiments.record import Record
from clutrr_lib.experiments.results import OUR_RECORDS, read_records
from clutrr_lib.experiments.sweeps.plan import PlannedRun
from clutrr_lib.experiments.train import run_recipe
from clutrr_lib.models.contract import is_trained
from clutrr_lib.models.settings import LOSS_WEIGHTS, Settings

TYPICAL_EPOCHS = 25  # about where early stopping ends a text model
SAMPLE_K, SAMPLE_ROWS = 3, 250


def seconds_per_fact(recipe: Recipe) -> float:
    """For a whole run of this recipe, from timing an epoch on a small sample."""
    if not is_trained(recipe.model):
        return 0.0
    sample = generate([SAMPLE_K], [2], train_rows=SAMPLE_ROWS, test_rows=1)
    changes = {name: value for name, value in recipe.changed.items() if name not in LOSS_WEIGHTS}
    brief = make_recipe(recipe.model, None, recipe.preset, changes | {"epochs": 2, "restarts": 1})
    with tempfile.TemporaryDirectory() as folder:
        history = run_recipe(brief, sample, 0, None, folder, progress=False).record["history"]
    return history[-1]["seconds"] / (SAMPLE_K * SAMPLE_ROWS) * _epochs(recipe.settings, TYPICAL_EPOCHS)


def minutes(runs: list[PlannedRun], preset: str) -> list[float]:
    """CPU minutes for each run: at the pace of our own CPU runs of that model, or else timed here."""
    ours = [record for record in read_records(OUR_RECORDS) if record.get("device", "cpu") == "cpu"]
    recipes = {run.recipe.version: run.recipe for run in runs}
    pace = {
        version: _recorded_pace(recipe, ours) or seconds_per_fact(recipe)
        for version, recipe in recipes.items()
    }
    return [round(pace[run.recipe.version] * _facts(run.job, preset) / 60, 1) for run in runs]


def _recorded_pace(recipe: Recipe, records: list[Record]) -> float | None:
    if recipe.code or recipe.changed.keys() - {
        *LOSS_WEIGHTS,
        "epochs",
        "patience",
        "entities",
        "label_smoothing",
    }:
        return None
    alike = [r for r in records if (r["model"], r["preset"]) == (recipe.name, recipe.preset) and r["epochs"]]
    if not alike:
        return None
    an_epoch = statistics.median(r["cpu_seconds"] / r["epochs"] / facts_in(r["data"], "paper") for r in alike)
    return an_epoch * _epochs(recipe.settings, statistics.median(record["epochs"] for record in alike))


def _epochs(settings: Settings, typical: float) -> float:
    stops_early = settings.patience < settings.epochs
    return settings.restarts * (min(settings.epochs, typical) if stops_early else settings.epochs)


def _facts(job: Job, preset: str) -> int:
    if job.own_data:
        return sum(len(puzzle.facts) or SAMPLE_K for puzzle in job.own_data.train)
    return facts_in(job.data, preset)
