"""Every change of a job's status. Each is made on a locked row, so that changes cannot race."""

import logging
from typing import Literal

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from netfit_service.db import utc_now
from netfit_service.jobs.orm import BlobRow, JobRow, OfferRow
from netfit_service.jobs.schemas import JobError
from netfit_service.logs import about_job

logger = logging.getLogger(__name__)

MOST_CRASHES = 3
WORKER_LOST = JobError(
    code="worker_lost",
    detail="The worker died or fell silent, as it may when its machine runs out of memory.",
)


def lock(session: Session, job_id: str) -> JobRow | None:
    return session.scalar(select(JobRow).where(JobRow.id == job_id).with_for_update())


def start(session: Session, job: JobRow, worker_id: str) -> bool:
    """Begin the next attempt, which supersedes all earlier ones. Return False if the job ended."""
    if job.status == "running":
        retry_or_fail(session, job, WORKER_LOST)
    if job.status != "queued":
        return False
    job.status, job.worker_id = "running", worker_id
    job.attempts += 1
    job.started_at = job.started_at or utc_now()
    return True


def requeue(job: JobRow) -> None:
    job.status, job.worker_id = "queued", None


def retry_or_fail(session: Session, job: JobRow, cause: JobError) -> None:
    """Requeue a job after a crash, or fail it if it keeps crashing without progress."""
    with about_job(job.id):
        logger.warning("Attempt %d at %s died: %s", job.attempts, job.id, cause.detail)
    job.crashes += 1
    if job.crashes < MOST_CRASHES:
        return requeue(job)
    detail = f"Gave up after {job.crashes} attempts without progress. {cause.detail}"
    return fail(session, job, JobError(code=cause.code, detail=detail))


def fail(session: Session, job: JobRow, error: JobError) -> None:
    job.error = error.model_dump()
    end(session, job, "failed")


def end(session: Session, job: JobRow, status: Literal["succeeded", "failed", "cancelled"]) -> None:
    job.status, job.finished_at = status, utc_now()
    is_spent = BlobRow.kind.in_(("parent", "checkpoint"))
    session.execute(delete(BlobRow).where(BlobRow.job_id == job.id, is_spent))
    session.execute(delete(OfferRow).where(OfferRow.job_id == job.id))
