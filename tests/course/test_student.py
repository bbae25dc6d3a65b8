import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output

from clutrr_lib.cli import main
from clutrr_lib.course import sources
from clutrr_lib.course.student import stub
from clutrr_lib.errors import ClutrrError

SOLVED = "def f(x):\n    # BEGIN SOLUTION\n    y = 'secret'\n\n    return y\n    # END SOLUTION"


def test_stubs():
    blank = "def f(x):\n    raise NotImplementedError  # your code here"
    assert stub(f"{SOLVED}\nkept = 1\n{SOLVED}") == f"{blank}\nkept = 1\n{blank}"
    assert stub("a = f(b=1)  # SOLUTION") == "a = ...  # your answer here"
    assert stub("with check():\n    pass") == "with check(stop=False):\n    pass"
    assert stub("with check(a, b):\n    pass") == "with check(a, b, stop=False):\n    pass"


@pytest.mark.parametrize(
    "source",
    [
        "def f():\n    # BEGIN SOLUTION\n    return 1",
        "def f():\n    # BEGIN SOLUTION\n    return 1\n" + SOLVED,
        "# BEGIN SOLUTION\na = 1\n# END SOLUTION",
        "a = [  # SOLUTION\n    1,\n]",
        "a = [\n    1,\n]  # SOLUTION",
    ],
)
def test_a_misplaced_marker_is_refused(source):
    with pytest.raises(ClutrrError, match="Misplaced"):
        stub(source)


@pytest.fixture
def master(write, monkeypatch):
    def shows(source, text, *tags):
        return new_code_cell(source, outputs=[new_output("stream", text=text)], metadata={"tags": list(tags)})

    cells = [
        shows(SOLVED, "secret"),
        shows("with check():\n    f(1)", "secret"),
        shows("1", "secret", "spoiler"),
    ]
    cells += [new_markdown_cell("secret", metadata={"tags": ["solution"]}), shows("2", "harmless")]
    path = write("01_lesson", *cells)
    monkeypatch.setattr(sources, "NOTEBOOKS", path.parent)
    return path


def test_the_copy_gives_nothing_away(master, tmp_path):
    assert main(["course", "copy", "mine"]) == main(["course", "copy", "theirs", "--solutions"]) == 0
    text = (tmp_path / "mine" / master.name).read_text()
    assert "secret" not in text and "harmless" in text
    assert sources.read(tmp_path / "theirs" / master.name) == sources.read(master)


def test_the_copy_keeps_work_and_adds_what_is_missing(master, write, tmp_path, capsys):
    main(["course", "copy", "mine"])
    (tmp_path / "mine" / master.name).write_text("my work")
    write("02_new")
    assert main(["course", "copy", "mine", "--solutions"]) == 0
    assert (tmp_path / "mine" / master.name).read_text() == "my work"
    assert (tmp_path / "mine" / "02_new.ipynb").exists()
    assert "Copied 1 of 2" in capsys.readouterr().out
