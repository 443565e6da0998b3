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
from netfit_service.models.operations import add_version
from netfit_service.worker.messages import News, Trained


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

    def save(self, news: News, checkpoint: bytes | None) -> None:
        with self._writing(news) as (session, job):
            if checkpoint is not None:
                session.merge(BlobRow(job_id=job.id, kind="checkpoint", content=checkpoint))
                job.setbacks = 0

    def succeed(self, news: News, trained: Trained) -> None:
        with self._writing(news) as (session, job):
            store_model(session, job, trained)

    def fail(self, news: News, error: JobError) -> None:
        with self._writing(news) as (session, job):
            lifecycle.fail(session, job, error)

    def set_back(self, cause: JobError) -> None:
        with self._writing(News()) as (session, job):
            lifecycle.set_back(session, job, cause)

    def put_back(self) -> None:
        with self._writing(News()) as (_, job):
            lifecycle.put_back(job)

    def _is_latest(self) -> tuple[Any, ...]:
        return JobRow.id == self.job_id, JobRow.attempts == self.number, JobRow.status == "running"

    @contextmanager
    def _writing(self, news: News) -> Iterator[tuple[Session, JobRow]]:
        with self.database.writing() as session:
            job = session.scalar(select(JobRow).where(*self._is_latest()).with_for_update())
            if job is None:
                raise SupersededError
            if news.points:
                history.extend(session, job.id, news.points)
                job.progress = news.progress().model_dump()
            if news.spec:
                job.spec = news.spec
            yield session, job


def store_model(session: Session, job: JobRow, trained: Trained) -> None:
    added = add_version(
        session,
        job.name,
        trained.document,
        metrics=trained.result["metrics"],
        job_id=job.id,
    )
    session.add(BlobRow(job_id=job.id, kind="parts", content=trained.parts))
    job.spec = trained.spec
    job.result = {"model_id": added.id, "version": added.version, **trained.result}
    notices = [notice.model_dump() for notice in (*trained.warnings, *added.warnings)]
    job.warnings = job.warnings + [one for one in notices if one not in job.warnings]
    job.progress = job.progress and {**job.progress, "fraction": 1.0}
    lifecycle.end(session, job, "succeeded")
