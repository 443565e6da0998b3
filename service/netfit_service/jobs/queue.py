"""Hands jobs to DBOS, which delivers each to one worker with a free slot."""

from contextvars import Context
from functools import cache

from dbos import DBOSClient, EnqueueOptions, WorkflowSerializationFormat
from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from netfit_service.db import Database
from netfit_service.ids import new_id
from netfit_service.jobs.orm import JobRow

# These names are stored with what is queued. Changing one would leave queued jobs unrun.
APPLICATION = "netfit"
APPLICATION_VERSION = "1"
QUEUE = "training"
JOB_WORKFLOW = "run_job"
OFFER_WORKFLOW = "run_turn"

# Lower numbers leave the queue first, so an offered trial gets only a slot that no job wants.
JOB_PRIORITY, OFFER_PRIORITY = 10, 20


def enqueue(database: Database, session: Session, job: JobRow) -> None:
    """Queue the job if, and only if, the session's transaction commits."""
    job.workflow_id = _enqueue(database, session, job.id, JOB_WORKFLOW, JOB_PRIORITY)


def enqueue_offer(database: Database, session: Session, job_id: str) -> str:
    """Queue an offered trial of this job, and return its workflow's id."""
    return _enqueue(database, session, job_id, OFFER_WORKFLOW, OFFER_PRIORITY)


def is_a_job_waiting(session: Session) -> bool:
    return bool(session.scalar(select(exists().where(JobRow.status == "queued"))))


def _enqueue(database: Database, session: Session, job_id: str, name: str, priority: int) -> str:
    workflow_id = new_id("run")
    options = EnqueueOptions(
        workflow_name=name,
        queue_name=QUEUE,
        workflow_id=workflow_id,
        app_version=APPLICATION_VERSION,
        priority=priority,
        serialization_type=WorkflowSerializationFormat.PORTABLE,  # JSON, where the default pickles.
    )
    # An empty context hides a calling workflow from DBOS. The entry belongs to our transaction, and
    # is no step that DBOS should record or replay.
    Context().run(_client(database).enqueue_in_transaction, session, options, job_id)
    return workflow_id


@cache
def _client(database: Database) -> DBOSClient:
    return DBOSClient(
        system_database_engine=database.engine,
        application_name=APPLICATION,
        lazy=True,
        retry_connection_errors=False,
    )
