"""Checks whether the database is ready for this process to use."""

import os
from functools import cache, partial

from anyio import CapacityLimiter, to_thread
from sqlalchemy import exc, false, update

from netfit_service.db.database import Database
from netfit_service.db.probe import Probe
from netfit_service.db.schema import check_schema, schema_floor


async def check_ready(database: Database) -> None:
    """Check within a few seconds that the database can be used.

    Raises StartupError if the schema does not fit, or one of UNAVAILABLE in an outage.
    """
    # Use a separate limiter, since the threads that routes share may all be waiting for the
    # database.
    await to_thread.run_sync(_probe(database), limiter=CapacityLimiter(1))


@cache
def _probe(database: Database) -> Probe[None]:
    return Probe(partial(_check, database))


def _check(database: Database) -> None:
    check_schema(database)
    if database.file is None:
        with database.writing() as session:
            session.execute(update(schema_floor).values(revision="").where(false()))
    # In SQLite even an empty write would wait for other writers, so check the file's permissions.
    elif not os.access(database.file.path, os.W_OK):
        raise exc.OperationalError(None, None, OSError(f"{database.file.path} is read-only"))
