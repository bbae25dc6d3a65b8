"""The files that install and describe the project agree."""

import re
import tomllib
from pathlib import Path

from packaging.requirements import Requirement

import clutrr_lib as cl

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
ON_CONDA = {
    "jupyter-client": "jupyter_client",
    "matplotlib": "matplotlib-base",
    "seaborn": "seaborn-base",
    "torch": "pytorch",
    "torch-geometric": "pytorch_geometric",
}
# From pip-freeze.txt in github.com/googlecolab/backend-info.
ON_COLAB = {
    "ipykernel": "6.17.1",
    "ipython": "7.34.0",
    "ipywidgets": "7.7.1",
    "jupyter-client": "7.4.9",
    "nbclient": "0.10.4",
    "numpy": "2.1.3",
    "pandas": "2.2.3",
    "torch": "2.11.0",
}


def test_every_dependency_is_pinned_within_its_range():
    text = (ROOT / "constraints.txt").read_text()
    pins = dict(re.findall(r"^([\w-]+)(?:==|>=\S+,<=)(\S+)$", text, re.MULTILINE))
    for group in [PROJECT["dependencies"], *PROJECT["optional-dependencies"].values()]:
        for wanted in map(Requirement, group):
            assert pins[wanted.name] in wanted.specifier


def test_conda_has_the_same_ranges():
    listed = re.findall(r"^  - (\S+)$", (ROOT / "environment.yml").read_text(), re.MULTILINE)
    for wanted in map(Requirement, PROJECT["dependencies"]):
        assert f"{ON_CONDA.get(wanted.name, wanted.name)}{wanted.specifier}" in listed


def test_the_ranges_admit_what_colab_pins():
    ranges = {wanted.name: wanted.specifier for wanted in map(Requirement, PROJECT["dependencies"])}
    assert not [name for name, version in ON_COLAB.items() if version not in ranges[name]]


def test_the_citation_is_for_this_version():
    assert f"\nversion: {cl.__version__}\n" in (ROOT / "CITATION.cff").read_text()
