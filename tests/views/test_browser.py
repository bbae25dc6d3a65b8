"""The widgets in real JupyterLab. Set CLUTRR_SCREENSHOTS to a folder to keep a picture of each."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import pytest

import clutrr_lib as cl

FLAGS = "gpu quic background-networking component-update sync"
CELLS = [
    "import clutrr_lib as cl\ncl.puzzle_explorer(noise='supporting')",
    "data = cl.generate(train_rows=100, test_rows=20)\n"
    "runs = [cl.train(m, data, preset='smoke', progress=False) for m in ('lstm-attn', 'counting')]\n"
    "cl.curve_explorer(runs, preset='smoke')",
    "cl.workbench(data, *runs)",
]


@pytest.fixture
def lab(tmp_path):
    """The address of a notebook in a JupyterLab on loopback."""
    if not (shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium on PATH")
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in CELLS])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3", "language": "python"}
    nbformat.write(notebook, tmp_path / "widgets.ipynb")
    token = secrets.token_hex()
    folders = ("JUPYTER_RUNTIME_DIR", "JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "IPYTHONDIR")
    env = os.environ | {name: str(tmp_path / name) for name in folders} | {"JUPYTER_TOKEN": token}
    options = "--no-browser --allow-root --ip=127.0.0.1 --expose-app-in-browser --LabApp.news_url=None"
    offline = (
        "--LabApp.extension_manager=readonly --LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"
    )
    command = [sys.executable, "-m", "jupyterlab", *options.split(), *offline.split()]
    with subprocess.Popen(command, cwd=tmp_path, env=env) as server:
        try:
            for _ in range(600):
                time.sleep(0.2)
                if list(tmp_path.glob("JUPYTER_RUNTIME_DIR/jpserver-*.html")) or server.poll() is not None:
                    break
            [about] = tmp_path.glob("JUPYTER_RUNTIME_DIR/jpserver-*.json")
            port = json.loads(about.read_text())["port"]
            yield f"http://127.0.0.1:{port}/lab/tree/widgets.ipynb?token={token}"
        finally:
            server.terminate()


@pytest.mark.slow
def test_widgets_answer_in_jupyterlab(lab):
    playwright = pytest.importorskip("playwright.sync_api")
    expect = playwright.expect
    expect.set_options(timeout=120_000)

    def photograph(output, name):
        if folder := os.environ.get("CLUTRR_SCREENSHOTS"):
            output.screenshot(path=Path(folder) / f"{name}.png")

    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(
            executable_path=shutil.which("chromium") or shutil.which("chromium-browser"),
            args=["--no-first-run", *(f"--disable-{flag}" for flag in FLAGS.split())],
        )
        page = browser.new_page(viewport={"width": 1560, "height": 2300})
        page.set_default_timeout(120_000)
        page.goto(lab)
        session = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session"
        page.wait_for_function(f"{session}?.kernel?.status === 'idle'")
        page.evaluate("void window.jupyterapp.commands.execute('notebook:run-all-cells')")
        puzzles, curves, bench = (page.locator(".jp-CodeCell").nth(i) for i in range(3))

        three, four = (cl.make_puzzle(k, noise="supporting").story for k in (3, 4))
        bare = str.maketrans("", "", "[]")
        expect(puzzles).to_contain_text(three.translate(bare))
        expect(bench).to_contain_text("errors in 180 test rows")
        photograph(puzzles.locator(".jp-Cell-outputWrapper"), "puzzle_explorer")
        puzzles.locator(".noUi-handle").press("ArrowRight")
        expect(puzzles).to_contain_text(four.translate(bare))
        expect(puzzles).not_to_contain_text(three.translate(bare))

        expect(curves.locator(".legend")).to_contain_text("lstm-attn, published (Sinha 2019)")
        photograph(curves, "curve_explorer")
        curves.locator("select[multiple]").select_option(label=["mac", "solver"])
        expect(curves).to_contain_text("Not run on this data")
        curves.get_by_role("button", name="Train on generated data").click()
        expect(curves.locator(".gtitle")).to_contain_text("Data: generated in the explorer")
        photograph(curves, "curve_explorer_trained")

        bench.get_by_role("button", name="Ask").click()
        expect(bench).to_contain_text("this story comes without one")
        photograph(bench, "workbench")
        expect(page.locator(".jp-OutputArea [role=alert]")).to_have_count(0)
        browser.close()
