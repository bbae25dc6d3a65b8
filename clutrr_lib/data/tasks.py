"""A task is a kind of noise and a chain length. The original generator writes ("supporting", 3) as 2.3."""

import re
from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any

from clutrr_lib.data.noise import NEW_PEOPLE
from clutrr_lib.data.puzzle import NOISES
from clutrr_lib.errors import MAX_K, MAX_PEOPLE, MAX_ROWS, ClutrrError, check_choice

Task = tuple[str, int]  # one of NOISES, and k
OFF_PATH_K, OFF_PATH_FACTS = 10, 6  # the most. Larger puzzles would take seconds each


def parse_tasks(text: str) -> list[Task]:
    """Read the original's notation: "1.2,2.3" is clean at k=2 and supporting at k=3."""
    tasks = []
    for code in str(text).replace(",", " ").split():
        if not (match := re.fullmatch(rf"([1-{len(NOISES)}])\.([0-9]{{1,9}})", code)):
            raise ClutrrError(f"A task is 1 to {len(NOISES)}, a dot and k, as in 1.2,2.3; not {code!r}.")
        tasks.append((NOISES[int(match[1]) - 1], int(match[2])))
    return check_tasks(tasks, noise_amount=1)


def task_code(task: Task) -> str:
    noise, k = task
    return f"{NOISES.index(noise) + 1}.{k}"


def all_tasks(noises: str | Sequence[str], lengths: int | Iterable[int]) -> list[Task]:
    """Each noise at each length."""
    checked = [whole_number("k", k, 2, MAX_K) for k in _one_or_many(lengths)]
    return [(noise, k) for noise in _one_or_many(noises) for k in checked]


def check_tasks(tasks: Sequence[Task], noise_amount: int) -> list[Task]:
    checked = []
    for task in tasks:
        if not isinstance(task, tuple | list) or len(task) != 2:
            raise ClutrrError(f"A task is a noise and a length, such as ('clean', 3), not {task!r}.")
        check_choice("noise", task[0], NOISES)
        noise, k = task[0], whole_number("k", task[1], 2, MAX_K)
        if (noise, k) in checked:
            raise ClutrrError(f"Task {task_code((noise, k))} ({noise}, k={k}) is given twice.")
        if k + 1 + noise_amount * NEW_PEOPLE.get(noise, 0) > MAX_PEOPLE:
            raise ClutrrError(f"A story has at most {MAX_PEOPLE} people: lower noise_amount for k={k}.")
        if noise == "off-path" and not (k <= OFF_PATH_K and 1 <= noise_amount <= OFF_PATH_FACTS):
            raise ClutrrError(
                f"An off-path puzzle has k up to {OFF_PATH_K} and a noise_amount from 1 to {OFF_PATH_FACTS}."
            )
        checked.append((noise, k))
    return checked


def whole_number(what: str, value: object, low: int = 0, high: int = MAX_ROWS) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise ClutrrError(f"{what} must be a whole number from {low:,} to {high:,}, not {value!r}.")
    return int(value)


def _one_or_many(value: Any) -> Iterable[Any]:
    """Not a list, so that a huge range is refused at its first bad value."""
    return value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
