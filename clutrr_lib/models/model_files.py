"""A user's model in a file, given as FILE.py:Class. Like a script, the file can import its neighbours.

Two files may each have a neighbour called `layers`. So a file's neighbours can be imported only while its
model is at work, and the rest of the program never meets them.
"""

import pkgutil
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType

from clutrr_lib.errors import ClutrrError, check_choice
from clutrr_lib.storage import digest

OURS = "clutrr_lib"


class ModelFile:
    """One run of a file, with the neighbours that it has imported."""

    def __init__(self, path: Path) -> None:
        self.folder, self.sources = path.parent, {path: path.read_bytes()}
        self.neighbours: dict[str, ModuleType] = {}
        module = ModuleType(f"model_file_{digest(str(path))}")
        module.__file__ = str(path)
        sys.modules[module.__name__] = module
        try:
            with self.at_work():
                exec(compile(self.sources[path], path, "exec"), vars(module))
        except Exception as error:  # the user's code may raise anything
            raise ClutrrError(f"Running {path} raised {type(error).__name__}: {error}") from error
        self.classes = {name: value for name, value in vars(module).items() if isinstance(value, type)}
        self.digest = digest(sorted(source.hex() for source in self.sources.values()))
        _FILE_OF.update({cls: self for cls in self.classes.values() if not cls.__module__.startswith(OURS)})

    @property
    def is_edited(self) -> bool:
        return any(not path.exists() or path.read_bytes() != source for path, source in self.sources.items())

    @contextmanager
    def at_work(self) -> Iterator[None]:
        """Put the folder's modules in place of any others of their names."""
        names = {module.name for module in pkgutil.iter_modules([str(self.folder)])}
        # A folder with no __init__.py is a package too, unless a real one has its name.
        names |= {entry.name for entry in self.folder.glob("*/") if not PathFinder.find_spec(entry.name)}
        names -= {OURS, "__main__", *sys.stdlib_module_names}

        def take_out() -> dict[str, ModuleType]:
            return {name: sys.modules.pop(name) for name in list(sys.modules) if name.split(".")[0] in names}

        others = take_out()
        sys.modules.update(self.neighbours)
        sys.path.insert(0, str(self.folder))
        try:
            yield
        finally:
            sys.path.remove(str(self.folder))
            self.neighbours.update(take_out())
            sys.modules.update(others)
            for module in self.neighbours.values():
                if (file := getattr(module, "__file__", None)) and Path(file) not in self.sources:
                    self.sources[Path(file)] = Path(file).read_bytes()


_LATEST: dict[Path, ModelFile] = {}
_FILE_OF: dict[type, ModelFile] = {}


def class_in(file: str, name: str) -> type:
    """The file is run once, and again after an edit to it or to a neighbour that it imported."""
    path = Path(file).expanduser().resolve()
    if not path.is_file():
        raise ClutrrError(f"There is no file {file} to take the model {name} from.")
    if path not in _LATEST or _LATEST[path].is_edited:
        _LATEST[path] = ModelFile(path)
    check_choice(f"class in {file}:", name, _LATEST[path].classes)
    return _LATEST[path].classes[name]


def neighbours_of(cls: type) -> AbstractContextManager[None]:
    """The block in which a model works. It does nothing for a class that came from no such file."""
    return _FILE_OF[cls].at_work() if cls in _FILE_OF else nullcontext()


def source_of(cls: type) -> str:
    """A digest of a class's file and of what that imported as it ran, or "" if it came from no such file."""
    return _FILE_OF[cls].digest if cls in _FILE_OF else ""
