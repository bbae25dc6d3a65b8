import sys

import numpy as np
import pandas as pd
import pytest

import clutrr_lib as cl
from clutrr_lib.course import check, expect


def unsolved(x):
    raise NotImplementedError


@pytest.mark.parametrize(
    "double, verdict",
    [
        (lambda x: 2 * x, "✓ Correct.\n"),
        (lambda x: x * x, "✗ Not quite. Got 9, expected 6. Add it to itself.\n"),
        (lambda x: x / 0, "✗ Not quite. ZeroDivisionError: division by zero\n    at: (lambda x: x / 0"),
        (unsolved, "○ Not solved yet.\n"),
    ],
)
def test_a_student_gets_a_verdict_and_carries_on(double, verdict, capsys):
    with check(stop=False):
        expect(double(3), 6, "Add it to itself.")
    assert capsys.readouterr().out.startswith(verdict)


def test_a_bare_assertion_is_quoted(capsys):
    with check(stop=False):
        raise AssertionError
    assert "This does not hold: raise AssertionError" in capsys.readouterr().out


@pytest.mark.parametrize("wanted", ["aunt", ...])
def test_a_blank_answer_is_unsolved_whatever_the_block_does(wanted, capsys):
    with check(..., stop=False):
        expect(..., wanted)
    assert capsys.readouterr().out == "○ Not solved yet.\n"


def test_the_master_fails_on_wrong_and_unsolved():
    with pytest.raises(AssertionError), check():
        expect(1, 2)
    with pytest.raises(NotImplementedError), check():
        unsolved(1)
    with pytest.raises(NotImplementedError), check(...):
        pass


@pytest.mark.parametrize(
    "got, wanted",
    [(0.1 + 0.2, 0.3), (np.array([1.0, 2.0]), [1, 2]), ({"a": np.float32(0.1)}, pd.Series({"a": 0.1}))],
)
def test_expect_accepts(got, wanted):
    expect(got, wanted)


@pytest.mark.parametrize(
    "got, wanted",
    [(0.31, 0.3), (float("nan"), 1.0), ([1], [1, 1]), (None, np.ones(2)), (10**6, 10**6 + 1), ({1: 2}, {})],
)
def test_expect_refuses(got, wanted):
    with pytest.raises(AssertionError, match="Got .*, expected"):
        expect(got, wanted)


def test_expect_does_not_broadcast():
    with pytest.raises(AssertionError, match=r"Got shape \(2, 1\), expected \(2,\)"):
        expect(np.ones((2, 1)), np.ones(2))


def forgets(items):
    sorted(items)


def test_a_missing_return_is_suggested_and_the_students_line_quoted(capsys):
    with check(stop=False):
        cl.solve(forgets([]), {}, ("A", "B"))
    with check(stop=False):
        expect(forgets([]), [])
    with check(None, stop=False):
        expect(1, 2)
    with check(stop=False):
        expect(1, None)
    printed = capsys.readouterr().out
    assert printed.count("`return` missing") == 3
    assert 'at: cl.solve(forgets([]), {}, ("A", "B"))' in printed


def test_under_nbgrader_a_failure_is_an_error_and_a_warning_is_none(monkeypatch, capsys):
    monkeypatch.setenv("NBGRADER_EXECUTION", "validate")
    with pytest.raises(AssertionError, match="Not solved yet"), check(..., stop=False):
        pass
    with check(stop=False):
        print("a warning", file=sys.stderr)
    assert capsys.readouterr().err == ""
