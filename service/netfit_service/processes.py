"""Child processes, for work that is too heavy or too risky for the process that wants it.

A child runs one task after another. It shares no interpreter lock with its parent, and it can be
killed at any moment, which is the only way to interrupt LAPACK or to get all memory back.
"""

import atexit
import contextlib
import multiprocessing
import os
import re
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from multiprocessing import forkserver, resource_tracker
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Protocol

import psutil

if sys.platform == "win32":
    CONTEXT = multiprocessing.get_context("spawn")
else:
    CONTEXT = multiprocessing.get_context("forkserver")

_OUT_OF_MEMORY_STATUS = 12
# A process that a task has left this much bigger is replaced, to give the memory back.
_MOST_LEFTOVER_BYTES = 256 * 2**20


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


def preload(*modules: str) -> None:
    """Name the modules to import once, in the server that children are forked from."""
    os.environ["PYTHONSAFEPATH"] = "1"  # No module in the current folder may shadow a library.
    # Each child runs its parent's script again, which imports the command line.
    CONTEXT.set_forkserver_preload([*modules, "netfit_service.cli"])


def start_fork_server() -> None:
    """Begin those imports now, so that the first child need not wait for them."""
    if sys.platform != "win32":
        resource_tracker.ensure_running()  # First, as starting it unblocks signals.
        # The server inherits this mask, so a Ctrl-C during its imports prints no traceback.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            forkserver.ensure_running()
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)


class ChildProcess:
    """The parent's side of one child, which is replaced whenever it is dead or still busy."""

    def __init__(self, niceness: int, setup: Callable[[Connection], object] | None = None) -> None:
        self._arguments = niceness, setup
        self._is_busy, self._oom_kills_before = False, 0
        self._start()

    def begin(self, task: Task) -> None:
        if self._is_busy or not self._process.is_alive():
            self._replace()
        self._is_busy, self._oom_kills_before = True, _oom_kills()
        with contextlib.suppress(ConnectionError):  # `receive` will tell how it died.
            self.pipe.send(task)

    def receive(self, seconds: float | None = None) -> Any:
        """The task's next message, the last being `Returned`. None if `seconds` pass first."""
        try:
            message = self.pipe.recv() if self.pipe.poll(seconds) else None
        except (EOFError, OSError):
            raise self._cause_of_death() from None
        if isinstance(message, Returned | Exception):
            self._is_busy = False
        if isinstance(message, Exception):
            raise message
        return message

    def memory_growth(self) -> int:
        return self._size() - self._size_at_start

    def reset(self) -> None:
        """Make ready for another task, killing the present one if it has not returned."""
        if self._is_busy or self.memory_growth() > _MOST_LEFTOVER_BYTES:
            self._replace()

    def close(self) -> None:
        self._process.kill()
        self._process.join()
        self.pipe.close()

    def _start(self) -> None:
        start_fork_server()
        self.pipe, far_end = CONTEXT.Pipe()
        self._process = CONTEXT.Process(target=_run_tasks, args=(far_end, *self._arguments))
        self._process.start()
        far_end.close()
        self._size_at_start = self._size()

    def _replace(self) -> None:
        self.close()
        self._start()
        self._is_busy = False

    def _size(self) -> int:
        try:
            memory = psutil.Process(self._process.pid).memory_info()
        except psutil.NoSuchProcess:
            return 0
        return int(memory.rss - getattr(memory, "shared", 0))  # Less the libraries' code.

    def _cause_of_death(self) -> Exception:
        self._process.join()
        status = self._process.exitcode or 0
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
            child.begin(task)
            yield child
        finally:
            child.reset()
            self._idle.append(child)


@atexit.register
def _kill_children() -> None:
    """multiprocessing would wait for them at exit, and they end only after their parent."""
    for child in multiprocessing.active_children():
        child.kill()


def _oom_kills() -> int:
    """How many processes Linux has killed for memory since it started."""
    with contextlib.suppress(OSError):
        if counted := re.search(r"oom_kill (\d+)", Path("/proc/vmstat").read_text()):
            return int(counted[1])
    return 0


def _run_tasks(
    pipe: Connection, niceness: int, setup: Callable[[Connection], object] | None
) -> None:
    # Ctrl-C and service managers signal every process, but the parent decides when a task ends.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    if sys.platform != "win32":
        os.nice(niceness)
    # When Linux runs out of memory, it should kill this process rather than its parent.
    with contextlib.suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
    context = setup(pipe) if setup else pipe
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            _run_task(pipe.recv(), context, pipe)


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
