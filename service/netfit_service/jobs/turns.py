"""How a search shares the slots: it works in turns, and each turn is an entry in the queue.

A search with no turn running has one in line with the jobs. Its other turns are spares, which get
only slots that no job wants. Whoever changes a search's turns must hold the lock on its job.
"""

from collections import Counter

from sqlalchemy import delete, exists, func, select
from sqlalchemy.orm import Session

from netfit_service.db import Database
from netfit_service.jobs import lifecycle, queue
from netfit_service.jobs.orm import JobRow, TurnRow, WorkerRow
from netfit_service.jobs.schemas import JobError
from netfit_service.jobs.workers import is_alive, slots_at_work


def of_job(session: Session, job: JobRow) -> list[TurnRow]:
    return list(session.scalars(select(TurnRow).where(TurnRow.job_id == job.id)))


def offer_spares(database: Database, session: Session, job: JobRow) -> None:
    """One for each free slot. With none free, one waits for a slot that frees or joins."""
    slots = session.scalar(select(func.sum(WorkerRow.slots)).where(is_alive(session))) or 0
    waiting = sum(turn.worker_id is None for turn in of_job(session, job))
    for _ in range(max(slots - len(slots_at_work(session)), 1) - waiting):
        _add(database, session, job, is_spare=True)


def end(database: Database, session: Session, job: JobRow, turn_ids: list[str]) -> None:
    """A trial that one of them has not finished goes with it."""
    session.execute(delete(TurnRow).where(TurnRow.id.in_(turn_ids)))
    if all(turn.is_spare and turn.worker_id is None for turn in of_job(session, job)):
        _add(database, session, job, is_spare=False)


def lose(
    database: Database, session: Session, job: JobRow, turn_ids: list[str], cause: JobError
) -> None:
    """Turns that died together are one setback."""
    if lifecycle.survives_setback(session, job, cause):
        job.attempts += 1
        end(database, session, job, turn_ids)


def is_a_job_waiting(session: Session) -> bool:
    return bool(session.scalar(select(exists().where(JobRow.status == "queued"))))


def is_a_poorer_search_waiting(session: Session, job_id: str) -> bool:
    turns = session.execute(select(TurnRow.job_id, TurnRow.worker_id)).all()
    slots = Counter(turn.job_id for turn in turns if turn.worker_id)
    return any(slots[turn.job_id] < slots[job_id] for turn in turns if not turn.worker_id)


def _add(database: Database, session: Session, job: JobRow, *, is_spare: bool) -> None:
    workflow_id = queue.enqueue_turn(database, session, job, is_spare=is_spare)
    session.add(TurnRow(id=workflow_id, job_id=job.id, is_spare=is_spare))
