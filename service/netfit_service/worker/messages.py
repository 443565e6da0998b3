"""What a training process and its worker tell each other."""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Protocol

from sqlalchemy.orm import Session

from netfit_service.db import Database, retry
from netfit_service.errors import StaleError
from netfit_service.jobs import lifecycle
from netfit_service.jobs.orm import JobRow
from netfit_service.jobs.schemas import HistoryPoint, JobError, Progress

logger = logging.getLogger(__name__)


# What the worker may request of a running task.
STOP, CHECKPOINT = "stop", "checkpoint"


@dataclass
class Update:
    """The progress that a task reports while it runs.

    `spec` is set once the task has chosen its defaults. `offers` maps keys to the trials that are
    offered to other slots, or to None to withdraw an offer.
    """

    points: list[HistoryPoint] = field(default_factory=list)
    fraction: float = 0.0
    spec: dict[str, Any] | None = None
    leaderboard: list[dict[str, Any]] | None = None
    checkpoint: bytes | None = None
    offers: dict[str, bytes | None] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return any(vars(self).values())

    def extend(self, later: "Update") -> None:
        self.points += later.points
        self.fraction = max(self.fraction, later.fraction)
        self.spec = later.spec or self.spec
        self.leaderboard = later.leaderboard or self.leaderboard
        self.checkpoint = later.checkpoint or self.checkpoint
        self.offers |= later.offers

    def progress(self) -> Progress:
        last = self.points[-1]
        return Progress(
            iteration=last.iteration, stage=last.stage, cost=last.cost, fraction=self.fraction
        )


class Ending(Protocol):
    """What the task of a job returns."""

    def prepared(self, database: Database, job_id: str) -> "Ending":
        """Return the ending after doing the work that is too slow for a transaction."""

    def store(self, session: Session, job: JobRow) -> None:
        """Record the result and end the job. The worker calls this, with the job's row locked."""


@dataclass(frozen=True)
class Failed:
    """The ending of a job that failed. `trace` is set for the log if the error was unexpected."""

    error: JobError
    trace: str | None = None

    def prepared(self, database: Database, job_id: str) -> "Failed":
        return self

    def store(self, session: Session, job: JobRow) -> None:
        lifecycle.fail(session, job, self.error)


def end_job(
    database: Database, job_id: str, ending: Ending, save: Callable[[Ending], None]
) -> None:
    """Prepare an ending and store it with `save`, which opens a transaction of its own.

    If the prepared ending has gone stale, both steps are repeated.
    """
    while True:
        with suppress(StaleError):
            return retry(save, retry(ending.prepared, database, job_id))


def log_outcome(subject: str, outcome: object) -> None:
    if isinstance(outcome, Failed):
        level = logging.ERROR if outcome.trace else logging.INFO
        logger.log(level, "%s failed: %s", subject, outcome.trace or outcome.error.detail)
    else:
        logger.info("%s succeeded.", subject)
