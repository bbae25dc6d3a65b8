"""Running notebooks through papermill."""

import logging
import os
import sys
import sysconfig
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import papermill
from joblib import Parallel, delayed
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import CellTimeoutError, DeadKernelError

from clutrr_lib.course.parameters import assign
from clutrr_lib.course.sources import read
from clutrr_lib.errors import ClutrrError

CELL_SECONDS = 900
PAPER_CELL_SECONDS = 24 * 3600


class NotebookFailed(Exception):
    """A cell raised an error, ran out of time or killed its kernel. The message is one line."""


class ThisPython(AsyncKernelManager):
    """Starts the running interpreter, whatever kernels the user has installed."""

    environment: dict[str, str] = {}

    def __init__(self, **options: Any) -> None:
        super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **options)

    async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
        env = os.environ | self.environment
        env["PATH"] = sysconfig.get_path("scripts") + os.pathsep + env.get("PATH", "")  # for `!clutrr`
        env.pop("MPLBACKEND", None)  # any but the kernel's own would hide the pictures
        await super().start_kernel(**options | {"env": env})


class OneThread(ThisPython):
    """For kernels that run side by side."""

    environment = {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def side_by_side(function: Callable[[Any], Any], items: Iterable[Any], jobs: int) -> Iterator[Any]:
    """Yield `function(item)` as each ends. Threads are enough, since each only waits for its kernel."""
    parallel = Parallel(jobs, backend="threading", batch_size=1, return_as="generator_unordered")
    return parallel(delayed(function)(item) for item in items)


def execute(
    path: Path,
    output: Path,
    parameters: dict[str, Any],
    timeout: int,
    startup: str = "pass",
    alone: bool = True,
) -> Any:
    """Run one notebook into `output` and return it.

    The kernel runs the line `startup` first. Unless it is `alone`, it has one thread and no progress bar.
    """
    output.parent.mkdir(parents=True, exist_ok=True)
    logging.getLogger("papermill").setLevel(logging.CRITICAL)  # failures are reported below
    source, target = (str(p.absolute()).replace("{", "{{").replace("}", "}}") for p in (path, output))
    try:
        notebook = papermill.execute_notebook(
            source,  # papermill reads braces in a path as fields, hence the doubling
            target,
            parameters,
            kernel_name="python3",
            language="python",
            kernel_manager_class=ThisPython if alone else OneThread,
            extra_arguments=[f"--IPKernelApp.exec_lines={startup}", "--IPKernelApp.log_level=CRITICAL"],
            execution_timeout=timeout,
            start_timeout=180,
            progress_bar=alone and os.isatty(2) and {"desc": path.stem, "leave": False},
        )
        stops = [cell for cell in notebook.cells if cell.metadata.get("papermill", {}).get("exception")]
        if not stops:
            return notebook
        reason = f"In [{stops[0].execution_count}] raised SystemExit"  # which papermill takes for success
    except papermill.PapermillExecutionError as error:
        reason = f"In [{error.exec_count}] raised {error.ename}: {' '.join(error.evalue.split())[:300]}"
    except CellTimeoutError:
        reason = f"a cell ran for more than {timeout} s (--timeout sets the limit)"
    except DeadKernelError:
        reason = "the kernel died, perhaps for lack of memory"
    raise NotebookFailed(f"{path.stem} failed: {reason.rstrip(':. ')}. See {output}")


def run(
    paths: Sequence[Path], given: Mapping[str, str], folder: Path, timeout: int | None = None, jobs: int = 1
) -> bool:
    """Check every parameter, then run the notebooks into `folder`, `jobs` at a time. True if all succeed."""
    plan = assign(paths, given)
    for path in paths:  # it replaces only what papermill wrote
        there = folder / path.name
        if there.exists() and (there.samefile(path) or "papermill" not in read(there).metadata):
            raise ClutrrError(
                f"Running into {folder} would overwrite {path.name}. Give another --output_dir."
            )
    limit = timeout or (PAPER_CELL_SECONDS if given.get("preset") == "paper" else CELL_SECONDS)

    def run_one(path: Path) -> str | NotebookFailed:
        start = time.monotonic()
        try:
            execute(path, folder / path.name, plan[path], limit, alone=jobs == 1)
        except NotebookFailed as failure:
            return failure
        absent = [name for name in given if name not in plan[path]]
        note = f" (it has no {', '.join(absent)})" if absent else ""
        return f"{folder / path.name}  {time.monotonic() - start:.0f} s{note}"

    succeeded = True
    for outcome in side_by_side(run_one, plan, jobs):
        if isinstance(outcome, NotebookFailed):
            print(f"clutrr: {outcome}", file=sys.stderr)
            succeeded = False
        else:
            print(outcome, flush=True)
    return succeeded
