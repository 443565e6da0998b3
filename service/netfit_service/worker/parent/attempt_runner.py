"""Relays between the task that runs in a slot and the row of its job."""

import contextlib
import threading
import time
from dataclasses import replace
from functools import partial

from netfit_service.db import retry
from netfit_service.processes import Returned
from netfit_service.worker.messages import Update, end_job, log_outcome
from netfit_service.worker.parent.attempt import Attempt
from netfit_service.worker.parent.slots import CrashError, Slot, WorkerStopping

# How long a worker that is stopping waits for the iteration under way, to save it.
_LAST_CHECKPOINT_SECONDS = 3


class AttemptRunner:
    def __init__(self, attempt: Attempt, slot: Slot, stopping: threading.Event) -> None:
        self._attempt = attempt
        self._slot = slot
        self._stopping = stopping
        self._update = Update()

    def run(self) -> bool:
        """True if the job succeeded or failed, and False if its process crashed."""
        try:
            returned = self._slot.follow(self._stopping, self._tick, self._collect)
        except CrashError as crash:
            retry(self._attempt.retry_or_fail, self._update, crash.cause)
            return False
        ending = (returned or self._checkpoint_and_stop()).outcome
        # A job that has ended has no use for a checkpoint.
        save = partial(self._attempt.save, replace(self._update, checkpoint=None))
        end_job(self._attempt.database, self._attempt.job_id, ending, save)
        log_outcome(self._attempt.job_id, ending)
        return True

    def _tick(self) -> None:
        self._slot.flags.stop.value = self._attempt.is_asked_to_stop()
        if self._update:
            self._attempt.save(self._update)
            self._update = Update()

    def _collect(self, later: Update) -> None:
        self._update.extend(later)

    def _checkpoint_and_stop(self) -> Returned:
        """Hand the job back to the queue, unless it ends before its next checkpoint."""
        self._slot.flags.checkpoint.value = True
        earlier, deadline = self._update.checkpoint, time.monotonic() + _LAST_CHECKPOINT_SECONDS
        with contextlib.suppress(CrashError):
            while self._update.checkpoint is earlier and time.monotonic() < deadline:
                if returned := self._slot.listen(0.02, self._collect):
                    return returned
        self._slot.close()
        retry(self._attempt.requeue, self._update)
        raise WorkerStopping
