"""The examples in the README and the docs work.

A page's Python blocks run in order, as one script, at the smallest size. To leave a block out, put
`<!-- not run: WHY -->` on the line before it.
"""

import ast
import re
import shlex
from pathlib import Path

import pytest

import clutrr_lib as cl
from clutrr_lib import cli
from clutrr_lib.data.formats.releases import RELEASES

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]

# What a page takes its reader to have already.
GIVEN = {
    "formats.md": """
import pandas
pandas.DataFrame({"text": ["[Al] has a son, [Bo]."], "query": ["Al, Bo"], "gold": ["son"]}).to_excel(
    "mine.xlsx", index=False
)
""",
    "sweeps.md": """
from clutrr_lib.models.lstm import LSTMMean
class MyModel(LSTMMean):
    def __init__(self, vocabulary, settings, heads=4):
        super().__init__(vocabulary, settings)
""",
    "writing-lessons.md": """
import pandas, torch
from types import SimpleNamespace
from clutrr_lib.course import check, expect
puzzle = SimpleNamespace(answer="aunt")
preset, results = "class", pandas.DataFrame({"k": [2], "accuracy": [1.0]})
""",
}


def blocks(page, language):
    """A page's blocks, each after enough blank lines that an error gives its line in the page."""
    text = page.read_text(encoding="utf-8")
    found = re.finditer(rf"^(<!-- not run: .+\n)?```{language}\n((?s:.*?))^```$", text, re.MULTILINE)
    return ["\n" * text.count("\n", 0, block.start(2)) + block[2] for block in found if not block[1]]


def pages_with(language):
    return pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, language)], ids=lambda p: p.name)


@pytest.fixture
def smallest(monkeypatch, tmp_path):
    """Whatever size a block asks for, it gets few rows, the smoke preset and one seed."""

    def overrule(name, **small):
        function = getattr(cl, name)
        monkeypatch.setattr(cl, name, lambda *args, **options: function(*args, **options | small))

    overrule("generate", train_rows=40, test_rows=4)
    overrule("train", preset="smoke")
    overrule("sweep", preset="smoke", seeds=1)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HF_DATASETS_CACHE", str(tmp_path / "datasets"))
    monkeypatch.setenv("HF_DATASETS_OFFLINE", "1")


@pytest.mark.slow
@pages_with("python")
def test_python_blocks_run(page, smallest, request):
    names = {"__name__": "__main__"}
    exec(GIVEN.get(page.name, ""), names)
    for block in blocks(page, "python"):
        tree = ast.parse(block, page)
        if any(isinstance(node, ast.Constant) and node.value in RELEASES for node in ast.walk(tree)):
            request.getfixturevalue("released")  # skips the rest of the page, rather than download
        exec(compile(tree, page, "exec"), names)


@pages_with("sh")
def test_clutrr_commands_are_spelt_right(page):
    for block in blocks(page, "sh"):
        for line in re.findall(
            r"^(?:\.venv/bin/)?clutrr ([^|>&\n]*)", block.replace("\\\n", ""), re.MULTILINE
        ):
            _, unknown = cli.parser().parse_known_args(shlex.split(line, comments=True))
            assert not unknown, line
