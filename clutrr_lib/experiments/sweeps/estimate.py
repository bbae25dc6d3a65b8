"""Roughly how long a sweep will take, at the pace of the project's own runs on a CPU."""

import math
import statistics

from clutrr_lib.experiments.grids import Job, facts_in
from clutrr_lib.experiments.record import Record
from clutrr_lib.experiments.results import OUR_RECORDS, read_records
from clutrr_lib.experiments.sweeps.plan import Plan
from clutrr_lib.models.contract import is_trained

SIZES = ("embedding", "hidden", "layers", "depth", "batch_size", "encoder", "finetune")  # they set the pace


def minutes(runs: list[tuple[Job, Plan]], preset: str) -> list[float]:
    """CPU minutes for each run, or NaN where we have run nothing like it."""
    ours = [record for record in read_records(OUR_RECORDS) if record.get("device", "cpu") == "cpu"]
    return [round(_seconds_per_fact(job, plan, ours) * _facts(job, preset) / 60, 1) for job, plan in runs]


def _seconds_per_fact(job: Job, plan: Plan, records: list[Record]) -> float:
    """For a whole run. Its time follows the number of facts that the training stories tell."""
    if not is_trained(job.model):
        return 0.0
    settings = plan["settings"]
    alike = [
        record
        for record in records
        if (record["model"], record["own_settings"]) == (plan["model"], plan["own_settings"])
        and all(record["settings"][name] == settings[name] for name in SIZES)
    ]
    if not (plan["built_in"] and alike):
        return math.nan
    an_epoch = statistics.median(r["cpu_seconds"] / r["epochs"] / facts_in(r["data"], "paper") for r in alike)
    epochs = settings["epochs"]
    if settings["patience"] < epochs:  # it may stop early
        epochs = min(epochs, statistics.median(record["epochs"] for record in alike))
    return an_epoch * epochs * settings["restarts"]


def _facts(job: Job, preset: str) -> int:
    if job.own_data:
        return sum(len(puzzle.facts) or puzzle.story.count(".") for puzzle in job.own_data.train)
    return facts_in(job.data, preset)
