"""The verdicts, on made-up results."""

import numpy as np
import pandas as pd
import pytest

from clutrr_lib.errors import ClutrrError
from clutrr_lib.experiments.results import table
from clutrr_lib.replication import claims, verdicts

NOISY = {"06b8f2a1": "supporting", "523348e6": "irrelevant", "d83ecc3e": "disconnected"}
HELPS = claims.Comparison("It helps", [("mac+KD+CL", "mac")], list(NOISY), claims.OWN_NOISE)


def runs(model, correct, data=NOISY, preset="paper"):
    """Seed i gets correct[i] of 100 on its own noise at k=3, and none of the k=2 rows."""
    return [
        {"label": model, "model": model, "inputs": "text", "supervision": "answers", "preset": preset}
        | {"seed": seed, "data": name, "fingerprint": name, "train_k": [2, 3], "train_noise": NOISY[name]}
        | {"scores": [score(name, 2, 0), score(name, 3, right)]}
        for name in data
        for seed, right in enumerate(correct)
    ]


def score(data, k, right):
    entailed = 10 * (data != "523348e6")
    counts = {"rows": 100, "correct": right, "entailed_rows": entailed, "entailed_correct": entailed // 2}
    return {"split": str(k), "k": k, "noise": NOISY[data], "majority_correct": 0} | counts


@pytest.fixture
def judge(monkeypatch):
    monkeypatch.setattr(claims, "COMPARISONS", [HELPS])
    return lambda records: list(claims.compare_claims(table(records)).itertuples())


def test_one_cell_gives_the_paired_t_interval():
    half = 4.303 * 0.02 / 3**0.5
    found = verdicts.interval(pd.Series([0.52, 0.64, 0.46]), pd.Series([0.5, 0.6, 0.4]))
    assert found == pytest.approx((0.04, 0.04 - half, 0.04 + half), abs=1e-4)


@pytest.mark.parametrize(("relative", "truth"), [(False, 0.05), (True, 0.1)])
def test_intervals_cover_the_truth_with_unequal_seeds(relative, truth):
    rng, data = np.random.default_rng(0), pd.Series(list("xxxxyy"))
    means = np.array([[0.7] * 4 + [0.4] * 2, [0.6] * 4 + [0.4] * 2])
    found = [verdicts.interval(*map(pd.Series, rng.normal(means, 0.02)), relative, data) for _ in range(200)]
    assert 0.9 <= np.mean([low < truth < high for _, low, high in found]) <= 0.99


@pytest.mark.parametrize(
    ("student", "verdict", "difference"),
    [([55, 66, 47], "held", 0.06), ([45, 54, 33], "failed", -0.06), ([60, 50, 43], "unclear", 0.01)],
)
def test_verdicts_follow_the_paired_differences(judge, student, verdict, difference):
    every, entailed = judge(runs("mac", [50, 60, 40]) + runs("mac+KD+CL", student))
    assert (every.verdict, every.difference, every.pairs) == (verdict, pytest.approx(difference), 9)
    assert (entailed.verdict, entailed.difference, entailed.cells) == ("unclear", 0, 2)


def test_one_seed_or_a_missing_cell_settles_nothing(judge):
    one, _ = judge(runs("mac", [10, 20, 30]) + runs("mac+KD+CL", [90]))
    assert (one.verdict, one.difference, one.pairs) == ("unclear", pytest.approx(0.8), 3) and np.isnan(
        one.low
    )
    few, _ = judge(runs("mac", [10, 20, 30]) + runs("mac+KD+CL", [80, 91, 99], ["06b8f2a1"]))
    assert (few.verdict, few.cells, few.cells_planned) == ("unclear", 1, 3) and few.low > 0


def test_small_presets_and_unpaired_runs_do_not_count(judge):
    every, _ = judge(runs("mac", [10, 20]) + runs("mac+KD+CL", [80, 90], preset="class"))
    assert every.verdict == "not run" and np.isnan(every.difference)


def test_two_records_of_one_run_are_refused(judge):
    with pytest.raises(ClutrrError, match="mac on 06b8f2a1 has two records for seed 0"):
        judge(runs("mac", [10]) + runs("mac", [20]))


@pytest.mark.parametrize(
    ("expected", "held", "unclear", "failed"),
    [("little", (-0.01, 0.02), (-0.01, 0.04), (0.04, 0.05)), ("13.6%", (0.1, 0.2), (-0.1, 0.2), (0.01, 0.1))],
)
def test_the_other_expectations(expected, held, unclear, failed):
    assert [claims.decide(expected, *ends) for ends in (held, unclear, failed)] == [
        "held",
        "unclear",
        "failed",
    ]


def test_the_published_gain_is_the_papers_own():
    found = claims.compare_claims(table([]))
    assert found[found.expected == "13.6%"].published.iloc[0] == pytest.approx(verdicts.REPORTED, abs=5e-4)
    assert set(found.verdict) == {"not run"}


def test_a_claim_holds_only_if_all_its_comparisons_do():
    found = [["held", "held"], ["held", "not run"], ["held", "failed"]]
    wanted = ["held", "unclear (1 held, 1 not run)", "failed (1 held, 1 failed)"]
    assert [verdicts.overall_verdict(pd.Series(claim)) for claim in found] == wanted


def test_the_small_released_tests_give_distillation_no_verdict():
    students = [
        run
        for model in ("mac", "lstm-attn")
        for run in runs(model, [10, 20]) + runs(f"{model}+KD+CL", [80, 91])
    ]
    found = claims.compare_claims(table(students)).query(
        "claim == 'Distillation helps under noise' and rows == 'all'"
    )
    assert (found.low > 0).all() and found.verdict.tolist() == [claims.TOO_FEW_ROWS] * 2
