"""Score anybody's answers, free text included."""

import warnings
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from math import nan
from pathlib import Path
from typing import Any

import pandas as pd

from clutrr_lib.data import shortcuts
from clutrr_lib.data.puzzle import Dataset
from clutrr_lib.data.scoring import keyed_tests, match_ids, wilson
from clutrr_lib.errors import ClutrrError
from clutrr_lib.experiments.outside import record_answers
from clutrr_lib.experiments.record import UNKNOWN
from clutrr_lib.experiments.results import protect_figures
from clutrr_lib.experiments.store import write_json
from clutrr_lib.llm.conclusions import CUT_OFF, Reading, read_reply
from clutrr_lib.llm.other_data import refuse_other_data
from clutrr_lib.llm.replies import read_predictions
from clutrr_lib.storage import slug

MANY = 0.1  # with more than this share of the replies unparsed, the score says little about reasoning
MISSING = "is missing"  # what is wrong with the reply to a row that was never asked


@dataclass(frozen=True, eq=False, repr=False)
class Score:
    """What `score` returns. `compare`, the plots, `paired_test` and the workbench take it like a run."""

    table: pd.DataFrame  # a row for each split, for each k and noise of a split that mixes them, and overall
    accuracy: dict[str, float]  # by split
    overall: float
    unparsed: tuple[str, ...]  # ids whose reply has no clear answer; counted wrong
    missing: tuple[str, ...]  # test ids without a reply; left out of every number
    unknown: tuple[str, ...]  # ids that are in no test split; ignored
    # A row for each test puzzle, as a run has, with its `reply` and its `problem`.
    # One with no reply has no `answer` either, so nothing counts it.
    predictions: pd.DataFrame
    record: Any
    floors_from: str  # the rows that the shortcuts were fitted on

    can_predict = False

    @property
    def label(self) -> str:
        return self.record["label"]

    @property
    def reasons(self) -> dict[str, int]:
        """How many replies were unparsed for each reason."""
        return dict(Counter(self._scored.problem[self._scored.problem != ""]).most_common())

    @property
    def answered(self) -> dict[str, Any]:
        """The `rows` that have a reply, and the `accuracy` on those alone."""
        return _accuracy(self._scored)

    @property
    def parsed(self) -> dict[str, Any]:
        """The same for the rows whose reply has a clear answer. They may well be the easier ones."""
        return _accuracy(self._scored[self._scored.problem == ""])

    @property
    def _scored(self) -> pd.DataFrame:
        return self.predictions.dropna(subset="answer")

    def _problems(self) -> dict[str, tuple[str, ...]]:
        return {"unparsed": self.unparsed, "missing": self.missing, "unknown": self.unknown}

    def to_json(self) -> dict[str, Any]:
        table = self.table.reset_index().astype(object)
        return {
            "accuracy": self.accuracy,
            "overall": self.overall,
            "table": table.where(table.notna(), None).to_dict("records"),
            **{problem: list(ids) for problem, ids in self._problems().items()},
            **{name: getattr(self, name) for name in ("reasons", "answered", "parsed", "floors_from")},
        }

    def __repr__(self) -> str:
        def share(row: dict[str, Any], prefix: str) -> str:
            rows, *numbers = (row[prefix + column] for column in ("rows", "accuracy", "low", "high"))
            return f"{rows:>8,}  " + ("{:.3f} ({:.3f}-{:.3f})".format(*numbers) if rows else "-").ljust(19)

        width = max(map(len, self.table.index))
        shares = "    rows  accuracy (95%)       entailed  accuracy (95%)       majority  counting"
        lines = [f"{self.label}: the score is of the rows with a reply alone."] if self.missing else []
        lines.append(f"{'split':<{width}}    k  {'noise':<12}{shares}")
        for row in self.to_json()["table"]:
            start = f"{row['split']:<{width}}  {row['k'] or '':>3}  {row['noise'] or '':<12}"
            floors = ["-" if row[name] is None else f"{row[name]:.3f}" for name in ("majority", "counting")]
            lines.append(f"{start}{share(row, '')}  {share(row, 'entailed_')}{floors[0]:>10}{floors[1]:>10}")
        lines.append(f"The last two are shortcuts that do no reasoning, fitted on {self.floors_from}.")
        for problem, ids in self._problems().items():
            if ids:
                effect = "counted wrong" if problem == "unparsed" else "left out"
                some = ", ".join(ids[:3]) + (", ..." if len(ids) > 3 else "")
                lines.append(f"{len(ids):,} {problem} ({effect}): {some}")
            if problem == "unparsed":
                lines += [f"  {count:,}: the reply {reason}" for reason, count in self.reasons.items()]
        if self.unparsed and (parsed := self.parsed)["rows"]:
            lines.append(f"Accuracy on the {parsed['rows']:,} rows parsed: {parsed['accuracy']:.3f}")
        return "\n".join(lines)


