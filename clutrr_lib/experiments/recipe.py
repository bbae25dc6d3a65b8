"""A recipe is all that decides a run but its data and seed: the model's code and its settings.

Runs of one recipe on one data set are seeds of one curve. No others are.
"""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Any

from clutrr_lib.data.puzzle import Dataset
from clutrr_lib.errors import ClutrrError
from clutrr_lib.experiments.identity import Walk
from clutrr_lib.experiments.learn import learn
from clutrr_lib.experiments.probe import probe
from clutrr_lib.models.configure import configure, settings_used
from clutrr_lib.models.contract import declared, is_trained, model_class
from clutrr_lib.models.hardware import seeded
from clutrr_lib.models.registry import built_in_name, name_of
from clutrr_lib.models.settings import Settings
from clutrr_lib.storage import digest
from clutrr_lib.storage import files_in as version_of

# A model may write to a global as it runs, such as a counter or a cache. That is no edit, so the digest
# of its code after a run stands for the digest before it.
_BEFORE_RUNNING: dict[str, str] = {}


@dataclass(frozen=True)
class Recipe:
    model: str | type
    preset: str
    settings: Settings
    own_settings: dict[str, Any]
    changed: dict[str, Any]  # the settings of both kinds that differ from the preset's
    unused: tuple[str, ...]  # changes that were asked for and left out, since nothing reads them
    code: str  # a digest of the user's code; "" for a built-in model
    all_code: str  # likewise, with the library's code that trains it
    code_as_left: str  # `all_code` with whatever the probe wrote to the model's globals
    behaviour: str  # a digest of what it takes from outside its code

    @property
    def name(self) -> str:
        return name_of(self.model)

    @property
    def version(self) -> str:
        return digest(self.all_code, self.behaviour, asdict(self.settings), self.own_settings)


def make_recipe(model: str | type, data: Dataset | None, preset: str, changes: Mapping[str, Any]) -> Recipe:
    """Settle the settings, and identify the code. Only a user's model needs the `data`, to be probed on."""
    cls = model_class(model)
    settings, own = configure(cls, preset, changes)
    used, outside = settings_used(cls, settings), []
    with running(cls):
        code, all_code = code_of(cls), code_of(cls, into_library=True)
        if is_trained(cls) and not built_in_name(cls) and data is not None:
            behaviour, settings_read = probe(cls, data, settings, own)
            used |= settings_read
            outside.append(behaviour)
    if base := declared(cls, "builds_on"):
        outside.append(make_recipe(base, data, preset, {}).version)

    usual_settings, usual_own = configure(cls, preset, {})
    usual, wanted = asdict(usual_settings) | usual_own, asdict(settings) | own
    changed = {name: value for name, value in wanted.items() if name not in usual or value != usual[name]}
    unused = tuple(name for name in changed if name not in used)
    settings, own = configure(cls, preset, {name: changes[name] for name in changes if name not in unused})
    changed = {name: changed[name] for name in changed if name not in unused}
    behaviour = digest(outside, version_of(settings.encoder))
    return Recipe(model, preset, settings, own, changed, unused, code, all_code, _walk(cls, True), behaviour)


def warn_of_unused(recipe: Recipe) -> None:
    if recipe.unused:
        advice = " If it does, list that in its class's `uses`." if recipe.code else ""
        names = ", ".join(recipe.unused)
        warnings.warn(
            f"{recipe.name} does not use {names}, so that change is left out.{advice}", stacklevel=3
        )


def check_unchanged(recipe: Recipe) -> None:
    """Refuse to work on a recipe if this process has other code than the one that made it."""
    if code_of(model_class(recipe.model), into_library=True) not in (recipe.all_code, recipe.code_as_left):
        raise ClutrrError(
            f"The code of {recipe.name} is not here what it was where the sweep began. Workers import "
            "modules from their files: save your edits there and restart Python, or use jobs=1."
        )


def code_of(cls: type, into_library: bool = False) -> str:
    """A digest of the user's code that a model reaches, and `into_library`, of ours too."""
    found = _walk(cls, into_library)
    return _BEFORE_RUNNING.get(found, found)


@contextmanager
def running(cls: type) -> Iterator[None]:
    """Whatever a model writes to its globals inside this block does not count as an edit."""
    depths = (False, True)
    before = [code_of(cls, into_library) for into_library in depths]
    try:
        yield
    finally:
        for into_library, code in zip(depths, before, strict=True):
            _BEFORE_RUNNING[_walk(cls, into_library)] = code


def _walk(cls: type, into_library: bool) -> str:
    if built_in_name(cls) and not into_library:
        return ""
    with seeded(0):  # the walk may reach the state of a random generator
        return Walk(cls, into_library).digest([cls, learn if is_trained(cls) else None])
