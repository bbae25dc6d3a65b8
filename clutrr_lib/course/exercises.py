"""Checks for exercises: accept a right answer, explain a wrong one, and wait for a missing one."""

import linecache
import os
import re
import reprlib
import sys
import traceback
from collections.abc import Collection, Iterator
from contextlib import contextmanager, redirect_stderr
from math import isclose
from typing import Any

CORRECT = "✓ Correct."
UNSOLVED = "○ Not solved yet."
WRONG = "✗ Not quite."


@contextmanager
def check(*answers: Any, stop: bool = True) -> Iterator[None]:
    """Run a block of assertions on an exercise and print the verdict.

    An exercise is unsolved if it raises NotImplementedError or one of `answers` is still `...`.
    The student copy has `stop=False`, so that Run All carries on; elsewhere a failure is an error.
    It always is when nbgrader validates or marks, since that is how nbgrader sees it.
    """
    is_marked = "NBGRADER_EXECUTION" in os.environ
    try:
        with redirect_stderr(sys.stdout if is_marked else sys.stderr):  # nbgrader fails a cell that warns
            yield
        if any(answer is ... for answer in answers):
            raise NotImplementedError("An answer is still `...`.")
    except Exception as error:
        if is_marked:
            raise AssertionError(_verdict(error, answers)) from None
        if stop:
            raise
        print(_verdict(error, answers))
    else:
        print(CORRECT)


def expect(got: Any, wanted: Any, hint: str = "", tolerance: float = 1e-5) -> None:
    """Assert that two values are equal. Tensors, arrays and floats may differ by `tolerance`."""
    if hasattr(got, "shape") and hasattr(wanted, "shape") and tuple(got.shape) != tuple(wanted.shape):
        raise AssertionError(f"Got shape {tuple(got.shape)}, expected {tuple(wanted.shape)}. {hint}".strip())
    got, wanted = _plain(got), _plain(wanted)
    if not _same(got, wanted, tolerance):
        short = reprlib.Repr()
        short.maxstring = short.maxother = 100
        raise AssertionError(f"Got {short.repr(got)}, expected {short.repr(wanted)}. {hint}".strip())


def _plain(value: Any) -> Any:
    """Tensors, arrays and pandas objects as numbers, lists and dicts."""
    if hasattr(value, "to_dict"):
        return value.to_dict()
    return value.tolist() if hasattr(value, "tolist") else value


def _same(a: Any, b: Any, tolerance: float) -> bool:
    a, b = _plain(a), _plain(b)
    if isinstance(a, list | tuple) and isinstance(b, list | tuple):
        return len(a) == len(b) and all(_same(x, y, tolerance) for x, y in zip(a, b, strict=True))
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(_same(a[key], b[key], tolerance) for key in a)
    if isinstance(a, int | float) and isinstance(b, int | float) and float in (type(a), type(b)):
        return isclose(a, b, rel_tol=tolerance, abs_tol=tolerance)
    return bool(a == b)


def _verdict(error: Exception, answers: Collection[Any]) -> str:
    """What to tell a student whose check raised `error`."""
    if isinstance(error, NotImplementedError) or any(answer is ... for answer in answers):
        return UNSOLVED
    verdict = f"{WRONG} {_explain(error)}"
    if any(answer is None for answer in answers) or re.search("Got None|NoneType", str(error)):
        verdict += "\n    Something is None. Is a `return` missing?"
    return verdict


def _explain(error: Exception) -> str:
    """An error, with the last line that it passed in the notebook rather than in a library."""
    if isinstance(error, AssertionError) and str(error):
        return str(error)
    _, *frames = traceback.walk_tb(error.__traceback__)  # the first is `check`'s, and the next its block's
    notebook = frames[0][0].f_globals
    frame, number = [(frame, number) for frame, number in frames if frame.f_globals is notebook][-1]
    line = linecache.getline(frame.f_code.co_filename, number).strip()
    if isinstance(error, AssertionError):
        return f"This does not hold: {line}"
    return f"{type(error).__name__}: {error}\n    at: {line}"
