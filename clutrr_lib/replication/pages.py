"""The Markdown pages in figures/: the verdict, the table of overall accuracy, and the index."""

import pandas as pd

from clutrr_lib.experiments.results import pool
from clutrr_lib.replication import claims, distillation
from clutrr_lib.replication.forest import interval_cell
from clutrr_lib.replication.sheets import Cell, Row, Sheet
from clutrr_lib.replication.text import literal, markdown

INDEX = """\
# Figures and tables

`make figures` redraws this folder, this page included, from the run records in `results/`. It trains nothing
and needs no released data. [docs/figures.md](../docs/figures.md) says how to draw one item your own way.

[The verdict](verdict.md) says which of the papers' claims held, and [one table](overall.md) gives every
model's accuracy on every data set. [all.tex](all.tex) sets every item in a two-column paper. A command below
makes an item's records, and skips those that exist.

{items}

## Deviations in every item

- We keep each run's best epoch on validation, and stop early. The papers report a fixed last epoch.
- Early stopping gives distilled students more epochs than plain ones, so the tables of Dong et al.'s items
  change two things at once. The `forest` item's experiment gives both the same number.
- We run at most 3 seeds. Sinha et al. (2019) average 10 and Dong et al. (2020) 5.
- Nothing shows that Dong et al. used the released files, and half of their data sets cannot be those.
- Runs marked `linear` have a MAC cell with a linear read unit, and dropout on its control. The papers' has
  two ReLUs in the read and a tanh in control: `mac_read` compares the two. An item shows the linear cell
  until the papers' has as many runs on its data.
- Sinha et al. train `mac` and `rn` in batches of 16 for 50 epochs. Ours get about a twentieth of the updates.
- Two plain `lstm-attn` rows of Dong et al.'s Table 3 equal the bars of the LSTM without attention in a plot
  in their repository. Against that plot's attention bars, their mean gain is 10.6% and not 13.6%. Which
  student their distilled rows used is unknown.
- Accuracy is per test row, padding is masked, batches are shuffled and test words stay out of the vocabulary.
- Text models use mixed precision where it is fast.
- Baselines and students have the same entity vectors. The authors' code zeroes the baselines'.
- Graph models get the true relation of each noise fact. The authors' code gives them a false one.
- The contrastive critic is trained, the teacher runs without dropout, and the losses weigh 1, 1 and 5.
- `latent-reader`, `reader` and `rule-learner` are ours, with inverses and pairwise composition built in.
  `latent-reader` takes the answer words as hints, and `reader` trains on each story's facts.
"""
OVERALL = """\
# Overall accuracy

Written by `make figures` from the paper-preset records in `results/`. Each figure counts the rows of all a
data set's test files together, and is a mean over seeds. No number here is a published one.
{priors}

{table}
"""
VERDICT = """\
# What replicates

Written by `make figures` from the records in `results/`.

{summary}

## On replicates with large tests

{replicates_method}

{effects}

## On the released test rows

{releases_method}

{comparisons}
"""
VERDICT_CAPTION = (
    "The papers' claims on the released test rows: paired differences in accuracy, with 95% intervals over "
    "seeds, which do not cover the choice of rows. In brackets: the published difference."
)


def overall(runs: pd.DataFrame) -> pd.DataFrame:
    """A line of text for each data set and model: its accuracy over all the test files together."""
    by = ["data", "model", "inputs", "supervision"]
    lines = []
    for about, seeds in pool(runs[~runs.data.isin(distillation.REPLICATES)], [*by, "seed"]).groupby(by):
        scores = seeds.accuracy
        spread = f"{scores.min():.3f} to {scores.max():.3f}" if len(seeds) > 1 else "-"
        entailed = seeds.entailed_accuracy.mean()
        lines.append([*map(literal, about), len(seeds), f"{scores.mean():.3f}", spread, f"{entailed:.3f}"])
    columns = ["data", "model", "reads", "given in training", "seeds", "all rows", "range", "entailed rows"]
    return pd.DataFrame(lines, columns=columns)


