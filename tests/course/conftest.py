import nbformat
import pytest

PARAMETERS = 'preset = "class"\nseed = 0\nks = [2, 3]\nquick = True\nlr = 0.1\nrelease = ""'


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes a notebook of code cells into `source/`, in a temporary working folder."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "source").mkdir()

    def write(name, *sources, parameters=PARAMETERS):
        first = nbformat.v4.new_code_cell(parameters, metadata={"tags": ["parameters"]})
        cells = [nbformat.v4.new_code_cell(s) if isinstance(s, str) else s for s in sources]
        path = tmp_path / "source" / f"{name}.ipynb"
        nbformat.write(nbformat.v4.new_notebook(cells=[first, *cells]), path)
        return path

    return write
