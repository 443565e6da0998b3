"""What a training process and its worker tell each other."""

import logging
from ctypes import c_bool
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from sqlalchemy.orm import Session

from netfit_service.jobs.orm import JobRow
from netfit_service.jobs.schemas import HistoryPoint, JobError, Progress

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Flags:
    """What the worker asks of a running task. Shared memory, cheap to read at each iteration."""

    stop: c_bool
    checkpoint: c_bool


@dataclass
class Update:
    """Progress since the last update, and the spec if training has filled in more of it."""

    points: list[HistoryPoint] = field(default_factory=list)
    fraction: float = 0.0
    spec: dict[str, Any] | None = None

    def __bool__(self) -> bool:
        return bool(self.points or self.spec)

    def extend(self, later: "Update") -> None:
        self.points += later.points
        self.fraction = later.fraction
        self.spec = later.spec or self.spec

    def progress(self) -> Progress:
        last = self.points[-1]
        return Progress(
            iteration=last.iteration, stage=last.stage, cost=last.cost, fraction=self.fraction
        )


@dataclass(frozen=True)
class Checkpoint:
    content: bytes


class Success(Protocol):
    """What the task of a job returns, unless it fails."""

    def store(self, session: Session, job: JobRow) -> None:
        """Record the result and end the job. The worker calls this, with the job's row locked."""


@dataclass(frozen=True)
class Failed:
    """`trace` is for the log, when the error was unexpected."""

    error: JobError
    trace: str | None = None

    def log(self, subject: str) -> None:
        level = logging.ERROR if self.trace else logging.INFO
        logger.log(level, "%s failed: %s", subject, self.trace or self.error.detail)


@dataclass(frozen=True)
class SearchState:
    """`ended` has each finished trial's number and time, in the order in which they ended."""

    ended: dict[int, float]
    running: list[dict[str, Any]]
    reported: int
    seconds: float
    is_stopped: bool


@dataclass(frozen=True)
class NextStep:
    """A search's next step as of `seconds`, and the results of trials not yet reported."""

    step: dict[str, Any] | Literal["wait", "finish"]
    seconds: float
    points: list[HistoryPoint]
    leaderboard: list[dict[str, Any]]
