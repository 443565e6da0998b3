"""Relays between the task that runs in a slot and the row that gives it the right to run."""

import contextlib
import threading
import time
from dataclasses import replace
from typing import Any, Protocol

from netfit_service.db import retry
from netfit_service.jobs.schemas import JobError
from netfit_service.processes.tasks import Returned
from netfit_service.worker.messages import CHECKPOINT, STOP, Update
from netfit_service.worker.parent.slots import CrashError, Slot, WorkerStopping

# How long a worker that is stopping waits for the iteration under way, to save it.
LAST_CHECKPOINT_SECONDS = 3


class SupersededError(Exception):
    """The work was cancelled, or given to another worker."""


class Tenure(Protocol):
    """The right to work on a job or on one of its trials. Each method may raise SupersededError."""

    def is_asked_to_stop(self) -> bool: ...

    def seconds_to_leave(self) -> float | None:
        """Return how long it may wait for a checkpoint, if it must give its slot to a job."""

    def save(self, update: Update) -> None: ...

    def end(self, update: Update, outcome: Any) -> None:
        """Store what the task has returned. This waits for the database if it must."""

    def record_crash(self, update: Update, cause: JobError) -> None: ...

    def hand_back(self, update: Update, *, gives_way: bool) -> None:
        """Let another slot go on with the work. If it `gives_way`, that is after waiting jobs."""


class _GivingWayError(Exception):
    pass


class TaskRunner:
    def __init__(self, tenure: Tenure, slot: Slot, stopping: threading.Event) -> None:
        self._tenure, self._slot, self._stopping = tenure, slot, stopping
        self._update, self._is_stopping = Update(), False
        self._leaves_at: float | None = None

    def run(self) -> bool:
        """Follow the task for as long as it has the slot. Return False if its process crashed."""
        try:
            returned = self._slot.follow(self._stopping, self._tick, self._collect)
        except CrashError as crash:
            retry(self._tenure.record_crash, self._update, crash.cause)
            return False
        except _GivingWayError:
            retry(self._tenure.hand_back, self._update, gives_way=True)
            return True
        outcome = (returned or self._checkpoint_and_stop()).outcome
        # Work that has ended has no use for a checkpoint, or for help.
        self._tenure.end(replace(self._update, checkpoint=None, offers={}), outcome)
        return True

    def _tick(self) -> None:
        if self._tenure.is_asked_to_stop() and not self._is_stopping:
            self._is_stopping = True
            self._slot.request(STOP)
        if self._leaves_at is None and (seconds := self._tenure.seconds_to_leave()) is not None:
            self._leaves_at = time.monotonic() + seconds
            self._slot.request(CHECKPOINT)
        if self._leaves_at is not None and time.monotonic() >= self._leaves_at:
            raise _GivingWayError
        if self._update:
            self._tenure.save(self._update)
            self._update = Update()

    def _collect(self, later: Update) -> None:
        self._update.extend(later)
        if later.checkpoint and self._leaves_at is not None:
            self._leaves_at = 0.0

    def _checkpoint_and_stop(self) -> Returned:
        """Hand the work back to the queue, unless it ends before its next checkpoint."""
        self._slot.request(CHECKPOINT)
        earlier, deadline = self._update.checkpoint, time.monotonic() + LAST_CHECKPOINT_SECONDS
        with contextlib.suppress(CrashError):
            while self._update.checkpoint is earlier and time.monotonic() < deadline:
                if returned := self._slot.listen(0.02, self._collect):
                    return returned
        self._slot.close()
        retry(self._tenure.hand_back, self._update, gives_way=False)
        raise WorkerStopping