def score(
    data: Dataset,
    predictions: Mapping[str, str] | str | Path,
    *,
    name: str | None = None,
    fields: Mapping[str, str] | None = None,
    out: str | Path | None = None,
    supervision: str = UNKNOWN,
    trained_on: Dataset | None = None,
) -> Score:
    """Accuracy on the test rows that have a reply: on all of them, and on those whose label is entailed.

    Args:
        data: The data set that was asked.
        predictions: Replies by id, or a file with `id` and `prediction`. They may be free text.
        name: Its name in tables and plots. By default it is the model that `ask` asked, or the file's name.
        fields: The file's own names for `id` and `prediction`, such as `{"prediction": "text"}`.
        out: A folder to leave its record in, for `results` and `figure`.
        supervision: What the model learned from, for the record, such as "a prompt" or "answers".
        trained_on: The data set that it was fine-tuned on, if any. By default that is recorded as unknown.
    """
    is_file = isinstance(predictions, str | Path)
    given = read_predictions(predictions, fields) if isinstance(predictions, str | Path) else predictions
    keyed = keyed_tests(data)
    replies, unknown = match_ids(data, given)
    if not any(puzzle.answer for _, puzzle in keyed):
        raise ClutrrError(f"{data.name} has no answers to score against. Add a `target` column.")
    if not any(puzzle.answer for key, puzzle in keyed if key in replies):
        found = f"the replies have ids such as {next(iter(given))!r}" if given else "there are no replies"
        example = next(key for key, puzzle in keyed if puzzle.answer)
        raise ClutrrError(f"No reply is to a test row: those have ids such as {example!r}, and {found}.")
    refuse_other_data(data, dict(keyed), replies)

    readings = [
        read_reply(replies[key], p.query) if key in replies else Reading(None, MISSING) for key, p in keyed
    ]
    answers = {key: one.word for (key, _), one in zip(keyed, readings, strict=True) if key in replies}
    models = {getattr(reply, "model", "") for reply in replies.values()}
    name = (
        name or (len(models) == 1 and models.pop()) or (Path(str(predictions)).stem if is_file else "replies")
    )
    record, marks = record_answers(
        data, answers, name, inputs="text", supervision=supervision, trained_on=trained_on, seed=0
    )
    marks["reply"] = [replies.get(key) for key, _ in keyed]
    marks["problem"] = [reading.problem for reading in readings]

    floors, floors_from = _floors(data)
    scored = marks.assign(**floors, key=[key for key, _ in keyed]).dropna(subset="answer")
    table = pd.DataFrame([_summary(split, rows) for split, rows in _groups(scored)]).astype({"k": "Int64"})
    result = Score(
        table.set_index("split"),
        accuracy=scored.groupby("split", sort=False)["correct"].mean().to_dict(),
        overall=float(scored["correct"].mean()),
        unparsed=tuple(scored.key[scored.problem != ""]),
        missing=tuple(key for key, puzzle in keyed if puzzle.answer and key not in replies),
        unknown=unknown,
        predictions=marks,
        record=record,
        floors_from=floors_from,
    )
    for doubt in _doubts(result, data):
        warnings.warn(doubt, stacklevel=2)
    if out:
        protect_figures(folder := Path(out).expanduser(), record["preset"])
        write_json(folder / f"{slug(data.name)}_{slug(name)}_{record['key'][:6]}.json", dict(record))
    return result


def _floors(data: Dataset) -> tuple[dict[str, list[float]], str]:
    """Whether each shortcut is right on each test row, and what they were fitted on."""
    train = [puzzle for puzzle in data.train if puzzle.answer]
    tally = shortcuts.tally(train or data.test)
    can_count = bool(tally["male"] or tally["female"])
    floors: dict[str, list[float]] = {
        "majority": [p.answer == tally["majority"] for p in data.test],
        "counting": [
            p.answer == shortcuts.counted(p, tally) if p.chain and can_count else nan for p in data.test
        ],
    }
    return floors, "the training rows" if train else "these test rows, which flatters them"


def _doubts(result: Score, data: Dataset) -> Iterator[str]:
    if unlabelled := sum(not puzzle.answer for puzzle in data.test):
        yield f"{unlabelled:,} test rows have no answer and are not scored."
    if len(result.unparsed) > MANY * result.answered["rows"]:
        reason = next(iter(result.reasons))
        advice = "Allow more tokens." if reason == CUT_OFF else "Read some before you trust the score."
        share = f"{len(result.unparsed):,} of {result.answered['rows']:,} replies are unparsed"
        yield f"{share}, and count as wrong. Most often the reply {reason}. {advice}"


def _accuracy(rows: pd.DataFrame) -> dict[str, Any]:
    return {"rows": len(rows), "accuracy": float(rows.correct.mean()) if len(rows) else None}


def _groups(marks: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    for split, rows in marks.groupby("split", sort=False):
        yield split, rows
        if len(parts := list(rows.fillna({"noise": ""}).groupby(["noise", rows["k"].fillna(0)]))) > 1:
            for (noise, k), part in parts:
                yield f"{split}: {noise or '?'} k={int(k) or '?'}", part
    yield "overall", marks


def _summary(name: str, rows: pd.DataFrame) -> dict[str, Any]:
    summary: dict[str, Any] = {"split": name}
    for column in ("k", "noise"):
        summary[column] = rows[column].iloc[0] if rows[column].nunique(dropna=False) == 1 else None
    for prefix, part in (("", rows), ("entailed_", rows[rows["verdict"] == "entailed"])):
        correct, total = int(part["correct"].sum()), len(part)
        numbers = (correct / total, *wilson(correct, total)) if total else (nan, nan, nan)
        summary[prefix + "rows"] = total
        summary |= zip((prefix + "accuracy", prefix + "low", prefix + "high"), numbers, strict=True)
    return summary | {name: rows[name].astype(float).mean(skipna=False) for name in ("majority", "counting")}
