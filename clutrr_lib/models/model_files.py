"""A user's model in a file, given as FILE.py:Class. Like a script, the file can import its neighbours.

Two files may each have a neighbour called `layers`. So a file's neighbours can be imported only while its
model is at work, and the rest of the program never meets them.
"""

import pkgutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType

from clutrr_lib.errors import ClutrrError, check_choice
from clutrr_lib.storage import digest

_NEIGHBOURS: dict[type, tuple[Path, dict[str, ModuleType]]] = {}  # a class -> its folder, and imports from it


def class_in(file: str, name: str) -> type:
    path = Path(file).expanduser().resolve()
    if not path.is_file():
        raise ClutrrError(f"There is no file {file} to take the model {name} from.")
    module = _run(path, tuple(source.read_bytes() for source in sorted(path.parent.glob("*.py"))))
    classes = {name: value for name, value in vars(module).items() if isinstance(value, type)}
    check_choice(f"class in {file}:", name, classes)
    return classes[name]


@cache
def _run(path: Path, sources: tuple[bytes, ...]) -> ModuleType:
    """Run a file, and again after each edit to the `sources` in its folder."""
    module = ModuleType(f"model_file_{digest(str(path))}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    imported: dict[str, ModuleType] = {}
    try:
        with _importing_from(path.parent, imported):
            exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except Exception as error:  # the user's code may raise anything
        raise ClutrrError(f"Running {path} raised {type(error).__name__}: {error}") from error
    for value in vars(module).values():
        if isinstance(value, type) and value.__module__ in (module.__name__, *imported):
            _NEIGHBOURS[value] = path.parent, imported
    return module


@contextmanager
def neighbours_of(cls: type) -> Iterator[None]:
    """The block in which a model works. It does nothing for a class that came from no such file."""
    with _importing_from(*_NEIGHBOURS[cls]) if cls in _NEIGHBOURS else nullcontext():
        yield


@contextmanager
def _importing_from(folder: Path, imported: dict[str, ModuleType]) -> Iterator[None]:
    """Put the folder's modules in place of any others of their names. `imported` keeps them in between."""
    names = {module.name for module in pkgutil.iter_modules([str(folder)])}
    # A folder with no __init__.py is a package too, unless a real one has its name.
    names |= {entry.name for entry in folder.glob("*/") if not PathFinder.find_spec(entry.name)}
    names -= {"clutrr_lib", "__main__", *sys.stdlib_module_names}

    def take_out() -> dict[str, ModuleType]:
        return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] in names}

    others = take_out()
    sys.modules.update(imported)
    sys.path.insert(0, str(folder))
    try:
        yield
    finally:
        sys.path.remove(str(folder))
        imported.update(take_out())
        sys.modules.update(others)
