"""Parse the cells of the original's layout. Its lists are Python literals, which are never run."""

import ast
import json
import re
from collections.abc import Iterator
from functools import lru_cache

from clutrr_lib.data.puzzle import TASKS
from clutrr_lib.errors import ClutrrError
from clutrr_lib.kinship.relations import KIND_OF, Fact, Step

Edges = tuple[tuple[int, int], ...]
_GENDER = {"male": "male", "female": "female", "m": "male", "f": "female", "": ""}
_STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")


@lru_cache(maxsize=1024)
def word(text: str) -> str:
    """One of the 22 words, however it is capitalised or hyphenated."""
    name = re.sub(r"[\s_\-‐-―]+", "-", text.strip().lower()).replace("neice", "niece")
    if name not in KIND_OF:
        hint = (
            "A numbered answer needs the target_text column." if name.isdigit() else "Use a word like 'aunt'."
        )
        raise ClutrrError(f"{text[:60]!r} is not one of the 22 relations. {hint}")
    return name


def strings(cell: str, column: str) -> list[str]:
    """The strings of a Python or JSON literal, however nested, in order. Quotes may be left out."""
    if not cell:
        return []
    # The usual case, and far quicker than parsing: cut at the quotes and check what lies between.
    parts = cell.split("'")
    if len(parts) % 2 and "\\" not in cell and _is_frame("''".join(parts[::2])):
        return parts[1::2]
    for parse in (json.loads, ast.literal_eval, lambda c: ast.literal_eval(c.translate(_STRAIGHT_QUOTES))):
        try:
            return list(_flatten(parse(cell)))
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    bare = cell[1:-1] if cell[0] + cell[-1] in ("()", "[]") else cell
    if re.search(r"""[()\[\]{}"]|(^|,)\s*'""", bare):
        raise ClutrrError(f"{column} is not a list of words: {cell[:60]!r}.")
    return [part.strip() for part in re.split("[,;]", bare)]


@lru_cache(maxsize=1024)
def _is_frame(frame: str) -> bool:
    """Whether this is a well-formed literal of empty strings."""
    try:
        return not frame.strip("()[]{},: '") and not any(_flatten(ast.literal_eval(frame)))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return False


def _flatten(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | tuple | dict):
        for item in value.items() if isinstance(value, dict) else value:
            yield from _flatten(item)
    else:
        raise TypeError(value)


def number(cell: str, column: str) -> int | None:
    if cell and not re.fullmatch(r"\d{1,9}([.,]0{1,2})?", cell):
        raise ClutrrError(f"{column} should be a whole number, not {cell[:60]!r}.")
    return int(re.split("[.,]", cell)[0]) if cell else None


@lru_cache(maxsize=1024)
def task(cell: str) -> tuple[str | None, int | None]:
    """The task and k of `task_2.3`."""
    if not cell or cell.lower() in TASKS:
        return cell.lower() or None, None
    if not (match := re.fullmatch(r"(?:task[_ ]?)?([1-7])(?:\.(\d{1,9}))?", cell.lower())):
        raise ClutrrError(
            f"task_name should be a task from 1 to 7 and k, as in 'task_1.3', not {cell[:60]!r}."
        )
    return TASKS[int(match[1]) - 1], int(match[2]) if match[2] else None


@lru_cache(maxsize=4096)
def pattern(cell: str) -> tuple[str, ...]:
    """The words of `wife-mother-in-law-son`."""
    return tuple(map(word, re.split("-(?!in-law|law)", cell.lower()))) if cell else ()


@lru_cache(maxsize=4096)
def words(cell: str) -> tuple[str, ...]:
    return tuple(map(word, strings(cell, "edge_types")))


def people(cell: str) -> dict[str, str]:
    """Names and genders from `Ann:female,Bob:male`, in the order that numbers the nodes."""
    if cell.startswith("{"):
        flat = strings(cell, "genders")
        cell = ",".join(f"{name}:{gender}" for name, gender in zip(flat[::2], flat[1::2], strict=False))
    found: dict[str, str] = {}
    start = ""  # of a name with a comma in it
    for part in cell.split("," if "," in cell else ";"):
        name, colon, gender = part.rpartition(":")
        if not colon:
            start += part and part + ","
            continue
        name, gender, start = (start + name).strip(), gender.strip().lower(), ""
        if not name or gender not in _GENDER:
            raise ClutrrError(f"genders has {part[:60]!r}. Write 'Ann:female' or 'Bob:male'.")
        if name in found:
            raise ClutrrError(f"genders names {name!r} twice. Give each person a name of their own.")
        found[name] = _GENDER[gender]
    if start:
        raise ClutrrError(f"genders should read like 'Ann:female,Bob:male', not {cell[:60]!r}.")
    return found


@lru_cache(maxsize=4096)
def edges(cell: str) -> Edges:
    pair = r"[(\[]\s*(\d{1,9})\s*,\s*(\d{1,9})\s*[)\]]"
    if not re.fullmatch(r"([(\[][\s,]*[)\]])?|[\s,]*", re.sub(pair, "", cell)):
        raise ClutrrError(f"story_edges should read like [(0, 1), (1, 2)], not {cell[:60]!r}.")
    return tuple((int(a), int(b)) for a, b in re.findall(pair, cell))


@lru_cache(maxsize=4096)
def distance(graph: Edges, start: int, end: int) -> int | None:
    """The fewest edges, taken either way, from `start` to `end`."""
    both_ways = graph + tuple((b, a) for a, b in graph)
    reached = {start}
    for steps in range(len(graph) + 1):
        if end in reached:
            return steps
        reached |= {b for a, b in both_ways if a in reached}
    return None


def proof(cell: str) -> tuple[Step, ...]:
    """Files list each result before the two facts behind it, last step first."""
    flat = strings(cell, "proof_state")
    if len(flat) % 9:
        raise ClutrrError("proof_state should give three facts of three words for each step.")
    facts = list(map(Fact, flat[::3], map(word, flat[1::3]), flat[2::3]))
    return tuple(map(Step, facts[1::3], facts[2::3], facts[::3]))[::-1]
