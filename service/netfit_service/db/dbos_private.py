"""The service's only uses of private parts of DBOS. pyproject.toml pins DBOS's minor version."""

from dbos import DBOS
from dbos._serialization import DefaultSerializer
from dbos._sys_db import SystemDatabase
from sqlalchemy import Engine


def listen_to_queue(dbos: DBOS, name: str, slots: int, poll_seconds: float) -> None:
    """Have this process run up to `slots` of the queue's workflows at once. Call before launch.

    The public `register_queue` stores one limit for all workers, but their slots may differ.
    """
    dbos._registry._register_internal_queue(
        name, worker_concurrency=slots, polling_interval_sec=poll_seconds
    )


def queue_tables(engine: Engine) -> SystemDatabase:
    """Return DBOS's handle on its own tables, to migrate or verify them.

    The public `migrate` would open connections its own way instead of using `engine`.
    """
    return SystemDatabase.create(
        system_database_url=engine.dialect.name,
        engine_kwargs={},
        engine=engine,
        schema=None,
        serializer=DefaultSerializer(),
        executor_id=None,
    )
