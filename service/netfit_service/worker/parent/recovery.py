"""Finds work that nobody is doing any more, and puts it back in the queue.

Every worker runs this, since DBOS does not notice a dead worker. Each step starts from the current
state of the database, so it can safely be repeated or cut short by a crash.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from dbos import DBOS
from sqlalchemy import ColumnElement, delete, select
from sqlalchemy.orm import Session

from netfit_service.db import Database
from netfit_service.jobs import lifecycle
from netfit_service.jobs.orm import ACTIVE, JobRow, OfferRow, WorkerRow
from netfit_service.jobs.queue import enqueue
from netfit_service.jobs.schemas import JobError
from netfit_service.jobs.workers import is_alive

_BATCH = 500
_ENDED = ["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]
_WORKFLOW_FAILED = JobError(code="internal_error", detail="The worker failed: see its log.")


class ClaimedWorkflows:
    """Tracks the workflows that this worker runs, to find those that never started.

    An outage can occur after DBOS claims a workflow for the worker and before it starts it. Such a
    workflow would otherwise wait for as long as the worker lives.
    """

    def __init__(self, worker_id: str, timeout_seconds: float) -> None:
        self._worker_id = worker_id
        self._timeout_seconds = timeout_seconds
        self._running: list[str | None] = []
        self._idle_since: dict[str, float] = {}

    @contextmanager
    def running(self, workflow_id: str | None) -> Iterator[None]:
        self._running.append(workflow_id)
        try:
            yield
        finally:
            self._running.remove(workflow_id)

    def cancel_dropped(self) -> None:
        """Cancel claimed workflows that never started.

        `clear_ended_workflows` then queues their jobs again.
        """
        held = DBOS.list_workflows(
            status="PENDING", executor_id=self._worker_id, load_input=False, load_output=False
        )
        idle, now = {one.workflow_id for one in held}.difference(self._running), time.monotonic()
        self._idle_since = {one: self._idle_since.get(one, now) for one in idle}
        for workflow_id, since in self._idle_since.items():
            if now - since > self._timeout_seconds:
                DBOS.cancel_workflow(workflow_id)


def take_back_from_dead_workers(database: Database) -> None:
    # A worker registers before it takes work. Reading the work before the workers therefore ensures
    # that a new worker's work never looks orphaned.
    held = DBOS.list_workflows(status="PENDING", load_input=False, load_output=False)
    with database.writing() as session:
        session.execute(delete(WorkerRow).where(~is_alive(session)))
        orphans = select(JobRow).where(JobRow.status == "running", _has_lost_its_worker(JobRow))
        for job in session.scalars(orphans.with_for_update(skip_locked=True)).all():
            lifecycle.retry_or_fail(session, job, lifecycle.WORKER_LOST)
        _end_claims(session, _has_lost_its_worker(OfferRow))
        alive = set(session.scalars(select(WorkerRow.id)))
    if dead := {str(workflow.executor_id) for workflow in held} - alive:
        DBOS.recover_workflows(sorted(dead))


def clear_ended_workflows(database: Database) -> None:
    """Delete ended workflows, but first queue again any job that its workflow left unfinished."""
    ended = DBOS.list_workflows(status=_ENDED, limit=_BATCH, load_input=False, load_output=False)
    statuses = {workflow.workflow_id: workflow.status for workflow in ended}
    if not statuses:
        return
    with database.writing() as session:
        stranded = select(JobRow).where(JobRow.status.in_(ACTIVE), JobRow.workflow_id.in_(statuses))
        for job in session.scalars(stranded.order_by(JobRow.id).with_for_update()).all():
            if statuses[job.workflow_id] == "SUCCESS":
                lifecycle.requeue(job)
            else:
                lifecycle.retry_or_fail(session, job, _WORKFLOW_FAILED)
            if job.status == "queued":
                enqueue(database, session, job)
        _end_claims(session, OfferRow.workflow_id.in_(statuses))
    DBOS.delete_workflows(list(statuses))


def _has_lost_its_worker(table: type[JobRow] | type[OfferRow]) -> ColumnElement[bool]:
    return table.worker_id.is_not(None) & table.worker_id.not_in(select(WorkerRow.id))


def _end_claims(session: Session, is_lost: ColumnElement[bool]) -> None:
    """Release lost claims, so their jobs take the trials back and resume from the checkpoints."""
    lost = select(OfferRow).where(OfferRow.worker_id.is_not(None), is_lost)
    for offer in session.scalars(lost.with_for_update()).all():
        offer.worker_id = None
