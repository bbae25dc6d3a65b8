"""The rule learner on long chains, seed by seed: `python benchmarks/rule_learner.py [--seeds N]`."""

import argparse
import time
from unittest.mock import patch

import pandas as pd

import clutrr_lib as cl
from clutrr_lib.errors import MAX_PEOPLE
from clutrr_lib.models import proofs

NOISES = ["clean", "supporting", "irrelevant", "disconnected", "all"]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    seeds = range(parser.parse_args().seeds)

    for release in ("089907f8", "db9b8f04"):
        data = cl.load(release)
        marks = [
            cl.train("rule-learner", data, resume=True, seed=seed, progress=False).predictions
            for seed in seeds
        ]
        print(
            f"{release}, k=5..10:", *(f"{rows[rows.k >= 5].correct.mean():.3f}" for rows in marks), flush=True
        )

    print("Sound rules: the lowest accuracy over the seeds at k=2 and at k=10, and the most CPU seconds")
    for train_k in ([3, 4], [4, 5], [5, 6]):
        data = cl.generate(train_k, [2, 10], test_rows=500)
        runs = [cl.train("rule-learner", data, resume=True, seed=seed, progress=False) for seed in seeds]
        lowest = pd.DataFrame([run.accuracy for run in runs]).min()
        print(train_k, *lowest.round(3), round(max(run.record["cpu_seconds"] for run in runs)), flush=True)

    sound = cl.generate(test_k=[10, 50], test_noise=NOISES, templates="plain")
    run = cl.train("rule-learner", sound, resume=True, progress=False)
    print("Sound rules, trained on clean k=2,3, seed 0:")
    print(pd.pivot_table(run.predictions, "correct", "noise", "k").round(3))

    crowd = cl.make_puzzle(100, noise="irrelevant", noise_amount=148, templates="plain")
    seconds = {}
    for name, limit in [("skipping strangers", proofs.CROWD), ("visiting everybody", MAX_PEOPLE)]:
        with patch.object(proofs, "CROWD", limit):
            start = time.process_time()
            run.predict([crowd])
            seconds[name] = round(time.process_time() - start, 1)
    print(f"CPU seconds for one puzzle of {len(crowd.genders)} people:", seconds)
