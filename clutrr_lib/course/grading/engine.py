"""Running a notebook with nbgrader, as Run All would, but carrying on past a cell that fails or hangs."""

import logging
import time
from collections.abc import Sequence
from pathlib import Path
from subprocess import DEVNULL
from typing import Any

from nbclient.exceptions import CellTimeoutError, DeadKernelError
from nbformat.v4 import new_output
from nbgrader.preprocessors import Execute

from clutrr_lib.course.grading.submissions import scratch_copy
from clutrr_lib.course.runner import OneThread

INTERRUPT_SECONDS = 10  # for a cell to obey, before its kernel is replaced
STOPPED = "CellStopped"  # the name of the error that such a cell gets, or one that kills the kernel


class RunAll(Execute):
    """nbgrader's step, which keeps no output but errors and never tries a stopped cell again."""

    running: Any = None

    def preprocess_cell(self, cell: Any, resources: Any, index: int) -> tuple[Any, Any]:
        if not any(output.ename == STOPPED for output in cell.outputs):
            self.running, start = cell, time.monotonic()
            super().preprocess_cell(cell, resources, index)
            cell.metadata["seconds"] = time.monotonic() - start
        return cell, resources

    def output(self, outputs: Any, message: Any, *others: Any) -> Any:
        if message["msg_type"] == "error":  # an endless loop that prints would fill our memory
            return super().output(outputs, message, *others)


def execute(notebook: Any, sources: Sequence[Path], within: Path, timeout: int) -> None:
    """Run a notebook in place, in the folder `within` of a scratch copy of `sources`."""
    too_long = {"ename": STOPPED, "evalue": f"It ran for more than {timeout} s.", "traceback": []}
    while True:
        with scratch_copy(sources, notes=[]) as folder:
            step = RunAll(
                kernel_name="python3",
                kernel_manager_class=_kernel(cache=folder / ".cache"),
                extra_arguments=["--HistoryManager.enabled=False"],
                timeout=timeout,
                error_on_timeout=too_long,
                iopub_timeout=INTERRUPT_SECONDS,
                startup_timeout=180,
                shutdown_kernel="immediate",
                log=logging.Logger(__name__, logging.CRITICAL),  # a failure is reported as a verdict
            )
            try:
                step.preprocess(notebook, {"metadata": {"path": str(folder / within)}})
                return
            except (CellTimeoutError, DeadKernelError) as error:  # start again, without that cell
                if step.running is None:
                    raise
                died = too_long | {"evalue": "It killed the kernel, perhaps for lack of memory."}
                reason = died if isinstance(error, DeadKernelError) else too_long
                step.running.outputs = [new_output("error", **reason)]


def _kernel(cache: Path) -> type[OneThread]:
    class Kernel(OneThread):
        environment = OneThread.environment | {
            "NBGRADER_EXECUTION": "autograde",
            "CUDA_VISIBLE_DEVICES": "-1",
            "CLUTRR_CACHE": str(cache),
        }

        async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
            await super().start_kernel(**options, stdout=DEVNULL, stderr=DEVNULL)

    return Kernel
