"""The trials that running jobs offer to slots which no job wants."""

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from netfit_service.db import Database
from netfit_service.jobs.orm import JobRow, OfferRow, WorkerRow
from netfit_service.jobs.queue import enqueue_offer
from netfit_service.jobs.workers import is_alive


def apply(
    database: Database,
    session: Session,
    job: JobRow,
    changes: dict[str, bytes | None],
    has_all_cores: bool,
) -> None:
    """Withdraw the offers that are None, and make the others if any slot could take them.

    The job works from its first trial on, so the last one is queued first.
    """
    withdrawn = [key for key, trial in changes.items() if trial is None]
    session.execute(delete(OfferRow).where(OfferRow.job_id == job.id, OfferRow.key.in_(withdrawn)))
    slots = select(func.sum(WorkerRow.slots)).where(is_alive(session))
    if has_all_cores:
        slots = slots.where(WorkerRow.id != job.worker_id)
    if (session.scalar(slots) or 0) < (1 if has_all_cores else 2):
        return
    # An earlier attempt may have made an offer already, and it may have a report by now.
    known = set(session.scalars(select(OfferRow.key).filter_by(job_id=job.id)))
    for key, trial in reversed(changes.items()):
        if trial is not None and key not in known:
            workflow_id = enqueue_offer(database, session, job.id)
            session.add(OfferRow(job_id=job.id, key=key, workflow_id=workflow_id, trial=trial))
