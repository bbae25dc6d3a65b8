"""The rule learner on long chains, seed by seed: `python benchmarks/rule_learner.py [--seeds N]`."""

import argparse

import pandas as pd

import clutrr_lib as cl

NOISES = ["clean", "supporting", "irrelevant", "disconnected", "all"]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    seeds = range(parser.parse_args().seeds)

    for release in ("089907f8", "db9b8f04"):
        data = cl.load(release)
        marks = [cl.train("rule-learner", data, seed=seed, progress=False).predictions for seed in seeds]
        print(
            f"{release}, k=5..10:", *(f"{rows[rows.k >= 5].correct.mean():.3f}" for rows in marks), flush=True
        )

    sound = cl.generate(test_k=[10, 50], test_noise=NOISES, templates="plain")
    run = cl.train("rule-learner", sound, progress=False)
    print("Sound rules, trained on clean k=2,3, seed 0:")
    print(pd.pivot_table(run.predictions, "correct", "noise", "k").round(3))
