"""Child processes, for work that is too heavy or too risky for the process that wants it.

A child runs one task after another. It shares no interpreter lock with its parent, and it can be
killed at any moment, which is the only way to interrupt LAPACK or to get all memory back.
"""

import contextlib
import multiprocessing
import os
import re
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Protocol

import psutil

from netfit_service.processes.forks import UNINSPECTABLE, Child, ProcessStartError

_OUT_OF_MEMORY_STATUS = 12
# A process that a task has left this much bigger is replaced, to give the memory back.
_MOST_LEFTOVER_BYTES = 128 * 2**20
# A look at the pipe takes as long as an iteration of a tiny network.
_SECONDS_BETWEEN_LOOKS = 0.005


class Task(Protocol):
    """Any picklable object with this method. Its result must be picklable too."""

    def run(self, context: Any, /) -> object:
        """`context` is the pipe to the parent, or what the child's `setup` made of that."""


@dataclass(frozen=True)
class Returned:
    outcome: Any


class ProcessDiedError(Exception):
    def __init__(self, status: int, *, is_out_of_memory: bool) -> None:
        is_signal = status < 0
        super().__init__(
            f"signal {-status} ({signal.strsignal(-status)})" if is_signal else f"status {status}"
        )
        self.is_signal, self.is_out_of_memory = is_signal, is_out_of_memory


@dataclass(frozen=True)
class _Ready:
    """A child's first message, with its size before any task."""

    size: int


class Requests:
    """What the parent has asked of the running task, as its child sees that."""

    def __init__(self, pipe: Connection) -> None:
        self._pipe, self._names, self._looked_at = pipe, set[str](), 0.0

    def __contains__(self, name: str) -> bool:
        if (now := time.monotonic()) - self._looked_at >= _SECONDS_BETWEEN_LOOKS:
            self._looked_at = now
            while self._pipe.poll():
                self._names.add(self._pipe.recv())
        return name in self._names

    def discard(self, name: str) -> None:
        self._names.discard(name)

    def clear(self) -> None:
        self._names.clear()


class ChildProcess:
    """The parent's side of one child. `prepare` starts it, or replaces one that is dead or busy."""

    def __init__(self, niceness: int, setup: Callable[[Connection], object] | None = None) -> None:
        self._work = partial(_run_tasks, niceness, setup)
        self._child: Child | None = None
        self._is_busy, self._oom_kills_before = False, 0
        self._size_at_start: int | None = None

    @property
    def pipe(self) -> Connection:
        assert self._child is not None
        return self._child.pipe

    def prepare(self) -> None:
        """Make ready for a task, or raise ProcessStartError. That may be tried again later."""
        if self._child is None or self._is_busy or self._child.poll() is not None:
            self.close()
            self._child = Child("task", self._work)

    def begin(self, task: Task) -> None:
        """Hand a task to the child, which must have been prepared."""
        self._is_busy, self._oom_kills_before = True, _oom_kills()
        with contextlib.suppress(ConnectionError):  # `receive` will tell how it died.
            self.pipe.send(task)

    def request(self, name: str) -> None:
        """Ask something of the running task, which finds it among its `Requests`."""
        with contextlib.suppress(ConnectionError):
            self.pipe.send(name)

    def receive(self, seconds: float | None = None) -> Any:
        """The task's next message, the last being `Returned`. None if `seconds` pass first."""
        try:
            message = self.pipe.recv() if self.pipe.poll(seconds) else None
        except (EOFError, OSError):
            raise self._cause_of_death() from None
        if isinstance(message, _Ready):
            self._size_at_start = message.size
            return self.receive(seconds)
        if isinstance(message, Returned | Exception):
            self._is_busy = False
        if isinstance(message, Exception):
            raise message
        return message

    def memory_growth(self) -> int:
        if self._child is None or self._size_at_start is None:
            return 0
        return _size_of(self._child.process) - self._size_at_start

    def reset(self) -> None:
        """Kill a task that has not returned, and give back the memory that a task has left."""
        if self._is_busy or self.memory_growth() > _MOST_LEFTOVER_BYTES:
            self.close()
        with contextlib.suppress(ProcessStartError):  # The next task will try again.
            self.prepare()

    def kill(self) -> None:
        if self._child is not None:
            self._child.kill()

    def close(self) -> None:
        if self._child is not None:
            self._child.close()
        self._child = self._size_at_start = None
        self._is_busy = False

    def _cause_of_death(self) -> Exception:
        assert self._child is not None
        status = self._child.wait()
        is_oom_kill = status == -9 and _oom_kills() > self._oom_kills_before
        return ProcessDiedError(
            status, is_out_of_memory=is_oom_kill or status == _OUT_OF_MEMORY_STATUS
        )


class ProcessPool:
    """Lends children to threads. It grows as needed, so callers must limit their own number."""

    def __init__(self, niceness: int) -> None:
        self._niceness = niceness
        self._idle: list[ChildProcess] = []

    @contextlib.contextmanager
    def running(self, task: Task) -> Iterator[ChildProcess]:
        try:
            child = self._idle.pop()
        except IndexError:
            child = ChildProcess(self._niceness)
        try:
            child.prepare()
            child.begin(task)
            yield child
        finally:
            child.reset()
            self._idle.append(child)


def _size_of(process: psutil.Process) -> int:
    try:
        memory = process.memory_info()
    except UNINSPECTABLE:
        return 0
    return int(memory.rss - getattr(memory, "shared", 0))  # Less the libraries' code.


def _oom_kills() -> int:
    """How many processes Linux has killed for memory since it started."""
    with contextlib.suppress(OSError):
        if counted := re.search(r"oom_kill (\d+)", Path("/proc/vmstat").read_text()):
            return int(counted[1])
    return 0


def _run_tasks(
    niceness: int, setup: Callable[[Connection], object] | None, pipe: Connection
) -> None:
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    if sys.platform != "win32":
        os.nice(niceness)
    # When Linux runs out of memory, it should kill this process rather than its parent.
    with contextlib.suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
    context = setup(pipe) if setup else pipe
    with contextlib.suppress(EOFError, ConnectionError):
        pipe.send(_Ready(_size_of(psutil.Process())))
        while True:
            # A request may come just after its task has ended.
            if not isinstance(task := pipe.recv(), str):
                _run_task(task, context, pipe)
            del task


def _run_task(task: Task, context: object, pipe: Connection) -> None:
    try:
        pipe.send(Returned(task.run(context)))
    except MemoryError:
        os._exit(_OUT_OF_MEMORY_STATUS)
    except Exception as error:
        error.add_note(traceback.format_exc())  # Pickling drops the traceback.
        pipe.send(error)


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
