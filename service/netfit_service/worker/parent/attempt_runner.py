"""Relays between the task that runs in a slot and the row of its job."""

import contextlib
import logging
import threading
import time

from netfit_service.db import retry
from netfit_service.processes import Returned
from netfit_service.worker.messages import Checkpoint, Failed, Update
from netfit_service.worker.parent.attempt import Attempt
from netfit_service.worker.parent.slots import CrashError, Slot, WorkerStopping

logger = logging.getLogger(__name__)

# How long a worker that is stopping waits for the iteration under way, to save it.
_LAST_CHECKPOINT_SECONDS = 3


class AttemptRunner:
    def __init__(self, attempt: Attempt, slot: Slot, stopping: threading.Event) -> None:
        self._attempt = attempt
        self._slot = slot
        self._stopping = stopping
        self._update = Update()
        self._checkpoint: bytes | None = None

    def run(self) -> bool:
        """True if the job succeeded or failed, and False if its process crashed."""
        attempt = self._attempt
        try:
            returned = self._slot.follow(self._stopping, self._tick, self._collect)
        except CrashError as crash:
            retry(self._save)
            retry(attempt.retry_or_fail, crash.cause)
            return False
        outcome = (returned or self._checkpoint_and_stop()).outcome
        if isinstance(outcome, Failed):
            outcome.log(attempt.job_id)
            retry(attempt.fail, self._update, outcome.error)
        else:
            retry(attempt.succeed, self._update, outcome)
            logger.info("%s succeeded.", attempt.job_id)
        return True

    def _tick(self) -> None:
        self._slot.flags.stop.value = self._attempt.is_asked_to_stop()
        self._save()

    def _collect(self, message: object) -> None:
        if isinstance(message, Update):
            self._update.extend(message)
        elif isinstance(message, Checkpoint):
            self._checkpoint = message.content

    def _save(self) -> None:
        if self._update or self._checkpoint:
            self._attempt.save(self._update, self._checkpoint)
            self._update, self._checkpoint = Update(), None

    def _checkpoint_and_stop(self) -> Returned:
        """Hand the job back to the queue, unless it ends before its next checkpoint."""
        self._slot.flags.checkpoint.value = True
        earlier, deadline = self._checkpoint, time.monotonic() + _LAST_CHECKPOINT_SECONDS
        with contextlib.suppress(CrashError):
            while self._checkpoint is earlier and time.monotonic() < deadline:
                if returned := self._slot.listen(0.02, self._collect):
                    return returned
        self._slot.close()
        retry(self._save)
        retry(self._attempt.requeue)
        raise WorkerStopping
