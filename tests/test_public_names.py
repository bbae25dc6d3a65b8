"""docs/public-names.md lists what exists, and all that the lessons and the docs use."""

import inspect
import pkgutil
import re
from pathlib import Path

import pytest

import clutrr_lib as cl
from clutrr_lib.course import sources

ROOT = Path(__file__).parents[1]
TOP, BY_MODULE = (ROOT / "docs" / "public-names.md").read_text(encoding="utf-8").split("## By their module")


def listed():
    for module, names in re.findall(r"^\| `([\w.]+)` \| (.*) \|$", BY_MODULE, re.MULTILINE):
        yield from (f"clutrr_lib.{module}.{name}" for name in re.findall(r"`(\w+)`", names))


def used():
    pages = [path.read_text(encoding="utf-8") for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]]
    pages += ["\n".join(cell.source for cell in sources.read(path).cells) for path in sources.find()]
    for page in pages:
        for module, names in re.findall(r"from (clutrr_lib\.[\w.]+) import (\w+(?:, \w+)*)", page):
            for name in names.split(", "):
                is_module = inspect.ismodule(pkgutil.resolve_name(f"{module}.{name}"))
                members = re.findall(rf"(?<![\w./]){name}(\.\w+)", page) if is_module else [""]
                yield from (f"{module}.{name}{member}" for member in members)


def test_the_page_lists_the_names_of_the_package():
    rows = "\n".join(line for line in TOP.splitlines() if line.startswith("|"))
    assert set(re.findall(r"`(\w+)`", rows)) == set(cl.__all__)
    assert all(getattr(cl, name) for name in cl.__all__)


def test_every_listed_name_exists_and_every_used_one_is_listed():
    assert all(pkgutil.resolve_name(name) for name in listed())
    assert not set(used()) - set(listed())


@pytest.mark.slow
def test_an_editor_completes_public_names_and_knows_their_arguments():
    import jedi

    project = jedi.Project(ROOT)
    [completion] = jedi.Script("import clutrr_lib as cl\ncl.tr", project=project).complete()
    [signature] = jedi.Script("import clutrr_lib as cl\ncl.train(", project=project).get_signatures()
    assert completion.name == "train" and "data: Dataset" in signature.to_string()
