"""Forked child processes. They share the parent's table without a copy, and have their own GIL."""

import gc
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe


def can_fork() -> bool:
    """Return whether it is safe to fork, which is only on the main thread on Linux.

    The libraries of other systems do not survive a fork, and a caller's other threads may hold
    locks.
    """
    return sys.platform == "linux" and threading.current_thread() is threading.main_thread()


class Forked:
    """A child process that calls `work` with the far end of `pipe`, and exits when `work` returns.

    If the system refuses to fork, the pipe is closed at once, as if the child had died.
    """

    def __init__(self, work: Callable[[Connection], None]) -> None:
        self.pipe, far_end = Pipe()
        # Python warns about forking while any other thread exists, even a library's idle pool. The
        # child never uses such threads.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            try:
                self._pid: int | None = os.fork()
            except OSError:
                self._pid = None
        if self._pid == 0:
            try:
                gc.freeze()  # Only the parent may finalize its garbage, such as connections.
                self.pipe.close()
                work(far_end)
            finally:
                os._exit(0)
        far_end.close()

    def close(self) -> None:
        # If the program ignores SIGCHLD, the child may have been reaped already.
        with suppress(ProcessLookupError, ChildProcessError):
            if self._pid is not None:
                os.kill(self._pid, signal.SIGKILL)
                os.waitpid(self._pid, 0)
        self.pipe.close()
