"""Sees a job through: attempt after attempt in a slot, until it ends or is no longer ours."""

import contextlib
import logging
import threading
import time

from netfit_service.db import UNAVAILABLE, log_outage, patiently
from netfit_service.worker.child.main import Returned
from netfit_service.worker.messages import Checkpoint, Failed, News, Trained
from netfit_service.worker.parent.attempt import Attempt
from netfit_service.worker.parent.slots import ProcessDiedError, Slot

logger = logging.getLogger(__name__)

# How often progress is written, and a cancel or a stop is noticed.
TICK_SECONDS = 0.2
# How long a worker that is stopping waits for the iteration under way, to save it.
_LAST_CHECKPOINT_SECONDS = 3


class WorkerStopping(BaseException):
    """Not an Exception, so DBOS records no outcome, and the workflow keeps its place in line."""


class AttemptRunner:
    """Relays between the task that runs in a slot and the job's row."""

    def __init__(self, attempt: Attempt, slot: Slot, stopping: threading.Event) -> None:
        self._attempt = attempt
        self._slot = slot
        self._stopping = stopping
        self._news = News()
        self._checkpoint: bytes | None = None

    def run(self) -> bool:
        """Whether the attempt came to an end of its own, rather than die."""
        try:
            self._record(self._follow())
        except ProcessDiedError as death:
            cause = death.cause
            patiently(self._save)
            patiently(lambda: self._attempt.set_back(cause))
            return False
        return True

    def _follow(self) -> object:
        while (returned := self._listen(TICK_SECONDS)) is None:
            if self._stopping.is_set():
                return self._wind_down()
            self._slot.check_memory()
            # Training goes on through an outage, and what it reports is written afterwards.
            try:
                self._slot.wishes.stop.value = self._attempt.is_asked_to_stop()
                self._save()
            except UNAVAILABLE as error:
                log_outage(error)
                self._stopping.wait(1)
        return returned.outcome

    def _wind_down(self) -> object:
        self._slot.wishes.checkpoint.value = True
        self._checkpoint, earlier = None, self._checkpoint
        deadline = time.monotonic() + _LAST_CHECKPOINT_SECONDS
        with contextlib.suppress(ProcessDiedError):
            while self._checkpoint is None and time.monotonic() < deadline:
                if returned := self._listen(0.02):
                    return returned.outcome
        self._checkpoint = self._checkpoint or earlier
        self._slot.close()
        patiently(self._save)
        patiently(self._attempt.put_back)
        raise WorkerStopping

    def _listen(self, seconds: float) -> Returned | None:
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            match self._slot.receive(left):
                case News() as news:
                    self._news.extend(news)
                case Checkpoint(content):
                    self._checkpoint = content
                case Returned() as returned:
                    return returned
        return None

    def _save(self) -> None:
        if self._news or self._checkpoint:
            self._attempt.save(self._news, self._checkpoint)
            self._news, self._checkpoint = News(), None

    def _record(self, outcome: object) -> None:
        attempt = self._attempt
        if isinstance(outcome, Trained):
            patiently(lambda: attempt.succeed(self._news, outcome))
            logger.info("%s succeeded.", attempt.job_id)
        else:
            assert isinstance(outcome, Failed)
            log_failure(attempt.job_id, outcome)
            patiently(lambda: attempt.fail(self._news, outcome.error))


def log_failure(subject: str, failed: Failed) -> None:
    level = logging.ERROR if failed.trace else logging.INFO
    logger.log(level, "%s failed: %s", subject, failed.trace or failed.error.detail)
