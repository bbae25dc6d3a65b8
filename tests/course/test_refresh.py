import pytest
from nbformat.v4 import new_code_cell, new_notebook, new_output

from clutrr_lib.cli import main
from clutrr_lib.course.refresh import local_paths
from clutrr_lib.course.sources import read

REFRESH = ["course", "refresh", "--from", "source"]
BARS = """
import os, tqdm, tqdm.auto
for bar in (tqdm.tqdm, tqdm.auto.tqdm):
    for _ in bar(range(3), desc="gat"):
        pass
print("data:", flush=True)
print(os.environ.get("CLUTRR_DATA"))
"""
WIDGET = """
import ipywidgets
display(ipywidgets.IntSlider()._repr_mimebundle_() | {"image/png": "AAAA"}, raw=True)
"""


@pytest.mark.parametrize(
    "text, local",
    [
        ("Saved in /home/ada/run", True),
        ("PosixPath('/tmp/x1')", True),
        (r"C:\Users\ada", True),
        ("https://example.org/home/page, figures/results/, 3/4, <b>x</b>", False),
    ],
)
def test_local_paths(text, local):
    notebook = new_notebook(cells=[new_code_cell(outputs=[new_output("stream", text=text)])])
    assert bool(list(local_paths(notebook))) == local


@pytest.mark.slow
def test_refresh_keeps_the_still_picture_and_repeats_exactly(write, monkeypatch):
    monkeypatch.setenv("CLUTRR_DATA", "somewhere")
    path = write("01_a", BARS, new_code_cell(WIDGET, metadata={"alt": "A slider"}), "1", "1")
    assert main(REFRESH) == 0
    first, cells = path.read_text(), read(path).cells
    assert [output.text for output in cells[1].outputs] == ["data:\nNone\n"]
    (picture,) = cells[2].outputs
    assert picture.data["image/png"] == "AAAA" and picture.metadata["image/png"]["alt"] == "A slider"
    assert "vnd.jupyter" not in first and "papermill" not in first
    assert len({cell.id for cell in cells}) == 5
    assert main(REFRESH) == 0 and path.read_text() == first


@pytest.mark.slow
@pytest.mark.parametrize(
    "source, reason",
    [
        ("import os\nos.getcwd()", "local path"),
        ("import ipywidgets\nipywidgets.IntSlider()", "no PNG"),
        ("open('cache/releases/train.csv')", "released data"),
        ("open('released/train.csv')", "released data"),
        ("open('data_089907f8.zip')", "released data"),
    ],
)
def test_an_unfit_run_leaves_the_source_alone(source, reason, write, monkeypatch, capsys):
    monkeypatch.setenv("CLUTRR_DATA", "released")
    path = write("01_a", source)
    before = path.read_bytes()
    with pytest.raises(SystemExit, match="1"):
        main(REFRESH)
    assert reason in capsys.readouterr().err and path.read_bytes() == before
