"""Finding what each student handed in. A notebook is known by its content, whatever its name."""

import json
import shutil
import tempfile
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from clutrr_lib.errors import MAX_UNPACKED_BYTES, ClutrrError

SUFFIXES = (".ipynb", ".txt", ".json", "")  # browsers and mail programs rename notebooks
LEAST_SHARE = 1 / 3  # of a lesson's lines, in a copy of it


@dataclass
class Copy:
    """A notebook that a student handed in."""

    path: Path  # within the student's scratch folder
    code: list[str]


@dataclass
class Student:
    name: str
    sources: list[Path] = field(default_factory=list)  # a folder, a zip, or both
    copies: dict[Path, list[Copy]] = field(default_factory=dict)  # of each lesson
    notes: list[str] = field(default_factory=list)  # on files that cannot be read


def lines_of(cells: Iterable[str]) -> set[str]:
    return {line.strip() for cell in cells for line in cell.splitlines()} - {""}


def find_students(folder: Path, skip: Path) -> list[Student]:
    """A student for each folder or zip."""
    students: dict[str, Student] = {}
    for path in sorted(folder.iterdir()):
        is_work = path.is_dir() or path.suffix.lower() == ".zip"
        if is_work and not _is_clutter(path.name) and path.resolve() != skip.resolve():
            name = path.name if path.is_dir() else path.stem
            students.setdefault(name, Student(name)).sources.append(path)
    return list(students.values())


def find_copies(student: Student, lessons: Mapping[Path, set[str]]) -> None:
    """Sort a student's notebooks by lesson, given the lines of each lesson."""
    with scratch_copy(student.sources, student.notes) as folder:
        for path in sorted(folder.rglob("*")):
            if not path.is_file() or path.suffix.lower() not in SUFFIXES:
                continue
            try:  # as plain JSON, since only the cells' text matters and copied cells may break the format
                cells = [
                    (c["cell_type"], "".join(c["source"])) for c in json.loads(path.read_bytes())["cells"]
                ]
            except (ValueError, KeyError, TypeError, RecursionError) as error:
                if ".ipynb" in path.name.lower():
                    student.notes.append(f"{path.name} is not a notebook. {type(error).__name__}: {error}")
                continue
            lines = lines_of(source for _, source in cells)
            shared = {lesson: len(lines & its_lines) for lesson, its_lines in lessons.items()}
            lesson = max(shared, key=lambda one: (shared[one], one.stem in path.name, -len(lessons[one])))
            if shared[lesson] >= LEAST_SHARE * len(lessons[lesson]):
                code = [source for kind, source in cells if kind == "code"]
                student.copies.setdefault(lesson, []).append(Copy(path.relative_to(folder), code))


@contextmanager
def scratch_copy(sources: Sequence[Path], notes: list[str]) -> Iterator[Path]:
    """A temporary folder with a student's files, and their zips unpacked. `notes` is told what fails."""
    with tempfile.TemporaryDirectory(prefix=".", ignore_cleanup_errors=True) as scratch:  # not itself copied
        folder = Path(scratch)
        for source in sources:
            _add(source, folder if source.is_dir() else folder / source.name, notes)
        yield folder


def _add(source: Path, target: Path, notes: list[str]) -> None:
    try:
        if source.is_dir():
            target.mkdir(exist_ok=True)
            for path in source.iterdir():
                if not _is_clutter(path.name) and not path.is_symlink():  # a link may lead to the solutions
                    _add(path, target / path.name, notes)
            return
        shutil.copyfile(source, target)
        if source.suffix.lower() == ".zip":
            with zipfile.ZipFile(source) as archive:
                if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                    raise ClutrrError(f"it is above the limit of {MAX_UNPACKED_BYTES // 10**9} GB, unpacked")
                names = [name for name in archive.namelist() if not any(map(_is_clutter, Path(name).parts))]
                archive.extractall(f"{target}.unpacked", names)
    except Exception as error:  # a damaged or locked zip fails in many ways
        notes.append(f"{source.name} cannot be read: {error}")


def _is_clutter(name: str) -> bool:
    """Jupyter's checkpoints, a Mac's extras, or a copy of the library that would stand in for ours."""
    return name.startswith(".") or name in ("__MACOSX", "clutrr_lib")
