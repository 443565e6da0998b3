"""How a search shares the slots. Each use of one is an allocation, with an entry in the queue.

A search always has one allocation that is running, or that waits with the same priority as a job.
Its others are backfill: they get only slots that no job wants. Lock the job to change any of them.
"""

from collections import Counter

from sqlalchemy import delete, exists, func, select
from sqlalchemy.orm import Session

from netfit_service.db import Database
from netfit_service.jobs import lifecycle, queue
from netfit_service.jobs.orm import AllocationRow, JobRow, WorkerRow
from netfit_service.jobs.schemas import JobError
from netfit_service.jobs.workers import busy_slots, is_alive


def of_job(session: Session, job: JobRow) -> list[AllocationRow]:
    return list(session.scalars(select(AllocationRow).where(AllocationRow.job_id == job.id)))


def offer_backfill(database: Database, session: Session, job: JobRow) -> None:
    """Queue an allocation for each free slot, or a single one if all are busy."""
    slots = session.scalar(select(func.sum(WorkerRow.slots)).where(is_alive(session))) or 0
    waiting = sum(allocation.worker_id is None for allocation in of_job(session, job))
    for _ in range(max(slots - len(busy_slots(session)), 1) - waiting):
        _add(database, session, job, is_backfill=True)


def end(database: Database, session: Session, job: JobRow, allocation_ids: list[str]) -> None:
    """Delete these allocations, and with them their unfinished trials."""
    session.execute(delete(AllocationRow).where(AllocationRow.id.in_(allocation_ids)))
    if all(
        allocation.is_backfill and allocation.worker_id is None
        for allocation in of_job(session, job)
    ):
        _add(database, session, job, is_backfill=False)


def lose(
    database: Database, session: Session, job: JobRow, allocation_ids: list[str], cause: JobError
) -> None:
    """End allocations whose worker died. Together they count as one crash."""
    if lifecycle.count_crash(session, job, cause):
        job.attempts += 1
        end(database, session, job, allocation_ids)


def is_a_job_waiting(session: Session) -> bool:
    return bool(session.scalar(select(exists().where(JobRow.status == "queued"))))


def is_a_smaller_search_waiting(session: Session, job_id: str) -> bool:
    """Whether a search that holds fewer slots than this one is waiting for another."""
    allocations = session.execute(select(AllocationRow.job_id, AllocationRow.worker_id)).all()
    slots = Counter(allocation.job_id for allocation in allocations if allocation.worker_id)
    return any(
        slots[allocation.job_id] < slots[job_id]
        for allocation in allocations
        if not allocation.worker_id
    )


def _add(database: Database, session: Session, job: JobRow, *, is_backfill: bool) -> None:
    workflow_id = queue.enqueue_allocation(database, session, job, is_backfill=is_backfill)
    session.add(AllocationRow(id=workflow_id, job_id=job.id, is_backfill=is_backfill))
