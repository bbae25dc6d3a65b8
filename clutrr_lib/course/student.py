"""The student copy of a notebook: the master with its solutions taken out."""

import copy
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from clutrr_lib.course.sources import as_bytes, read, tags
from clutrr_lib.errors import ClutrrError
from clutrr_lib.storage import atomic

BLOCK = re.compile(r"^( +)# BEGIN SOLUTION\n(?:(?!# BEGIN).)*?^ *# END SOLUTION$", re.MULTILINE | re.DOTALL)
VALUE = re.compile(r"^( *\w+ = ).*[^\s(\[{]  # SOLUTION$", re.MULTILINE)
CHECK = re.compile(r"^with check\((.*)\):", re.MULTILINE)


def stub(source: str) -> str:
    """Replace solutions by blanks, and let a failed check carry on."""
    source = BLOCK.sub(r"\1raise NotImplementedError  # your code here", source)
    source = VALUE.sub(r"\1...  # your answer here", source)
    if left := re.search(r".*# *(BEGIN |END )?SOLUTION.*", source):
        raise ClutrrError(f"Misplaced solution marker (see docs/writing-lessons.md): {left[0].strip()}")
    return CHECK.sub(lambda found: f"with check({found[1] + ', ' if found[1] else ''}stop=False):", source)


def student_copy(master: Any) -> Any:
    notebook = copy.deepcopy(master)
    notebook.cells = [cell for cell in notebook.cells if "solution" not in tags(cell)]
    for cell in notebook.cells:
        if cell.cell_type == "code":
            source = stub(cell.source)
            if source != cell.source or "spoiler" in tags(cell):
                cell.update(source=source, outputs=[], execution_count=None)
                cell.metadata.pop("alt", None)
    return notebook


def copy_course(paths: Sequence[Path], folder: Path, solutions: bool = False) -> list[Path]:
    """Write the notebooks into `folder`. Returns the files that were there already, and are untouched."""
    kept = []
    for path in paths:
        target = folder / path.name
        if target.exists() or target.is_symlink():
            kept.append(target)
            continue
        with atomic(target) as temporary:
            temporary.write_bytes(as_bytes(read(path) if solutions else student_copy(read(path))))
    return kept
