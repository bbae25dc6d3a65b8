"""From a grid and the user's choices to a list of runs, each with its recipe and the name of its file."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

from clutrr_lib.data.formats.releases import load
from clutrr_lib.data.puzzle import Dataset
from clutrr_lib.errors import ClutrrError, as_list, check_choice
from clutrr_lib.experiments.checkpoints import DamagedFile
from clutrr_lib.experiments.grids import GRIDS, Job
from clutrr_lib.experiments.recipe import Recipe, make_recipe, warn_of_unused
from clutrr_lib.experiments.record import Record, make_label, read_record
from clutrr_lib.experiments.results import REDO, is_ours
from clutrr_lib.experiments.train import data_details
from clutrr_lib.models.configure import own_defaults
from clutrr_lib.models.contract import model_class
from clutrr_lib.models.registry import built_in_name
from clutrr_lib.models.settings import LOSS_WEIGHTS, TYPES, Settings
from clutrr_lib.storage import digest, slug


@dataclass(frozen=True)
class PlannedRun:
    job: Job
    recipe: Recipe
    teacher: Recipe | None
    own_data: str  # a digest of the user's data; "" for a grid's

    @property
    def label(self) -> str:
        """It shows every setting that differs from the preset's, but for the weights of the losses."""
        shown = {name: value for name, value in self.recipe.changed.items() if name not in LOSS_WEIGHTS}
        if self.teacher and model_class(self.teacher.model).inputs == "text":
            shown["teacher"] = self.teacher.name
        return make_label(self.recipe.name, shown, self.recipe.settings)

    def paths(self, folder: Path) -> list[Path]:
        """Where its record is to go, and then where else it may be found.

        The name changes with the code. The project's own records are kept from commit to commit, as format
        1 kept those of every built-in model, so their names depend on the settings alone.
        """
        recipe, teacher = self.recipe, self.teacher.version if self.teacher else ""
        keys = [digest(recipe.preset, recipe.version, teacher, self.own_data)[:10]]
        if not recipe.code and not self.own_data:
            defaults = asdict(Settings())
            changed = {
                name: value for name, value in asdict(recipe.settings).items() if value != defaults[name]
            }
            lasting = digest(recipe.preset, changed, None)[:6]
            keys = [lasting] if is_ours(folder) else [*keys, lasting]
        start = f"{slug(self.job.data)}_{slug(self.label)}_seed{self.job.seed}"
        return [folder / f"{start}_{key}.json" for key in keys]

    def record(self, folder: Path) -> Record | None:
        """Its record, if the folder has a whole one."""
        for path in self.paths(folder):
            if path.exists():
                try:
                    return read_record(path, REDO)
                except DamagedFile:
                    continue
        return None


def choose_jobs(
    name: str,
    models: Sequence[str | type] | None,
    data: Sequence[str | Path | Dataset] | str | Path | Dataset | None,
    seeds: int | None,
    changes: dict[str, Any],
) -> list[Job]:
    """A grid's jobs, narrowed or widened as `sweep` describes."""
    check_choice("sweep", name, [*GRIDS, "all"])
    jobs = [job for grid in (GRIDS if name == "all" else [name]) for job in GRIDS[grid]()]
    if data is not None:
        jobs = [job for wanted in as_list(data) for job in _on_data(jobs, wanted, name)]
    if seeds is not None:
        jobs = [replace(job, seed=seed) for seed in range(seeds) for job in jobs]
    if models is not None:  # a model of the grid keeps its objectives; a new one is trained plainly
        wanted_models = [built_in_name(model_class(model)) or model for model in as_list(models)]
        new = [model for model in wanted_models if all(job.model != model for job in jobs)]
        added = [replace(job, model=model, changes={}) for job in jobs for model in new]
        jobs = [job for job in jobs if job.model in wanted_models] + added
    own = {job.model: own_defaults(model_class(job.model)) for job in jobs}
    for setting in changes if jobs else ():
        check_choice(
            "setting", setting, dict.fromkeys([*TYPES, *(n for names in own.values() for n in names)])
        )
    variants = {model: _variants(changes, own[model]) for model in own}
    jobs = [replace(job, changes=job.changes | variant) for job in jobs for variant in variants[job.model]]
    if not jobs:
        raise ClutrrError("This sweep has no runs: give at least one model, data set, seed and value.")
    return jobs


def _on_data(jobs: list[Job], wanted: str | Path | Dataset, grid: str) -> list[Job]:
    """The jobs on one of the grid's data sets, or else all the grid's jobs moved to the user's data."""
    names = list(dict.fromkeys(job.data for job in jobs))
    if isinstance(wanted, str) and wanted in names:
        return [job for job in jobs if job.data == wanted]
    if not isinstance(wanted, str | Path | Dataset):
        raise ClutrrError(f"A sweep's data are names, paths or data sets, not a {type(wanted).__name__}.")
    try:
        data = wanted if isinstance(wanted, Dataset) else load(wanted)
    except ClutrrError as error:
        raise ClutrrError(f"{error} The sweep {grid} has data of its own too: {', '.join(names)}.") from None
    if not data.test:
        raise ClutrrError(f"{data.name} has no test rows, so a sweep on it would record no scores.")
    return [replace(job, data=data.name, own_data=data) for job in jobs]


def _variants(changes: dict[str, Any], own: dict[str, Any]) -> list[dict[str, Any]]:
    """Every combination of the listed values, without the own settings of other models."""
    values = {}
    for name, value in changes.items():
        if name in TYPES or name in own:
            is_many = isinstance(value, list | range)
            if is_many and isinstance(own.get(name), list | tuple):  # then one value is itself a list
                is_many = bool(value) and all(isinstance(item, list | tuple) for item in value)
            values[name] = value if is_many else [value]
    return [dict(zip(values, choice, strict=True)) for choice in product(*values.values())]


def plan_runs(
    jobs: list[Job], preset: str, data_of: Callable[[Job], Dataset] | None = None
) -> list[PlannedRun]:
    """The distinct runs among some jobs. `data_of` is called only for a user's model, which is probed."""
    recipes: dict[Any, Recipe] = {}
    digests: dict[Any, str] = {}

    def recipe_of(job: Job) -> Recipe:
        is_users = not built_in_name(model_class(job.model))
        key = (job.model, job.size(preset), repr(job.changes), job.data_key if is_users else None)
        if key not in recipes:
            data = data_of(job) if is_users and data_of else None
            recipes[key] = make_recipe(job.model, data, job.size(preset), job.changes)
        return recipes[key]

    runs: dict[Path, PlannedRun] = {}
    for job in jobs:
        if job.data_key not in digests:
            own = job.own_data
            digests[job.data_key] = digest(own.fingerprint, data_details(own)) if own else ""
        teacher = recipe_of(job.teacher_job) if job.distilled else None
        run = PlannedRun(job, recipe_of(job), teacher, digests[job.data_key])
        runs.setdefault(run.paths(Path())[0], run)
    for recipe in {(recipe.name, recipe.unused): recipe for recipe in recipes.values()}.values():
        warn_of_unused(recipe)
    return list(runs.values())
