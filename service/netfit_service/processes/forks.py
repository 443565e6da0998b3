"""Starts child processes in milliseconds, by forking a copy that has imported what they need.

A process that runs threads cannot safely fork. So each process of the service makes one copy of
itself as it starts, its *fork server*, which runs no thread and forks all later children. They
share its libraries' memory. Python's own fork server is a new interpreter, which would import
everything again and share nothing with its owner.
"""

import atexit
import contextlib
import gc
import importlib
import multiprocessing
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Sequence
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle, send_handle
from pathlib import Path
from typing import Any, NoReturn
from weakref import WeakSet

import psutil

from netfit_service.processes.loading import loading

Work = Callable[[Connection], object]

# What psutil raises for a process that is gone, or when no file can be opened to look at it.
UNINSPECTABLE = (psutil.Error, OSError)
_CAN_FORK = sys.platform != "win32"
# The status of a child whose fork server died before it, and so cannot tell.
_UNKNOWN_STATUS = 255


class ProcessStartError(Exception):
    """The system gives no new process, as when it has run out of them or of file descriptors."""


class Child:
    """A process that calls `work` with the far end of `pipe`, and ignores Ctrl-C and SIGTERM.

    `work` is pickled. Linux shows the process as netfit-`role`. Raises ProcessStartError.
    """

    def __init__(self, role: str, work: Work) -> None:
        try:
            self.pipe, far_end = multiprocessing.Pipe()
            with far_end, contextlib.ExitStack() as unless_started:
                unless_started.push(self.pipe)
                pid, self._read_status = (_fork if _CAN_FORK else _spawn)(far_end)
                self.pipe.send((role, work))
                self.process = psutil.Process(pid)
                unless_started.pop_all()
        except (EOFError, *UNINSPECTABLE) as error:
            raise ProcessStartError(f"No process could be started: {error}") from error
        self._status: int | None = None
        _children.add(self)

    def poll(self) -> int | None:
        """Return its exit status, which is negative for a signal, or None while it runs."""
        if self._status is None:
            try:
                self._status = self._read_status()
            except (EOFError, OSError):
                self._status = None if self._is_running() else _UNKNOWN_STATUS
        return self._status

    def wait(self) -> int:
        while (status := self.poll()) is None:
            time.sleep(0.002)
        return status

    def kill(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            if self.poll() is None:
                os.kill(self.process.pid, signal.SIGKILL if _CAN_FORK else signal.SIGTERM)

    def close(self) -> None:
        self.kill()
        self.wait()
        self.pipe.close()

    def _is_running(self) -> bool:
        with contextlib.suppress(*UNINSPECTABLE):
            return self.process.is_running() and self.process.status() != psutil.STATUS_ZOMBIE
        return False


class _ForkServer:
    """It is asked for a new child with None, and for a child's status with that child's id."""

    def __init__(self, start_method: str) -> None:
        self._pipe, far_end = multiprocessing.Pipe()
        self._asking = threading.Lock()
        context: Any = multiprocessing.get_context(start_method)
        inherited = self._pipe if start_method == "fork" else None
        with far_end:
            self.process = context.Process(target=_serve, args=(far_end, inherited, _modules))
            self.process.start()

    def ask(self, pid: int | None, pipe_for_child: Connection | None = None) -> Any:
        with self._asking:
            try:
                self._pipe.send(pid)
                if pipe_for_child is not None:
                    send_handle(self._pipe, pipe_for_child.fileno(), self.process.pid)
                answer = self._pipe.recv()
            except (EOFError, OSError):
                # After half a request, the two would no longer understand each other.
                self.process.kill()
                self.process.join()
                raise
        if isinstance(answer, OSError):
            raise answer
        return answer


_server: _ForkServer | None = None
_modules: Sequence[str] = ()
_children: WeakSet[Child] = WeakSet()
_replacing = threading.Lock()


def start_fork_server(*modules: str) -> None:
    """Make this process's fork server, which goes on to import the `modules`.

    Call it before any thread is started, any connection is opened, or Polars is given work.
    """
    global _server, _modules, _replacing
    _server, _modules, _replacing = None, modules, threading.Lock()
    if _CAN_FORK:
        with contextlib.suppress(OSError):  # The first child tries again, and tells why it fails.
            _server = _ForkServer("fork")


def _fork(pipe: Connection) -> tuple[int, Callable[[], int | None]]:
    global _server
    with _replacing:
        if _server is None or not _server.process.is_alive():
            _server = _ForkServer("spawn")
        server = _server
    pid = server.ask(None, pipe)
    return pid, lambda: server.ask(pid)


def _spawn(pipe: Connection) -> tuple[int, Callable[[], int | None]]:
    process = multiprocessing.get_context("spawn").Process(target=_run, args=(pipe,))
    process.start()
    assert process.pid is not None
    return process.pid, lambda: process.exitcode


def _serve(requests: Connection, owners_end: Connection | None, modules: Sequence[str]) -> None:
    _take_role("forks")
    if owners_end is not None:
        owners_end.close()
    with loading():
        for name in modules:
            importlib.import_module(name)
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            pid = requests.recv()
            try:
                answer: object = _new_child(requests) if pid is None else _status_of(pid)
            except OSError as error:
                answer = error
            requests.send(answer)


def _new_child(requests: Connection) -> int:
    with Connection(recv_handle(requests)) as pipe:
        gc.freeze()  # A collection in the child would copy every page that it looked at.
        if (pid := os.fork()) == 0:
            requests.close()
            # The parent sees the child's death as the pipe's end, so no copy may keep that open.
            os.register_at_fork(after_in_child=pipe.close)
            _run(pipe)
    return pid


def _status_of(pid: int) -> int | None:
    ended, status = os.waitpid(pid, os.WNOHANG)
    return os.waitstatus_to_exitcode(status) if ended else None


def _run(pipe: Connection) -> NoReturn:
    status = 1
    try:
        role, work = pipe.recv()
        _take_role(role)
        work(pipe)
        status = 0
    except SystemExit as reason:
        print(reason, file=sys.stderr)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(status)


def _take_role(role: str) -> None:
    # Ctrl-C and service managers signal every process, but the parent decides when a child ends.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    with contextlib.suppress(OSError):
        Path("/proc/self/comm").write_text(f"netfit-{role}")


@atexit.register
def _kill_children() -> None:
    """They end only after their parent, and multiprocessing would wait for its own at exit."""
    for child in list(_children):
        child.kill()
    for process in multiprocessing.active_children():
        process.kill()
