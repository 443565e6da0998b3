"""The living workers. Each renews a lease on its row, and counts as dead once that expires."""

from datetime import UTC, datetime

from sqlalchemy import ColumnElement, Double, delete, func, literal_column, select
from sqlalchemy.orm import Session

from netfit_engine import Resources
from netfit_service.db import Database
from netfit_service.jobs.capacity import Capacity
from netfit_service.jobs.orm import JobRow, OfferRow, WorkerRow
from netfit_service.jobs.schemas import Worker
from netfit_service.routing.paging import Page, PageRequest
from netfit_service.settings import JobSettings

_SECONDS_SINCE_1970 = {
    "sqlite": "((julianday('now') - 2440587.5) * 86400)",
    "postgresql": "extract(epoch from clock_timestamp())::float8",
}


def _now(session: Session) -> ColumnElement[float]:
    return literal_column(_SECONDS_SINCE_1970[session.get_bind().dialect.name], Double)


def read_clock(session: Session) -> float:
    return session.scalars(select(_now(session))).one()


def is_alive(session: Session) -> ColumnElement[bool]:
    return WorkerRow.expires_at > _now(session)


def renew_lease(database: Database, worker: WorkerRow, seconds: float) -> None:
    """Renew a worker's lease, restoring its row if the worker was wrongly presumed dead."""
    with database.writing() as session:
        # Lock the row, or another worker could delete it as expired between this read and the
        # update.
        session.get(WorkerRow, worker.id, with_for_update=True)
        worker.seen_at = read_clock(session)
        worker.expires_at = worker.seen_at + seconds
        session.merge(worker)


def forget_worker(database: Database, worker_id: str) -> None:
    """Let others take a worker's jobs now, without waiting for its lease to end."""
    with database.writing() as session:
        session.execute(delete(WorkerRow).where(WorkerRow.id == worker_id))


def resources_to_plan_for(session: Session, settings: JobSettings) -> Resources:
    """Return the worst case among workers: the most threads and the least memory.

    More threads count as worse, because each thread needs memory of its own.
    """
    worst = select(func.max(WorkerRow.job_threads), func.min(WorkerRow.job_memory_bytes))
    threads, memory_bytes = session.execute(worst.where(is_alive(session))).one()
    if threads and memory_bytes:
        return Resources(threads, memory_bytes)
    here = Capacity.here(settings)
    return Resources(here.lone_job_threads, here.job_memory_bytes)


def busy_slots(session: Session) -> list[tuple[str, str | None]]:
    """Return the job's id and the worker's id for each slot that is in use."""
    jobs = select(JobRow.id, JobRow.worker_id).where(JobRow.status == "running")
    both = jobs.union_all(select(OfferRow.job_id, OfferRow.worker_id))
    return [(job_id, worker_id) for job_id, worker_id in session.execute(both) if worker_id]


def list_workers(database: Database, page: PageRequest) -> Page[Worker]:
    with database.reading() as session:
        running = busy_slots(session)

        def describe(row: WorkerRow) -> Worker:
            jobs = sorted(job_id for job_id, worker_id in running if worker_id == row.id)
            seen_at = datetime.fromtimestamp(row.seen_at, UTC)
            return Worker.model_validate({**vars(row), "seen_at": seen_at, "jobs": jobs})

        alive = select(WorkerRow).where(is_alive(session))
        return page.newest_first(session, alive, WorkerRow.id, describe)
