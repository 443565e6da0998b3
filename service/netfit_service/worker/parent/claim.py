"""A slot's claim to a trial that a job has offered, and all that it writes.

The job never depends on it. Whatever goes wrong here, the claim ends and the job does the trial.
"""

from dataclasses import dataclass
from typing import Any

import sqlalchemy
from sqlalchemy import select

from netfit_service.db import Database, retry
from netfit_service.jobs.orm import JobRow, OfferRow
from netfit_service.jobs.queue import enqueue_offer
from netfit_service.jobs.schemas import JobError
from netfit_service.worker.messages import Failed, Update, log_outcome
from netfit_service.worker.parent.task_runner import SupersededError
from netfit_service.worker.parent.waiting import QueueWatch

# It gives way to a job that has waited this long, and waits as long again for a checkpoint.
_SECONDS_TO_GIVE_WAY = 0.4


@dataclass(frozen=True)
class Claim:
    """The `Tenure` of an offered trial."""

    database: Database
    job_id: str
    key: str
    worker_id: str
    spec: dict[str, Any]
    queue: QueueWatch

    @classmethod
    def start(
        cls, database: Database, job_id: str, workflow_id: str, worker_id: str
    ) -> "Claim | None":
        """Return None if the offer has been withdrawn."""
        claiming = sqlalchemy.update(OfferRow).filter_by(job_id=job_id, workflow_id=workflow_id)
        with database.writing() as session:
            key = session.scalar(claiming.values(worker_id=worker_id).returning(OfferRow.key))
            spec = session.scalar(select(JobRow.planned_spec).filter_by(id=job_id))
        if key is None or spec is None:
            return None
        return cls(database, job_id, key, worker_id, spec, QueueWatch(database))

    def is_asked_to_stop(self) -> bool:
        """A job that is stopped withdraws its offers instead."""
        with self.database.reading() as session:
            if session.scalar(select(OfferRow.key).filter_by(**self._row)) is None:
                raise SupersededError
        return False

    def seconds_to_leave(self) -> float | None:
        return _SECONDS_TO_GIVE_WAY if self.queue.has_waited(_SECONDS_TO_GIVE_WAY) else None

    def save(self, update: Update) -> None:
        self._write(update.checkpoint, worker_id=self.worker_id)

    def end(self, update: Update, outcome: bytes | Failed | None) -> None:
        if isinstance(outcome, Failed):
            log_outcome(f"A trial of {self.job_id}", outcome)
        retry(self._write, None if isinstance(outcome, Failed) else outcome, worker_id=None)

    def record_crash(self, update: Update, cause: JobError) -> None:
        log_outcome(f"A trial of {self.job_id}", Failed(cause))
        self._write(update.checkpoint, worker_id=None)

    def hand_back(self, update: Update, *, gives_way: bool) -> None:
        self._write(update.checkpoint, worker_id=None, is_queued_again=gives_way)

    @property
    def _row(self) -> dict[str, str]:
        return {"job_id": self.job_id, "key": self.key, "worker_id": self.worker_id}

    def _write(
        self, report: bytes | None, *, worker_id: str | None, is_queued_again: bool = False
    ) -> None:
        values: dict[str, Any] = {"worker_id": worker_id} | ({"report": report} if report else {})
        with self.database.writing() as session:
            if is_queued_again:
                values["workflow_id"] = enqueue_offer(self.database, session, self.job_id)
            change = sqlalchemy.update(OfferRow).filter_by(**self._row).values(values)
            if session.scalar(change.returning(OfferRow.key)) is None:
                raise SupersededError