def summary(comparisons: pd.DataFrame, effects: pd.DataFrame) -> pd.DataFrame:
    """A line for each claim, with the evidence that its verdict rests on."""
    judged = comparisons[(comparisons.rows == "all") & (comparisons.verdict != claims.TOO_FEW_ROWS)]
    lines = [
        (claim, "the released test rows" + _linear(rows), claims.overall_verdict(rows.verdict))
        for claim, rows in judged.groupby("claim", sort=False)
    ]
    for question, rows in effects.groupby("question", sort=False):
        evidence = f"replicates at the {rows.preset.iloc[0]} size{_linear(rows)}"
        lines.append((question, evidence, claims.overall_verdict(rows.verdict)))
    return pd.DataFrame(lines, columns=["claim", "evidence", "verdict"])


def _linear(rows: pd.DataFrame) -> str:
    return ", with the linear mac" if rows.linear_mac.any() else ""


def effects_in_words(effects: pd.DataFrame) -> pd.DataFrame:
    """A line for each effect of `distillation.effects`."""
    columns = {
        "effect": effects.effect.mask(effects.linear_mac, effects.effect + " (linear mac)"),
        "replicates": effects.replicates.astype(str) + " of " + effects.planned.astype(str),
        "accuracies": [
            "-" if pd.isna(first) else f"{first:.3f} and {second:.3f}"
            for first, second in zip(effects["first"], effects["second"], strict=True)
        ],
        "difference": [_interval(row) for row in effects.itertuples()],
        "verdict": effects.verdict,
    }
    return effects[["question", "effect"]].assign(**columns)


def comparisons_in_words(comparisons: pd.DataFrame) -> pd.DataFrame:
    """A line for each comparison of `claims.compare_claims`, with all rows and entailed rows side by side."""

    def results(rows: pd.DataFrame) -> list[str]:
        return [
            row.verdict if pd.isna(row.difference) else f"{_interval(row)} {row.verdict}"
            for row in rows.itertuples()
        ]

    every, entailed = (comparisons[comparisons.rows == rows].reset_index() for rows in ("all", "entailed"))
    columns = {
        "data sets compared": every.cells.astype(str) + " of " + every.cells_planned.astype(str),
        "fewest seeds": every.fewest_seeds,
        "ours, all rows": results(every),
        "ours, entailed rows": results(entailed),
        "published": every.published.map(lambda value: "-" if pd.isna(value) else f"{value:+.3f}"),
    }
    return every[["claim", "comparison", "data", "tests", "expected"]].assign(**columns)


def verdict_page(comparisons: pd.DataFrame, effects: pd.DataFrame) -> str:
    sections = []
    for claim, rows in comparisons_in_words(comparisons).groupby("claim", sort=False):
        sections += [f"### {claim}", f"Data: {rows.data.iloc[0]}. Tests: {rows.tests.iloc[0]}."]
        sections.append(markdown(rows.drop(columns=["claim", "data", "tests"])))
    return VERDICT.format(
        summary=markdown(summary(comparisons, effects)),
        replicates_method=distillation.METHOD,
        effects=markdown(effects_in_words(effects)),
        releases_method=claims.METHOD,
        comparisons="\n\n".join(sections),
    )


def verdict_table(comparisons: pd.DataFrame) -> Sheet:
    rows = []
    for claim, part in comparisons.groupby("claim", sort=False):
        rows.append(Row(claim))
        for row in part.itertuples():
            published = "" if pd.isna(row.published) else f" ({row.published:+.3f})".replace("-", "−")
            rows.append(
                Row(row.comparison, (interval_cell(row)._replace(published=published), Cell("", row.verdict)))
            )
    return Sheet("Comparison", ["Difference [95%]", "Verdict"], rows)


def _interval(row: pd.Series) -> str:
    return "".join(interval_cell(row)[:2]).replace("−", "-").replace("–", "-")
