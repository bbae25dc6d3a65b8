"""The key that tells whether a run has been done: a hash of its data, model, settings, seed and code."""

import dis
import hashlib
import inspect
import json
from pathlib import Path
from types import CodeType
from typing import Any

LIBRARY = Path(__file__).parents[1]
TRAINING_CODE = """models/*.py kinship/*.py data/shortcuts.py
    experiments/loop.py experiments/distill.py experiments/train.py"""


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def code_key(model: str | type) -> str:
    files = sorted(path for pattern in TRAINING_CODE.split() for path in LIBRARY.glob(pattern))
    own = None if isinstance(model, str) else _describe(model, model.__module__, set())
    return digest([path.read_text(encoding="utf-8") for path in files], own)


def _describe(thing: Any, module: str, seen: set[int]) -> Any:
    """A class's bytecode, with the helpers and constants it uses. A notebook's class has no source file."""
    if thing is None or isinstance(thing, bool | int | float | str | bytes):
        return repr(thing)
    if isinstance(thing, set | frozenset):
        return sorted(map(repr, thing))
    if isinstance(thing, tuple | list | dict):
        return [
            _describe(item, module, seen) for item in (thing.items() if isinstance(thing, dict) else thing)
        ]
    if isinstance(thing, CodeType):
        return [thing.co_code.hex(), thing.co_names, _describe(thing.co_consts, module, seen)]
    if hasattr(thing, "tolist") and not inspect.isclass(thing):  # a tensor or an array
        return repr(thing.tolist())
    thing = inspect.unwrap(getattr(thing, "fget", thing)) if not inspect.ismodule(thing) else thing
    if getattr(thing, "__module__", None) != module or id(thing) in seen:
        return getattr(thing, "__name__", type(thing).__name__)
    seen.add(id(thing))
    if inspect.isclass(thing):
        members = {
            k: v for k, v in sorted(vars(thing).items()) if not k.startswith("__") or inspect.isfunction(v)
        }
        return _describe([thing.__bases__, members], module, seen)
    if inspect.isfunction(thing):
        used = {name: thing.__globals__[name] for name in _names(thing.__code__) if name in thing.__globals__}
        cells = [cell.cell_contents for cell in thing.__closure__ or ()]
        return _describe(
            [thing.__code__, thing.__defaults__, thing.__kwdefaults__, used, cells], module, seen
        )
    return _describe([type(thing), getattr(thing, "__dict__", None)], module, seen)


def _names(code: CodeType) -> list[str]:
    """The global names that a function reads, its inner functions included."""
    names = [step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL"]
    return names + [name for inner in code.co_consts if isinstance(inner, CodeType) for name in _names(inner)]
