"""The distillation experiment's design, and its analysis on made-up results."""

from collections import Counter
from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from clutrr_lib.experiments.grids import GRIDS, make_data
from clutrr_lib.experiments.results import COUNTS
from clutrr_lib.experiments.sweeps.plan import plan
from clutrr_lib.replication import distillation


@pytest.fixture(scope="module")
def planned():
    jobs = [job for job in GRIDS["distillation"]() if job.data.startswith("replicate")]
    return [SimpleNamespace(job=job, **about) for job, about in plan(jobs, "paper", {})]


def results(runs, correct):
    rows = [
        {"preset": run.preset, "data": run.job.data, "model": run.label, "seed": run.seed} for run in runs
    ]
    counts = dict.fromkeys(COUNTS, 0) | {"rows": 1000, "correct": [correct(run) for run in runs]}
    return pd.DataFrame(rows).assign(**counts)


def test_the_analysis_uses_exactly_the_runs_of_the_design(planned):
    assert {(run.preset, run.job.data, run.label) for run in planned} == distillation.RUNS
    assert Counter(run.preset for run in planned) == {"paper": 32, "class": 64}


def test_a_replicate_has_its_own_data_and_seed_and_equal_epochs(planned):
    for one, other in combinations(planned, 2):
        assert (one.job.data == other.job.data) == (one.job.seed == other.job.seed)
        if one.job.data == other.job.data:
            assert one.settings["epochs"] == other.settings["epochs"]
    assert all(run.settings["patience"] >= run.settings["epochs"] for run in planned)


@pytest.mark.slow
def test_a_replicate_is_tested_on_many_rows_of_new_patterns_and_templates(released):
    data = make_data("replicate-3-irrelevant", "paper")
    assert Counter((p.k, p.task) for p in data.test) == {(3, "irrelevant"): 2000}
    assert not {p.pattern for p in data.test} & {p.pattern for p in data.train}
    assert not {t for p in data.test for t in p.templates} & {t for p in data.train for t in p.templates}


def test_effects_are_paired_within_replicates(planned):
    def correct(run):  # replicates differ far more than students do, and only the contrastive loss helps
        return 300 + 10 * run.job.seed + (20 + run.job.seed % 2) * ("+CL" in run.label)

    found = distillation.effects(results(planned, correct)).set_index(["question", "effect"])
    both = found.loc[distillation.HELPS, "both students"]
    assert (both.replicates, both.difference, both.verdict) == (16, pytest.approx(0.0205), "held")
    assert both.high - both.difference == pytest.approx(2.1314 * 0.0005164 / 4, rel=1e-3)
    assert found.loc[distillation.SIZE].difference.item() == pytest.approx(20.5 / 385)
    assert found.loc[distillation.SIZE].verdict.item() == "failed"
    assert found.loc["Both losses are needed"].verdict.tolist() == ["held", "failed"]


def test_an_effect_has_no_verdict_until_every_replicate_is_run(planned):
    found = distillation.effects(results(planned[:-1], lambda run: 500 + 50 * run.job.distilled))
    assert found[found.question == distillation.HELPS].verdict.tolist() == [
        "not all run",
        "held",
        "not all run",
    ]


@pytest.mark.parametrize(("relative", "truth"), [(False, 0.05), (True, 0.1)])
def test_intervals_cover_the_truth(relative, truth):
    rng, covered = np.random.default_rng(0), []
    for _ in range(400):
        plain = pd.Series(rng.normal(0.5, 0.05, 8))
        _, low, high = distillation.interval(plain + rng.normal(0.05, 0.02, 8), plain, relative)
        covered.append(low < truth < high)
    assert 0.92 <= np.mean(covered) <= 0.98
