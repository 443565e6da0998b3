"""Carries out one trial in a forked process, which shares the table at no cost."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Literal

from netfit_engine.common.forking import Forked
from netfit_engine.optimize.observer import RunObserver
from netfit_engine.pipeline.journal import Relay, Report

Request = Literal["stop", "checkpoint"]
REPORT_SECONDS = 0.05


class Helper(Forked):
    """The runner's side. `unanswered` has what it has asked, so that nothing is asked twice."""

    def __init__(self, work: Callable[[Relay], None]) -> None:
        self.unanswered: set[Request] = set()
        super().__init__(lambda pipe: _FarSide(pipe).carry_out(work))

    def ask(self, request: Request) -> None:
        if request not in self.unanswered:
            self.unanswered.add(request)
            with suppress(ConnectionError):  # `receive` will tell that it has ended.
                self.pipe.send(request)

    def receive(self) -> Report | None:
        """Return its news, or None if it has failed or was killed."""
        try:
            report: Report = self.pipe.recv()
        except (EOFError, OSError):
            return None
        if report.checkpoint:
            self.unanswered.discard("checkpoint")
        return report


class _FarSide(RunObserver):
    def __init__(self, pipe: Connection) -> None:
        self._pipe, self._unsent, self._due = pipe, Report(), 0.0
        self._requests: set[Request] = set()

    def carry_out(self, work: Callable[[Relay], None]) -> None:
        threading.Thread(target=self._listen, daemon=True).start()
        work(Relay(self._send, self))

    def should_stop(self) -> bool:
        return "stop" in self._requests

    def wants_checkpoint(self) -> bool:
        return "checkpoint" in self._requests

    def _send(self, news: Report) -> None:
        self._unsent.extend(news)
        if news.checkpoint:
            self._requests.discard("checkpoint")
        if news.checkpoint or news.has_ended or time.monotonic() >= self._due:
            self._pipe.send(self._unsent)
            self._unsent, self._due = Report(), time.monotonic() + REPORT_SECONDS

    def _listen(self) -> None:
        with suppress(EOFError, OSError):
            while True:
                self._requests.add(self._pipe.recv())
        os._exit(1)  # The job's process is gone.
