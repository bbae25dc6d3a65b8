"""The one record of a run: what it holds, how it is checked when read, and how a run is labelled."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any, NotRequired, TypedDict, cast, get_origin

from clutrr_lib.data.puzzle import NOISES, Dataset
from clutrr_lib.errors import ClutrrError
from clutrr_lib.experiments.checkpoints import DamagedFile, read_json
from clutrr_lib.models.registry import MODELS
from clutrr_lib.models.settings import Settings
from clutrr_lib.storage import digest

COUNTS = ["rows", "correct", "entailed_rows", "entailed_correct", "majority_correct"]
NO_PRESET = "none"  # of predictions that were made outside this library


class Record(TypedDict):
    """A run's `run.json`, and a sweep's file for it. It is a dict of JSON values."""

    # The recipe
    model: str  # a built-in model's name, or the name of a user's class
    built_in: bool
    label: str
    inputs: str
    supervision: str  # what it was given to learn from
    preset: str
    settings: dict[str, Any]  # the fields of Settings
    own_settings: dict[str, Any]
    teacher: dict[str, Any] | None
    code: str  # a digest of the user's code; "" for a built-in model
    version: str  # a digest of the whole recipe; "" if that is not known

    # The data and the seed
    data: str
    fingerprint: str
    train_k: list[int]
    train_noise: str
    seed: int
    key: str  # a digest of all the above

    # What came of it
    scores: list[dict[str, Any]]  # `split`, `k`, `noise` and the COUNTS
    history: NotRequired[list[dict[str, Any]]]  # a row for each epoch; a sweep's file has only `epochs`
    epochs: NotRequired[int]
    validation_accuracy: NotRequired[float | None]
    train_examples: NotRequired[int]
    train_seconds: NotRequired[float]
    cpu_seconds: NotRequired[float]  # of the whole call that finished the run
    device: NotRequired[str]
    precision: NotRequired[str]
    warning: NotRequired[str]  # why it may have learned nothing
    commit: NotRequired[str]


def about_data(data: Dataset) -> dict[str, Any]:
    """The fields of a record that describe its data."""
    tasks = {puzzle.task for puzzle in data.train}
    return {
        "data": data.name,
        "fingerprint": data.fingerprint,
        "train_k": sorted({puzzle.k for puzzle in data.train if puzzle.k}),
        "train_noise": "+".join(task for task in NOISES if task in tasks),
    }


def data_details(data: Dataset) -> str:
    """A digest of what the fingerprint leaves out, which the scores or a model's `prepare` may use."""
    return digest(
        [
            (split, [(p.k, p.task, len(p.chain), p.clean_story, p.proof, p.templates, p.extra) for p in rows])
            for split, rows in data.splits.items()
        ]
    )


def read_record(path: Path, advice: str) -> Record:
    """A record of any format, checked, with every field of today's."""
    content = read_json(path, advice)
    if "version" not in content:
        content = _from_format_1(content, path)
    if problem := _problem(content):
        raise DamagedFile(f"{path} is damaged, or is not a run record: {problem}. {advice}")
    content["settings"] = asdict(Settings(**content["settings"]))  # newer settings get their defaults
    return cast(Record, content)


def _from_format_1(content: dict[str, Any], path: Path) -> dict[str, Any]:
    """Format 1 did not name the code, but a sweep ended the file's name with a digest of a user's class."""
    built_in = str(content.get("model")) in MODELS
    code = "" if built_in or "_seed" not in path.stem else path.stem.rpartition("_")[2]
    return {"built_in": built_in, "own_settings": {}, "code": "", "version": code} | content


def _problem(content: dict[str, Any]) -> str | None:
    kinds: dict[str, Any] = Record.__annotations__
    for name, kind in kinds.items():
        if get_origin(kind) is NotRequired:
            continue
        if name not in content:
            return f"it has no {name!r}"
        container: Any = get_origin(kind)  # `list` for list[int]
        if name != "teacher" and not isinstance(content[name], container or kind):
            return f"its {name!r} is {content[name]!r}"
    try:
        Settings(**content["settings"])
    except (ClutrrError, TypeError):
        return "its settings are not valid"
    for score in content["scores"]:
        if not isinstance(score, dict) or not {"split", "k", "noise", *COUNTS} <= score.keys():
            return "a score lacks some of its counts"
        counts_fit = all(
            isinstance(score[name], int) and 0 <= score[name] <= score["rows"] for name in COUNTS
        )
        if not counts_fit or not score["rows"]:
            return f"the counts of {score['split']!r} are impossible"
    return None


def make_label(name: str, shown: Mapping[str, Any], objective: Settings | None = None) -> str:
    """Such as `mac+KD+CL (depth=4)`: a name, the losses as Dong et al. write them, and some settings."""
    parts = [name]
    if objective and objective.kd_weight:
        parts.append("+KD")
    if objective and objective.mi_weight:
        parts.append("+CL")
    if objective and len(parts) > 1 and not objective.ce_weight:
        parts.append(" (no labels)")
    if shown:
        parts.append(f" ({', '.join(f'{setting}={value}' for setting, value in shown.items())})")
    return "".join(parts)


def labels_apart(records: list[Record], also: tuple[str, ...] = ()) -> list[str]:
    """The records' labels. Those that share one show the settings, and the fields in `also`, that differ."""
    traits = []
    for record in records:
        teacher = {"teacher": record["teacher"]["model"]} if record["teacher"] else {}
        fields = {name: value for name, value in record.items() if name in also}
        traits.append(record["settings"] | record["own_settings"] | teacher | fields)
    labels = []
    for record, own in zip(records, traits, strict=True):
        alike = [
            other for other, peer in zip(traits, records, strict=True) if peer["label"] == record["label"]
        ]
        differ = {name: value for name, value in own.items() if any(o.get(name) != value for o in alike)}
        labels.append(make_label(record["label"], differ))
    return labels
