"""Does one branch of a run in another process, and tells the run how it goes."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from typing import Any, Literal

from netfit_engine.common.forking import Forked
from netfit_engine.optimize.observer import Iteration, RunObserver

Request = Literal["stop", "checkpoint"]
REPORT_SECONDS = 0.05


@dataclass(frozen=True)
class Ending:
    """What a branch gave, and how many `points` it adds to the history."""

    result: Any
    points: int
    checkpoint: bytes


@dataclass
class Report:
    points: list[Iteration] = field(default_factory=list)
    fraction: float = 0.0
    checkpoint: bytes | None = None
    ending: Ending | None = None


class Helper(Forked):
    """`unanswered` has what it was asked, so that nothing is asked twice."""

    def __init__(self, work: Callable[[RunObserver], Ending]) -> None:
        self.unanswered: set[Request] = set()
        super().__init__(lambda pipe: _Reporter(pipe).carry_out(work))

    def ask(self, request: Request) -> None:
        if request not in self.unanswered:
            self.unanswered.add(request)
            with suppress(ConnectionError):  # `receive` will tell that it has ended.
                self.pipe.send(request)

    def receive(self) -> Report | None:
        """None if it failed, or was killed."""
        try:
            report: Report = self.pipe.recv()
        except (EOFError, OSError):
            return None
        if report.checkpoint:
            self.unanswered.discard("checkpoint")
        return report


class _Reporter(RunObserver):
    """The helper's own side."""

    def __init__(self, pipe: Connection) -> None:
        self._pipe, self._report, self._due = pipe, Report(), 0.0
        self._requests: set[Request] = set()

    def carry_out(self, work: Callable[[RunObserver], Ending]) -> None:
        threading.Thread(target=self._listen, daemon=True).start()
        ending = work(self)
        self._send(ending=ending)

    def iteration(self, record: Iteration) -> None:
        self._report.points.append(record)
        self.progress(self._report.fraction)

    def progress(self, fraction: float) -> None:
        self._report.fraction = fraction
        if time.monotonic() >= self._due:
            self._send()

    def should_stop(self) -> bool:
        return "stop" in self._requests

    def wants_checkpoint(self) -> bool:
        return "checkpoint" in self._requests

    def checkpoint(self, data: bytes) -> None:
        self._requests.discard("checkpoint")
        self._send(checkpoint=data)

    def _send(self, checkpoint: bytes | None = None, ending: Ending | None = None) -> None:
        self._pipe.send(Report(self._report.points, self._report.fraction, checkpoint, ending))
        self._report.points, self._due = [], time.monotonic() + REPORT_SECONDS

    def _listen(self) -> None:
        with suppress(EOFError, OSError):
            while True:
                self._requests.add(self._pipe.recv())
        os._exit(1)  # The run's process is gone.
