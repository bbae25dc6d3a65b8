"""Finding and reading the notebooks."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from clutrr_lib.errors import ClutrrError, check_choice

HERE = Path(__file__).parent
INSTALLED = (HERE / "notebooks").is_dir()  # a wheel carries a copy of notebooks/; a checkout uses its own
NOTEBOOKS = HERE / "notebooks" if INSTALLED else HERE.parents[1] / "notebooks"


def find(names: Sequence[str] = (), folder: str | Path | None = None) -> list[Path]:
    """The notebooks with these names or numbers (`07_generalization_curves`, `07`, `7`), or all."""
    folder = Path(folder or NOTEBOOKS).expanduser()
    paths = {path.stem: path for path in sorted(folder.glob("*.ipynb"))}
    if not paths:
        raise ClutrrError(f"There are no notebooks in {folder}.")
    chosen = []
    for name in names:
        stem = name.removesuffix(".ipynb")
        numbered = [s for s in paths if stem.isdigit() and s.startswith(f"{stem:0>2}_")]
        if not numbered:
            check_choice("notebook", stem, paths)
        chosen += numbered or [stem]
    return [paths[stem] for stem in dict.fromkeys(chosen or paths)]


def read(path: Path) -> Any:
    import nbformat  # slow to import, and a lesson that wants only `check` has no use for it

    try:
        return nbformat.read(path, as_version=4)
    except (ValueError, AttributeError, nbformat.ValidationError) as error:
        raise ClutrrError(f"{path} is not a notebook: {str(error).splitlines()[0]}") from None


def as_bytes(notebook: Any) -> bytes:
    import nbformat

    return (nbformat.writes(notebook) + "\n").encode()


def tags(cell: Any) -> list[str]:
    return cell.metadata.get("tags", [])
