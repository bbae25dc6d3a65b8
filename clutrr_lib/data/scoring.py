"""Mark answers to a data set's test rows, whoever gave them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from clutrr_lib.data import shortcuts
from clutrr_lib.data.audit import verdict
from clutrr_lib.data.puzzle import Dataset, Puzzle
from clutrr_lib.errors import ClutrrError

if TYPE_CHECKING:
    import pandas as pd


def keyed_tests(data: Dataset) -> list[tuple[str, Puzzle]]:
    """The test rows with the ids that predictions use: `split/id` where an id is in several test splits."""
    if not data.test:
        raise ClutrrError(f"{data.name} has no test rows. A file named ..._train or ..._val is not a test.")
    count = Counter(puzzle.id for puzzle in data.test)
    tests = data.tests.items()
    return [(f"{split}/{p.id}" if count[p.id] > 1 else p.id, p) for split, rows in tests for p in rows]


def match_ids(data: Dataset, given: Mapping[Any, Any]) -> tuple[dict[str, Any], tuple[str, ...]]:
    """The values in `given` under the ids of `keyed_tests`, and the ids that are in no test split."""
    unmatched = {str(key): value for key, value in given.items()}
    keyed = keyed_tests(data)
    splits = [split for split, rows in data.tests.items() for _ in rows]
    keys, matched = dict(keyed), {}
    for split, (key, puzzle) in zip(splits, keyed, strict=True):
        if key != puzzle.id and puzzle.id in unmatched:
            raise ClutrrError(f"The id {puzzle.id!r} is in several test splits. Write such ids as {key!r}.")
        spellings = (key, f"{split}/{key}", f"{key}.0")  # pandas may turn the id 7 into 7.0
        for name in spellings:
            if name in unmatched and (name == key or name not in keys):
                matched[key] = unmatched.pop(name)
                break
    return matched, tuple(unmatched)


def wilson(correct: int, total: int) -> tuple[float, float]:
    """The 95% Wilson interval of a proportion. With no trials it is (0, 1)."""
    from scipy.stats import binomtest

    if not 0 <= correct <= total:
        raise ClutrrError(f"{correct} right out of {total} is not a proportion.")
    if not total:
        return 0.0, 1.0
    low, high = binomtest(int(correct), int(total)).proportion_ci(method="wilson")
    return float(low), float(high)


def mark(data: Dataset, answers: Sequence[str | None]) -> "pd.DataFrame":
    """One row for each test puzzle. `answers` holds relation words, or None, in the order of `data.test`."""
    import pandas as pd

    tests = [(split, puzzle) for split, rows in data.tests.items() for puzzle in rows]
    rows = [
        (split, p.id, p.k, p.task, p.answer, given, given is not None and given == p.answer, verdict(p))
        for (split, p), given in zip(tests, answers, strict=True)
    ]
    return pd.DataFrame(
        rows, columns=["split", "id", "k", "noise", "answer", "prediction", "correct", "verdict"]
    )


def count_scores(marked: "pd.DataFrame", train: Sequence[Puzzle]) -> list[dict[str, Any]]:
    """Count a run's right answers for each split, length and noise. Rows with no answer are left out."""
    import pandas as pd

    majority = shortcuts.majority(train) if any(puzzle.answer for puzzle in train) else None
    scores, answered = [], marked[marked.answer.notna()]
    for (split, k, noise), rows in answered.groupby(["split", "k", "noise"], sort=False, dropna=False):
        entailed = rows[rows.verdict == "entailed"]
        scores.append(
            {
                "split": split,
                "k": None if pd.isna(k) else int(k),
                "noise": None if pd.isna(noise) else noise,
                "rows": len(rows),
                "correct": int(rows.correct.sum()),
                "entailed_rows": len(entailed),
                "entailed_correct": int(entailed.correct.sum()),
                "majority_correct": int((rows.answer == majority).sum()),
            }
        )
    return scores
