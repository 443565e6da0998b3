"""One attempt at a job, and all that it writes.

A job can run in two places at once, as when a frozen worker wakes. So every write first checks
that the attempt is still the job's latest, and a job finishes once.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from netfit_service.db import Database
from netfit_service.jobs import history, lifecycle
from netfit_service.jobs.orm import BlobRow, JobRow
from netfit_service.jobs.schemas import JobError
from netfit_service.worker.messages import Ending, Update


class SupersededError(Exception):
    """The job was cancelled, or given to another worker."""


@dataclass(frozen=True)
class Attempt:
    database: Database
    job_id: str
    number: int
    spec: dict[str, Any]

    @classmethod
    def start(cls, database: Database, job_id: str, worker_id: str) -> "Attempt | None":
        """None if the job has ended or is gone."""
        with database.writing() as session:
            job = lifecycle.lock(session, job_id)
            if job is None or not lifecycle.start(session, job, worker_id):
                return None
            return cls(database, job_id, job.attempts, job.planned_spec)

    def is_asked_to_stop(self) -> bool:
        with self.database.reading() as session:
            asked = session.scalar(select(JobRow.stop_requested).where(*self._is_latest()))
        if asked is None:
            raise SupersededError
        return asked

    def save(self, update: Update, ending: Ending | None = None) -> None:
        with self._writing(update) as (session, job):
            if ending:
                ending.store(session, job)

    def retry_or_fail(self, update: Update, cause: JobError) -> None:
        with self._writing(update) as (session, job):
            lifecycle.retry_or_fail(session, job, cause)

    def requeue(self, update: Update) -> None:
        with self._writing(update) as (_, job):
            lifecycle.requeue(job)

    def _is_latest(self) -> tuple[Any, ...]:
        return JobRow.id == self.job_id, JobRow.attempts == self.number, JobRow.status == "running"

    @contextmanager
    def _writing(self, update: Update) -> Iterator[tuple[Session, JobRow]]:
        with self.database.writing() as session:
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
            if update.checkpoint:
                session.merge(BlobRow(job_id=job.id, kind="checkpoint", content=update.checkpoint))
                job.crashes = 0
            yield session, job
