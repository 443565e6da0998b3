"""Hands jobs to DBOS, which delivers each to one worker with a free slot."""

from functools import cache

from dbos import DBOSClient, EnqueueOptions, WorkflowSerializationFormat
from sqlalchemy.orm import Session

from netfit_service.db import Database
from netfit_service.ids import new_id
from netfit_service.jobs.orm import JobRow

# These names are stored with what is queued. Changing one would leave queued jobs unrun.
APPLICATION = "netfit"
APPLICATION_VERSION = "1"
QUEUE = "training"
JOB_WORKFLOW = "run_job"
SEARCH_WORKFLOW = "run_turn"

# Lower numbers leave the queue first.
JOB_PRIORITY, BACKFILL_PRIORITY = 10, 20


def enqueue(database: Database, session: Session, job: JobRow) -> None:
    """Queue the job if, and only if, the session's transaction commits."""
    job.workflow_id = _enqueue(database, session, job, _workflow_of(job), JOB_PRIORITY)


def enqueue_allocation(
    database: Database, session: Session, job: JobRow, *, is_backfill: bool
) -> str:
    """Queue one more allocation of a search, and return its workflow's id."""
    priority = BACKFILL_PRIORITY if is_backfill else JOB_PRIORITY
    return _enqueue(database, session, job, SEARCH_WORKFLOW, priority)


def _workflow_of(job: JobRow) -> str:
    return SEARCH_WORKFLOW if job.spec["model"]["type"] == "auto" else JOB_WORKFLOW


def _enqueue(database: Database, session: Session, job: JobRow, name: str, priority: int) -> str:
    workflow_id = new_id("run")
    options = EnqueueOptions(
        workflow_name=name,
        queue_name=QUEUE,
        workflow_id=workflow_id,
        app_version=APPLICATION_VERSION,
        priority=priority,
        serialization_type=WorkflowSerializationFormat.PORTABLE,  # JSON, where the default pickles.
    )
    _client(database).enqueue_in_transaction(session, options, job.id)
    return workflow_id


@cache
def _client(database: Database) -> DBOSClient:
    return DBOSClient(
        system_database_engine=database.engine,
        application_name=APPLICATION,
        lazy=True,
        retry_connection_errors=False,
    )
