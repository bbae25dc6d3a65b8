import json
import sys

import pytest

from clutrr_lib.cli import main
from clutrr_lib.course import list_of
from clutrr_lib.course.parameters import assign, parse
from clutrr_lib.course.sources import find, read

RUN = ["course", "run", "--from", "source"]


@pytest.mark.parametrize(
    "text, default, value",
    [
        ("[4, 5]", [2], [4, 5]),
        ("4", [2], [4]),
        ("1,2", [1, 0.5], [1.0, 2.0]),
        ('["gat", "mac"]', ["rn"], ["gat", "mac"]),
        ("gat,lstm-attn", ["rn"], ["gat", "lstm-attn"]),
        ("False", True, False),
        ("1e-3", 0.1, 0.001),
        ("1", 0.1, 1.0),
        ("007", "", "007"),
    ],
)
def test_a_value_takes_the_type_of_its_default(text, default, value):
    assert repr(parse("x", text, default)) == repr(value)


def test_names_and_numbers(write):
    a, b = write("01_a"), write("10_b")
    assert find([], "source") == [a.relative_to(a.parents[1]), b.relative_to(b.parents[1])]
    assert find(["10", "1", "01", "01_a.ipynb"], a.parent) == [b, a]


def test_a_parameter_goes_to_the_notebooks_that_have_it(write):
    a, b = write("01_a"), write("02_b", parameters="seed = 0")
    assert assign([a, b], {"seed": "1", "ks": "4"}) == {a: {"seed": 1, "ks": [4]}, b: {"seed": 1}}


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("-p sed 1", "Did you mean 'seed'?"),
        ("-p seed 1.5", "seed must be a whole number"),
        ("-p quick 0", "quick must be true or false"),
        ("-p ks [2,x]", "Each item of ks must be a whole number"),
        ("-p lr nan", "lr must be a number"),
        ("--preset tiny", "Unknown preset"),
        ("--preset smoke -p preset class", "given twice"),
        ("1 3", "Unknown notebook '3'"),
        ("--output_dir source", "would overwrite"),
        ("--from nowhere", "no notebooks in nowhere"),
        ("--timeout 0", "at least 1"),
        ("--jobs 0", "at least 1"),
    ],
)
def test_bad_input_is_refused_before_anything_runs(arguments, message, write, tmp_path, capsys):
    write("01_a")
    assert main(RUN + arguments.split()) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line and not (tmp_path / "build").exists()


@pytest.mark.parametrize("content", ["", "[]", "{}", '{"nbformat": 4}'])
def test_a_broken_file_is_refused(content, write, capsys):
    write("01_a").write_text(content)
    assert main(RUN) == 2
    assert "is not a notebook" in capsys.readouterr().err


def test_a_computed_parameter_is_refused(write, capsys):
    write("01_a", parameters="ks = range(3)")
    assert main(RUN) == 2
    assert "literal" in capsys.readouterr().err


@pytest.mark.slow
def test_typed_values_reach_this_python_whatever_kernels_are_installed(write, tmp_path, monkeypatch):
    kernel = tmp_path / "jupyter" / "kernels" / "python3"
    kernel.mkdir(parents=True)
    spec = {"argv": ["no-such-python"], "display_name": "Other", "language": "python"}
    (kernel / "kernel.json").write_text(json.dumps(spec))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path / "jupyter"))
    write("01_a", "import sys\nprint([sys.executable, preset, seed, ks, quick, lr, release])")
    options = "--preset smoke -p ks [4,5] -p quick false -p lr 1e-3 -p release 12 --output_dir {out}"
    assert main(RUN + options.split()) == 0
    printed = read(tmp_path / "{out}" / "01_a.ipynb").cells[-1].outputs[0].text
    assert printed == f"{[sys.executable, 'smoke', 0, [4, 5], False, 0.001, '12']}\n"


@pytest.mark.slow
def test_a_failure_is_one_line_and_the_rest_still_run(write, tmp_path, capfd):
    failures = {
        "from clutrr_lib.course import *\nwith check():\n    expect(1, 2)": "Got 1, expected 2",
        "import time\ntime.sleep(600)": "more than 10 s",
        "import os\nos._exit(1)": "the kernel died",
        "raise SystemExit": "SystemExit",
    }
    for number, source in enumerate(failures):
        write(f"0{number}_bad", source, "1")
    write("09_good", "from clutrr_lib.course import *\nwith check(..., stop=False):\n    pass", "print(seed)")
    with pytest.raises(SystemExit, match="1"):
        main([*RUN, "--timeout", "10"])
    errors = capfd.readouterr().err  # a kernel that is shut down on a busy machine may add to them
    lines = [line for line in errors.splitlines() if line.startswith("clutrr: ")]
    for number, (line, reason) in enumerate(zip(lines, failures.values(), strict=True)):
        assert line.startswith(f"clutrr: 0{number}_bad failed") and reason in line
    assert "[IPKernelApp]" not in errors
    assert read(tmp_path / "build" / "09_good.ipynb").cells[-1].outputs[0].text == "0\n"


@pytest.mark.parametrize(
    ("given", "wanted"), [("2,3,4", [2, 3, 4]), ("[2, 3]", [2, 3]), (3, [3]), (range(2, 4), [2, 3])]
)
def test_a_list_parameter_takes_what_plain_papermill_injects(given, wanted):
    assert list_of(int, given) == wanted and list_of(str, "a,b") == list_of(str, ["a", "b"]) == ["a", "b"]


@pytest.mark.slow
def test_jobs_run_side_by_side_with_a_thread_each(write, tmp_path, monkeypatch, capfd):
    monkeypatch.setenv("OMP_NUM_THREADS", "4")
    meet = "import os, time\nos.mkdir('{}')\nwhile not os.path.exists('{}'):\n    time.sleep(0.1)"
    write("01_bad", meet.format("a", "b"), "1 / 0")
    write("02_good", meet.format("b", "a"), "print(os.environ['OMP_NUM_THREADS'])")
    with pytest.raises(SystemExit, match="1"):
        main([*RUN, "--jobs", "2", "--timeout", "60"])
    (line,) = capfd.readouterr().err.splitlines()
    assert line.startswith("clutrr: 01_bad failed") and "ZeroDivisionError" in line
    assert read(tmp_path / "build" / "02_good.ipynb").cells[-1].outputs[0].text == "1\n"


def test_your_own_copy_of_a_lesson_is_not_overwritten(write, tmp_path, capsys):
    source = write("01_toy", "x = 1")
    (tmp_path / "mine").mkdir()
    (mine := tmp_path / "mine" / source.name).write_text(
        worked := source.read_text().replace("x = 1", "x = 2")
    )
    assert main(["course", "run", "--from", "source", "--output_dir", "mine"]) == 2
    assert mine.read_text() == worked and "would overwrite" in capsys.readouterr().err
