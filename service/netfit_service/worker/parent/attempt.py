"""One attempt at a job, and all that it writes.

A job can run in two places at once, as when a frozen worker wakes. So every write first checks
that the attempt is still the job's latest, and a job finishes once.
"""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from netfit_service.db import Database
from netfit_service.jobs import history, lifecycle, offers
from netfit_service.jobs.orm import BlobRow, JobRow
from netfit_service.jobs.queue import enqueue
from netfit_service.jobs.schemas import JobError
from netfit_service.worker.messages import Ending, Update, end_job, log_outcome
from netfit_service.worker.parent.task_runner import SupersededError
from netfit_service.worker.parent.waiting import QueueWatch

# A search keeps its slot for this share of its time, within these seconds, before it gives way.
_TURN_SHARE, _SHORTEST_TURN, _LONGEST_TURN = 0.15, 3, 120
# It leaves offered trials this long to make room first.
_WAITED_SECONDS = 1.5


class Attempt:
    """The `Tenure` of a job. With `has_all_cores`, its trials are no use to its worker's slots."""

    def __init__(self, database: Database, job: JobRow, *, has_all_cores: bool) -> None:
        self.job_id, self.number, self.spec = job.id, job.attempts, job.planned_spec
        self._database, self._has_all_cores = database, has_all_cores
        self._queue, self._turn_ends = QueueWatch(database), math.inf
        if self.spec["model"]["type"] == "auto":
            job.leaderboard = job.leaderboard or []
            turn = _TURN_SHARE * self.spec["stopping"]["max_seconds"]
            self._turn_ends = time.monotonic() + min(max(turn, _SHORTEST_TURN), _LONGEST_TURN)

    @classmethod
    def start(
        cls, database: Database, job_id: str, worker_id: str, *, has_all_cores: bool
    ) -> "Attempt | None":
        """Return None if the job has ended or is gone."""
        with database.writing() as session:
            job = lifecycle.lock(session, job_id)
            if job is None or not lifecycle.start(session, job, worker_id):
                return None
            return cls(database, job, has_all_cores=has_all_cores)

    def is_asked_to_stop(self) -> bool:
        with self._database.reading() as session:
            asked = session.scalar(select(JobRow.stop_requested).where(*self._is_latest()))
        if asked is None:
            raise SupersededError
        self._turn_ends = math.inf if asked else self._turn_ends
        return asked

    def seconds_to_leave(self) -> float | None:
        """Only a search gives way, since it would use all the time that it was allowed."""
        is_due = time.monotonic() >= self._turn_ends and self._queue.has_waited(_WAITED_SECONDS)
        return math.inf if is_due else None

    def save(self, update: Update, ending: Ending | None = None) -> None:
        with self._writing(update) as (session, job):
            if ending:
                ending.store(session, job)

    def end(self, update: Update, outcome: Ending) -> None:
        end_job(self._database, self.job_id, outcome, partial(self.save, update))
        log_outcome(self.job_id, outcome)

    def record_crash(self, update: Update, cause: JobError) -> None:
        with self._writing(update) as (session, job):
            lifecycle.retry_or_fail(session, job, cause)

    def hand_back(self, update: Update, *, gives_way: bool) -> None:
        with self._writing(update) as (session, job):
            lifecycle.requeue(job)
            if gives_way:
                enqueue(self._database, session, job)

    def _is_latest(self) -> tuple[Any, ...]:
        return JobRow.id == self.job_id, JobRow.attempts == self.number, JobRow.status == "running"

    @contextmanager
    def _writing(self, update: Update) -> Iterator[tuple[Session, JobRow]]:
        with self._database.writing() as session:
            job = session.scalar(select(JobRow).where(*self._is_latest()).with_for_update())
            if job is None:
                raise SupersededError
            if update.points:
                history.extend(session, job.id, update.points)
                job.progress = update.progress().model_dump()
            elif update.fraction and job.progress:
                job.progress = {**job.progress, "fraction": update.fraction}
            if update.spec:
                job.spec = update.spec
            if update.leaderboard:
                job.leaderboard = update.leaderboard
            if update.checkpoint:
                session.merge(BlobRow(job_id=job.id, kind="checkpoint", content=update.checkpoint))
                job.crashes = 0
            if update.offers:
                offers.apply(self._database, session, job, update.offers, self._has_all_cores)
            yield session, job
