"""The worker's side of its training processes. A slot keeps one of them warm."""

import contextlib
import multiprocessing
import multiprocessing.forkserver
import re
import signal
import sys
from collections.abc import Sequence
from ctypes import c_bool
from pathlib import Path

import psutil

from netfit_service.jobs.schemas import JobError
from netfit_service.settings import Settings
from netfit_service.worker.child.main import OUT_OF_MEMORY_STATUS, Returned, Task, Wishes, run_tasks

if sys.platform == "win32":
    _processes = multiprocessing.get_context("spawn")
else:
    _processes = multiprocessing.get_context("forkserver")

# A process that a task has left this much bigger is replaced, to give the memory back.
_MOST_LEFTOVER_BYTES = 256 * 2**20
_SMALLER = "Use a smaller network, fewer rows or the optimizer lbfgs, or raise NETFIT_JOB_MEMORY."


class ProcessDiedError(Exception):
    def __init__(self, code: str, detail: str) -> None:
        super().__init__(detail)
        self.cause = JobError(code=code, detail=detail)


def preload(modules: Sequence[str]) -> None:
    """Import `modules` once, in the process that training processes are then forked from."""
    if sys.platform != "win32":
        _processes.set_forkserver_preload(list(modules))
        multiprocessing.forkserver.ensure_running()


class Slot:
    def __init__(self, settings: Settings, memory_bytes: int) -> None:
        self._settings = settings
        self._memory_bytes = memory_bytes
        self.wishes = Wishes(_processes.RawValue(c_bool), _processes.RawValue(c_bool))
        self._is_busy = False
        self._oom_kills_before = 0
        self._start_process()

    def begin(self, task: Task) -> None:
        if self._is_busy or not self._process.is_alive():
            self._replace_process()
        self.wishes.stop.value = self.wishes.checkpoint.value = False
        self._is_busy = True
        self._oom_kills_before = _oom_kills()
        with contextlib.suppress(ConnectionError):  # `receive` will tell how it died.
            self._pipe.send(task)

    def receive(self, seconds: float) -> object | None:
        """The task's next message, or None if `seconds` pass without one."""
        try:
            message = self._pipe.recv() if self._pipe.poll(seconds) else None
        except (EOFError, OSError):
            raise self._cause_of_death() from None
        if isinstance(message, Returned):
            self._is_busy = False
        return message

    def check_memory(self) -> None:
        if self._growth() > self._memory_bytes:
            self._process.kill()
            limit = f"{self._memory_bytes / 2**20:,.0f} MiB"
            raise ProcessDiedError("out_of_memory", f"Training needed over {limit}. {_SMALLER}")

    def reset(self) -> None:
        """Make ready for another task. Killing is the only way to interrupt LAPACK."""
        if self._is_busy or self._growth() > _MOST_LEFTOVER_BYTES:
            self._replace_process()

    def close(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()

    def _start_process(self) -> None:
        self._pipe, far_end = _processes.Pipe()
        self._process = _processes.Process(
            target=run_tasks, args=(self._settings, self.wishes, far_end)
        )
        self._process.start()
        far_end.close()
        self._is_busy = False
        self._size_at_start = self._size()

    def _replace_process(self) -> None:
        self.close()
        self._start_process()

    def _growth(self) -> int:
        return self._size() - self._size_at_start

    def _size(self) -> int:
        try:
            memory = psutil.Process(self._process.pid).memory_info()
        except psutil.NoSuchProcess:
            return 0
        return int(memory.rss - getattr(memory, "shared", 0))  # Less the libraries' code.

    def _cause_of_death(self) -> ProcessDiedError:
        self._process.join()
        status = self._process.exitcode or 0
        killed_for_memory = status == -9 and _oom_kills() > self._oom_kills_before
        if killed_for_memory or status == OUT_OF_MEMORY_STATUS:
            detail = "The system ran out of memory; fewer --slots leave each job more."
            return ProcessDiedError("out_of_memory", f"{detail} {_SMALLER}")
        how = (
            f"signal {-status} ({signal.strsignal(-status)})" if status < 0 else f"status {status}"
        )
        return ProcessDiedError("process_died", f"The training process ended with {how}.")


def _oom_kills() -> int:
    """How many processes Linux has killed for memory since it started."""
    with contextlib.suppress(OSError):
        if counted := re.search(r"oom_kill (\d+)", Path("/proc/vmstat").read_text()):
            return int(counted[1])
    return 0
