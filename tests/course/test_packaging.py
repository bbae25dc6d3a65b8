"""pyproject.toml, constraints.txt and environment.yml name the same packages."""

import re
import tomllib
from pathlib import Path

from packaging.requirements import Requirement

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
ON_CONDA = {
    "jupyter-client": "jupyter_client",
    "matplotlib": "matplotlib-base",
    "seaborn": "seaborn-base",
    "torch": "pytorch",
    "torch-geometric": "pytorch_geometric",
}


def test_every_dependency_is_pinned_within_its_range():
    pins = dict(re.findall(r"^(\S+)==(\S+)$", (ROOT / "constraints.txt").read_text(), re.MULTILINE))
    for group in [PROJECT["dependencies"], *PROJECT["optional-dependencies"].values()]:
        for wanted in map(Requirement, group):
            assert pins[wanted.name] in wanted.specifier


def test_conda_has_the_same_ranges():
    listed = re.findall(r"^  - (\S+)$", (ROOT / "environment.yml").read_text(), re.MULTILINE)
    for wanted in map(Requirement, PROJECT["dependencies"]):
        assert f"{ON_CONDA.get(wanted.name, wanted.name)}{wanted.specifier}" in listed
