"""Score anybody's answers, free text included."""

import re
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import nan, sqrt
from pathlib import Path
from typing import TYPE_CHECKING, Any

from clutrr_lib.data.audit import verdict
from clutrr_lib.data.puzzle import Dataset, Puzzle
from clutrr_lib.data.tables import read_table
from clutrr_lib.errors import ClutrrError
from clutrr_lib.kinship.relations import KIND_OF

if TYPE_CHECKING:
    import pandas as pd

_ALSO = {
    **dict.fromkeys(("mom", "mum", "mommy", "mummy"), "mother"),
    **dict.fromkeys(("dad", "daddy"), "father"),
    **dict.fromkeys(("auntie", "aunty"), "aunt"),
    **{"grandma": "grandmother", "granny": "grandmother", "grandpa": "grandfather"},
    **{
        "granddad": "grandfather",
        "grandad": "grandfather",
        "grandaughter": "granddaughter",
        "neice": "niece",
    },
}
_STEMS = "|".join([*(word for word in KIND_OF if "-" not in word), *_ALSO, "cousin"])
# A relation with all that changes its meaning, so that `great-aunt` and `mother-in-law` are taken whole.
_RELATION = re.compile(
    r"\b(?P<denied>(?:not|never|nor|\w+n't) (?:be )?(?:(?:an?|the|his|her|their|\w+'s) )?)?"
    rf"(?P<word>(?:(?:grand|great|step|half|ex|god|foster) ?)*(?:{_STEMS}))s?"
    r"(?P<in_law> ?in ?laws?)?\b(?P<possessive>'s\b)?"
)


def parse_answer(text: str | None) -> str | None:
    """The one relation that a reply names. None if it names none, several, or one outside the 22."""
    if not isinstance(text, str):
        return None
    plain = re.sub(r"(?:[^\S\n]|[_*\-‐-―])+", " ", text.lower().replace("’", "'"))
    found = set()
    for match in _RELATION.finditer(plain):
        if match["denied"] or match["possessive"]:  # "not her aunt", "her father's father"
            return None
        word = match["word"].replace(" ", "")
        found.add(_ALSO.get(word, word) + ("-in-law" if match["in_law"] else ""))
    return found.pop() if len(found) == 1 and found <= KIND_OF.keys() else None


def read_predictions(path: str | Path) -> dict[str, str]:
    """Replies by id, from a CSV or JSONL file with `id` and `prediction`."""
    predictions: dict[str, str] = {}
    for line, row in read_table(Path(path).expanduser(), ("id", "prediction")):
        if "id" not in row:
            raise ClutrrError(f"{path}: line {line}: the id is empty.")
        if row["id"] in predictions:
            raise ClutrrError(f"{path}: line {line}: a second prediction for {row['id']!r}. Keep one.")
        predictions[row["id"]] = row.get("prediction", "")
    return predictions


def keyed_tests(data: Dataset) -> list[tuple[str, Puzzle]]:
    """The test rows with the ids that predictions use: `split/id` where an id is in several test splits."""
    if not data.test:
        raise ClutrrError(f"{data.name} has no test rows. A file named ..._train or ..._val is not a test.")
    count = Counter(puzzle.id for puzzle in data.test)
    tests = data.tests.items()
    return [(f"{split}/{p.id}" if count[p.id] > 1 else p.id, p) for split, rows in tests for p in rows]


def wilson(correct: int, total: int) -> tuple[float, float]:
    """The 95% Wilson interval of a proportion. With no trials it is (0, 1)."""
    if not 0 <= correct <= total:
        raise ClutrrError(f"{correct} right out of {total} is not a proportion.")
    z = 1.959963984540054
    centre = correct + z * z / 2
    spread = z * sqrt(correct * (total - correct) / max(total, 1) + z * z / 4)
    low, high = (centre - spread) / (total + z * z), (centre + spread) / (total + z * z)
    return low if correct else 0.0, high if correct < total else 1.0


def mark(data: Dataset, answers: Sequence[str | None]) -> "pd.DataFrame":
    """One row for each test puzzle. `answers` holds relation words, or None, in the order of `data.test`."""
    import pandas as pd

    tests = [(split, puzzle) for split, rows in data.tests.items() for puzzle in rows]
    if len(answers) != len(tests):
        raise ClutrrError(f"There are {len(answers):,} answers for {len(tests):,} test rows.")
    rows = [
        (split, p.id, p.k, p.task, p.answer, given, given is not None and given == p.answer, verdict(p))
        for (split, p), given in zip(tests, answers, strict=True)
    ]
    return pd.DataFrame(
        rows, columns=["split", "id", "k", "noise", "answer", "prediction", "correct", "verdict"]
    )


