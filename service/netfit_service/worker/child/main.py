"""What runs inside a training process: one task after another, until its worker is gone."""

import contextlib
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from ctypes import c_bool
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Protocol, TypeVar

from netfit_service.db import Database
from netfit_service.logs import start_logging
from netfit_service.settings import Settings

T = TypeVar("T")

OUT_OF_MEMORY_STATUS = 12
_SECONDS_TO_KEEP = 10


@dataclass(frozen=True)
class Wishes:
    """What the worker asks of a running task. Shared memory, cheap to read at each iteration."""

    stop: c_bool
    checkpoint: c_bool


class Keepsake:
    """One costly thing, kept for as long as tasks keep asking for it."""

    def __init__(self) -> None:
        self._kept: dict[str, Any] = {}
        self._idle_since: float | None = None

    def get(self, key: str, make: Callable[[], T]) -> T:
        if key not in self._kept:
            self.drop()  # First, so that the two are never in memory together.
            self._kept[key] = make()
        self._idle_since = None
        kept: T = self._kept[key]
        return kept

    def drop(self) -> None:
        self._kept.clear()

    def drop_if_idle(self) -> None:
        """Call this between tasks."""
        self._idle_since = self._idle_since or time.monotonic()
        if time.monotonic() - self._idle_since >= _SECONDS_TO_KEEP:
            self.drop()


@dataclass(frozen=True)
class TaskContext:
    settings: Settings
    database: Database
    wishes: Wishes
    pipe: Connection
    keepsake: Keepsake = field(default_factory=Keepsake)


class Task(Protocol):
    """Any picklable object with this method can be run in a slot."""

    def run(self, context: TaskContext) -> object:
        """Send news through the context's pipe, and return the outcome."""


@dataclass(frozen=True)
class Returned:
    outcome: object


def run_tasks(settings: Settings, wishes: Wishes, pipe: Connection) -> None:
    # Ctrl-C and service managers signal every process. The worker saves our work before it ends us.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    threading.Thread(target=_exit_with_worker, daemon=True).start()
    start_logging(settings)
    _yield_to_serving(settings.job_niceness)
    context = TaskContext(settings, settings.open_database(), wishes, pipe)
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            context.keepsake.drop_if_idle()
            if not pipe.poll(_SECONDS_TO_KEEP):
                continue
            task: Task = pipe.recv()
            try:
                pipe.send(Returned(task.run(context)))
            except MemoryError:
                os._exit(OUT_OF_MEMORY_STATUS)


def _exit_with_worker() -> None:
    worker = multiprocessing.parent_process()
    assert worker is not None
    worker.join()
    os._exit(1)


def _yield_to_serving(niceness: int) -> None:
    if sys.platform != "win32":
        os.nice(niceness)
    # When Linux runs out of memory, it is to kill this process rather than the API or the worker.
    with contextlib.suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
