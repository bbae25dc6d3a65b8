"""A notebook's parameters. papermill only warns of unknown names and injects most values as strings."""

import ast
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from clutrr_lib.course.sources import read, tags
from clutrr_lib.errors import ClutrrError, check_choice
from clutrr_lib.models.settings import PRESETS

TYPE_NAMES = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


def defaults(path: Path) -> dict[str, Any]:
    """The names and values in the parameters cell."""
    cells = [cell for cell in read(path).cells if "parameters" in tags(cell)]
    if len(cells) != 1:
        raise ClutrrError(f"{path.name} needs one cell tagged `parameters`, and has {len(cells)}.")
    values = {}
    try:
        for statement in ast.parse(cells[0].source).body:
            match statement:
                case ast.Assign(targets=[ast.Name(id=name)], value=value):
                    values[name] = ast.literal_eval(value)
                case _:
                    raise ValueError
    except (SyntaxError, ValueError):
        raise ClutrrError(f"{path.name}: the parameters cell may hold only `name = literal` lines.") from None
    return values


def parse(name: str, text: str, default: Any) -> Any:
    """Read a value from the command line as the type of its default. A list is `[4,5]` or `4,5`."""
    if isinstance(default, list | tuple):
        inside = text.strip().removeprefix("[").removesuffix("]").strip().removesuffix(",")
        items = [item.strip().strip("'\"") for item in inside.split(",")] if inside else []
        like = max(default, key=lambda item: isinstance(item, float), default="")
        return [parse(f"Each item of {name}", item, like) for item in items]
    if type(default) not in TYPE_NAMES:
        raise ClutrrError(f"{name} cannot be set from the command line: its default is {default!r}.")
    try:
        if isinstance(default, bool):
            return {"true": True, "false": False}[text.lower()]
        value = type(default)(text)
        if not isinstance(value, float) or math.isfinite(value):
            return value
    except (KeyError, ValueError):
        pass
    raise ClutrrError(f"{name} must be {TYPE_NAMES[type(default)]}, like {default!r}, not {text!r}.")


def list_of(kind: type, value: Any) -> list[Any]:
    """A notebook's list parameter. Plain papermill injects `2,3` as text, and `3` as a number."""
    text = ",".join(map(str, value)) if isinstance(value, list | tuple | range) else str(value)
    return parse("the list", text, [kind()])


def assign(paths: Sequence[Path], given: Mapping[str, str]) -> dict[Path, dict[str, Any]]:
    """Give each notebook those of the parameters that it has. A name that none has is refused."""
    known = {path: defaults(path) for path in paths}
    for name in given:
        check_choice("parameter", name, sorted({name for values in known.values() for name in values}))
    if "preset" in given:
        check_choice("preset", given["preset"], PRESETS)
    return {
        path: {name: parse(name, text, values[name]) for name, text in given.items() if name in values}
        for path, values in known.items()
    }
