"""Keeps parts of `netfit serve` running in processes of their own: the worker and further APIs."""

import contextlib
import logging
import threading
import time
from collections.abc import Callable
from functools import partial
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Protocol

from netfit_service.processes.forks import Child, ProcessStartError

logger = logging.getLogger(__name__)

_LONGEST_PAUSE, _SECONDS_TO_STOP = 30, 15


class Line:
    """A supervised process's line to its supervisor. It is `stopping` once that says so or dies."""

    def __init__(self, pipe: Connection) -> None:
        self.stopping, self._pipe = threading.Event(), pipe
        self._asking = threading.Lock()
        self._answers: SimpleQueue[bytes | None] = SimpleQueue()

    def listen(self) -> None:
        threading.Thread(target=self._listen, daemon=True).start()

    def ask(self, question: object) -> bytes | None:
        """Return the answer, or None if the supervisor is gone or has said to stop."""
        with self._asking, contextlib.suppress(OSError):
            if not self.stopping.is_set():
                self._pipe.send(question)
                return self._answers.get()
        return None

    def _listen(self) -> None:
        with contextlib.suppress(EOFError, OSError):
            while (answer := self._pipe.recv()) is not None:
                self._answers.put(answer)
        self.stopping.set()
        self._answers.put(None)


class Part(Protocol):
    """What is supervised. Each of its processes, one after another, has an id of its own."""

    role: str

    def launch(self) -> tuple[str, Callable[[Line], None]]:
        """Return a new id, and the picklable function that the process is to run."""

    def answer(self, process_id: str, question: object) -> bytes:
        """Return the answer to what the process asks on its line."""

    def forget(self, process_id: str) -> None:
        """Clear up after a process that has died."""


class Supervisors:
    """Starts each part again whenever it ends, until they are all stopped."""

    def __init__(self) -> None:
        self._all: list[_Supervisor] = []

    def start(self, part: Part) -> None:
        self._all.append(_Supervisor(part))

    def request_stop(self) -> None:
        """Have every process stop, without waiting for it."""
        for supervisor in self._all:
            supervisor.request_stop()

    def close(self) -> None:
        self.request_stop()
        for supervisor in self._all:
            supervisor.wait()


class _Supervisor:
    def __init__(self, part: Part) -> None:
        self._part = part
        self._child: Child | None = None
        self._closing, self._sending = threading.Event(), threading.Lock()
        self._thread = threading.Thread(target=self._keep_running, daemon=True)
        self._thread.start()

    def wait(self) -> None:
        self._thread.join(_SECONDS_TO_STOP)
        if child := self._child:
            child.kill()

    def request_stop(self) -> None:
        if not self._closing.is_set():
            self._closing.set()
            self._send(None)

    def _keep_running(self) -> None:
        pause, role = 0.0, self._part.role
        while True:
            (process_id, work), began = self._part.launch(), time.monotonic()
            try:
                ending = f"The {role} process ended with status {self._run(process_id, work)}"
            except ProcessStartError as error:
                ending = str(error)
            # One that cannot start is tried less and less often.
            was_healthy = time.monotonic() - began > _LONGEST_PAUSE
            pause = 0.2 if was_healthy else min(2 * pause + 0.2, _LONGEST_PAUSE)
            if self._closing.wait(pause):
                return
            logger.warning("%s. Starting another %s process.", ending, role)
            self._part.forget(process_id)

    def _run(self, process_id: str, work: Callable[[Line], None]) -> int:
        child = self._child = Child(self._part.role, partial(_with_line, work))
        if self._closing.is_set():
            self._send(None)
        with contextlib.suppress(EOFError, OSError):
            while True:
                self._send(self._part.answer(process_id, child.pipe.recv()))
        status = child.wait()
        with self._sending:
            self._child = None
            child.close()
        return status

    def _send(self, message: bytes | None) -> None:
        with self._sending, contextlib.suppress(OSError):
            if self._child is not None:
                self._child.pipe.send(message)


def _with_line(work: Callable[[Line], None], pipe: Connection) -> None:
    work(Line(pipe))
