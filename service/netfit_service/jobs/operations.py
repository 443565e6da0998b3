"""Reading, ending and deleting jobs."""

from typing import Any

from sqlalchemy import exists, select
from sqlalchemy.orm import Session, defer, selectinload, undefer

from netfit_service.db import Database
from netfit_service.errors import ProblemError
from netfit_service.jobs import lifecycle
from netfit_service.jobs.orm import ACTIVE, HistoryRow, JobRow, Status
from netfit_service.jobs.schemas import History, HistoryPoint, Job
from netfit_service.models.names import suggest_name
from netfit_service.routing.listing import Filters, brief_metrics
from netfit_service.routing.paging import Page, PageRequest
from netfit_service.upgrades import upgrade_spec


def find_job(session: Session, job_id: str, *, lock: bool = False) -> JobRow:
    job = lifecycle.lock(session, job_id) if lock else session.get(JobRow, job_id)
    if job is None:
        detail = f"There is no job {job_id[:80]!r}. GET /v1/jobs lists those there are."
        raise ProblemError(404, "job_not_found", detail)
    return job


def describe(database: Database, job_id: str) -> Job:
    with database.reading() as session:
        return description_of(find_job(session, job_id))


def description_of(job: JobRow) -> Job:
    # Candidates get their own name, or one trained alone would replace the search's model.
    named = {"name": suggest_name(job.name, "candidate")}
    leaderboard = job.leaderboard and [
        row | {"spec": upgrade_spec(row["spec"]) | named} for row in job.leaderboard
    ]
    return _description(job, result=job.result, leaderboard=leaderboard)


def brief_result(result: dict[str, Any]) -> dict[str, Any]:
    return result | {"metrics": brief_metrics(result["metrics"])}


def _brief_description(job: JobRow) -> Job:
    result = job.brief_result
    if result is None and job.status == "succeeded":
        result = job.result and brief_result(job.result)
    return _description(job, result=result, leaderboard=None)


def _description(job: JobRow, **given: Any) -> Job:
    given["spec"] = upgrade_spec(job.spec)
    stored = {name: getattr(job, name) for name in Job.model_fields if name not in given}
    return Job(**stored, **given)


def list_jobs(
    database: Database,
    page: PageRequest,
    filters: Filters,
    statuses: list[Status] | None,
    dataset_id: str | None,
    *,
    brief: bool,
) -> Page[Job]:
    query = filters.select(JobRow).options(selectinload(JobRow.webhook))
    if statuses:
        query = query.where(JobRow.status.in_(statuses))
    if dataset_id is not None:
        query = query.where(JobRow.dataset_id == dataset_id)
    if brief:
        query = query.options(
            defer(JobRow.result), defer(JobRow.leaderboard), undefer(JobRow.brief_result)
        )
    with database.reading() as session:
        describe = _brief_description if brief else description_of
        return page.newest_first(session, query, JobRow.id, describe)


def retag(database: Database, job_id: str, tags: list[str]) -> Job:
    with database.writing() as session:
        job = find_job(session, job_id, lock=True)
        job.retag(tags)
        return description_of(job)


def read_history(database: Database, job_id: str, after: int) -> History:
    query = select(*(getattr(HistoryRow, name) for name in HistoryPoint.model_fields))
    query = query.where(HistoryRow.job_id == job_id, HistoryRow.iteration > after)
    with database.reading() as session:
        find_job(session, job_id)
        rows = session.execute(query.order_by(HistoryRow.iteration))
        return History(items=[HistoryPoint(**row) for row in rows.mappings()])


def cancel(database: Database, job_id: str) -> Job:
    """End the job at once. Its worker notices this, and kills the training process."""
    with database.writing() as session:
        job = find_job(session, job_id, lock=True)
        if job.status in ACTIVE:
            lifecycle.end(session, job, "cancelled")
        elif job.status != "cancelled":
            raise _already_ended(job)
        return description_of(job)


def stop(database: Database, job_id: str) -> Job:
    with database.writing() as session:
        job = find_job(session, job_id, lock=True)
        if job.status not in ACTIVE and not job.stop_requested:
            raise _already_ended(job)
        if job.attempts == 0:
            detail = "The job has not started, so it has no weights to keep. Cancel it instead."
            raise ProblemError(409, "job_not_started", detail)
        job.stop_requested = True
        return description_of(job)


def delete(database: Database, job_id: str) -> None:
    with database.deleting() as session:
        job = find_job(session, job_id, lock=True)
        if job.status in ACTIVE:
            detail = f"The job is {job.status}. Cancel it, or wait for its end, and then delete it."
            raise ProblemError(409, "job_active", detail)
        session.delete(job)


def dataset_is_needed(session: Session, dataset_id: str) -> bool:
    needed = exists().where(JobRow.dataset_id == dataset_id, JobRow.status.in_(ACTIVE))
    return bool(session.scalar(select(needed)))


def _already_ended(job: JobRow) -> ProblemError:
    return ProblemError(409, "job_ended", f"The job has already ended: it is {job.status}.")