@dataclass(frozen=True, eq=False, repr=False)
class Score:
    table: (
        "pd.DataFrame"  # a row for each split, for each k and noise of a split that mixes them, and overall
    )
    accuracy: dict[str, float]  # by split
    overall: float
    unparsed: tuple[str, ...]  # ids whose reply names no single relation; counted wrong
    missing: tuple[str, ...]  # test ids without a reply; counted wrong
    unknown: tuple[str, ...]  # ids that are in no test split; ignored

    def _problems(self) -> dict[str, tuple[str, ...]]:
        return {"unparsed": self.unparsed, "missing": self.missing, "unknown": self.unknown}

    def to_json(self) -> dict[str, Any]:
        table = self.table.reset_index().astype(object)
        return {
            "accuracy": self.accuracy,
            "overall": self.overall,
            "table": table.where(table.notna(), None).to_dict("records"),
            **{problem: list(ids) for problem, ids in self._problems().items()},
        }

    def __repr__(self) -> str:
        def share(row: dict[str, Any], prefix: str) -> str:
            rows, *numbers = (row[prefix + column] for column in ("rows", "accuracy", "low", "high"))
            return f"{rows:>8,}  " + ("{:.3f} ({:.3f}-{:.3f})".format(*numbers) if rows else "-").ljust(19)

        width = max(map(len, self.table.index))
        lines = [
            f"{'split':<{width}}    k  {'noise':<12}    rows  accuracy (95%)       entailed  accuracy (95%)"
        ]
        for row in self.to_json()["table"]:
            start = f"{row['split']:<{width}}  {row['k'] or '':>3}  {row['noise'] or '':<12}"
            lines.append(f"{start}{share(row, '')}  {share(row, 'entailed_')}".rstrip())
        for problem, ids in self._problems().items():
            if ids:
                effect = "ignored" if problem == "unknown" else "counted wrong"
                lines.append(
                    f"{len(ids):,} {problem} ({effect}): {', '.join(ids[:3])}{', ...' * (len(ids) > 3)}"
                )
        return "\n".join(lines)


def score(data: Dataset, predictions: Mapping[str, str] | str | Path) -> Score:
    """Accuracy on the test splits, over all rows and over those whose label is entailed."""
    import pandas as pd

    given = read_predictions(predictions) if isinstance(predictions, str | Path) else predictions
    left = {str(key): reply for key, reply in given.items()}
    keyed = keyed_tests(data)
    splits = [split for split, rows in data.tests.items() for _ in rows]
    keys, replies = dict(keyed), {}
    for split, (key, puzzle) in zip(splits, keyed, strict=True):
        if key != puzzle.id and puzzle.id in left:
            raise ClutrrError(f"The id {puzzle.id!r} is in several test splits. Write such ids as {key!r}.")
        spellings = (key, f"{split}/{key}", f"{key}.0")  # pandas may turn the id 7 into 7.0
        for name in spellings:
            if name in left and (name == key or name not in keys):
                replies[key] = left.pop(name)
                break
    answers = {key: parse_answer(reply) for key, reply in replies.items()}
    marks = mark(data, [answers.get(key) for key, _ in keyed]).dropna(subset="answer")
    if marks.empty:
        raise ClutrrError(f"{data.name} has no answers to score against. Add a `target` column.")
    if unlabelled := len(keyed) - len(marks):
        warnings.warn(f"{unlabelled:,} test rows have no answer and are not scored.", stacklevel=2)
    table = pd.DataFrame([_summary(name, rows) for name, rows in _groups(marks)]).astype({"k": "Int64"})
    return Score(
        table.set_index("split"),
        accuracy=marks.groupby("split", sort=False)["correct"].mean().to_dict(),
        overall=float(marks["correct"].mean()),
        unparsed=tuple(key for key, answer in answers.items() if answer is None),
        missing=tuple(key for key, puzzle in keyed if puzzle.answer and key not in replies),
        unknown=tuple(left),
    )


def _groups(marks: "pd.DataFrame") -> Iterator[tuple[str, "pd.DataFrame"]]:
    for split, rows in marks.groupby("split", sort=False):
        yield split, rows
        if len(parts := list(rows.fillna({"noise": ""}).groupby(["noise", rows["k"].fillna(0)]))) > 1:
            for (noise, k), part in parts:
                yield f"{split}: {noise or '?'} k={int(k) or '?'}", part
    yield "overall", marks


def _summary(name: str, rows: "pd.DataFrame") -> dict[str, Any]:
    summary: dict[str, Any] = {"split": name}
    for column in ("k", "noise"):
        summary[column] = rows[column].iloc[0] if rows[column].nunique(dropna=False) == 1 else None
    for prefix, part in (("", rows), ("entailed_", rows[rows["verdict"] == "entailed"])):
        correct, total = int(part["correct"].sum()), len(part)
        numbers = (correct / total, *wilson(correct, total)) if total else (nan, nan, nan)
        summary[prefix + "rows"] = total
        summary |= zip((prefix + "accuracy", prefix + "low", prefix + "high"), numbers, strict=True)
    return summary
