"""Creates all database engines, the queue's included, and decides which errors are outages."""

import math
import re
import sqlite3
import time
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, exc
from sqlalchemy.engine import ExceptionContext

from netfit_service.errors import StartupError

_OLDEST_SQLITE = (3, 35)  # For RETURNING.
# Outages that PostgreSQL reports as other errors: it is read-only, as in a failover, or it has
# ended the transaction of a process that froze.
_TRANSIENT_STATES = ("25006", "25P03")
# How PostgreSQL and SQLite report a table or a column that is not there.
_UNDEFINED_STATES = ("42P01", "42703")
_UNDEFINED_TEXT = re.compile(r"no such (table|column)|table \w+ has no column")


class SchemaMismatchError(exc.OperationalError):
    """A table or column is missing. This is treated as an outage until the database is repaired."""


def make_engine(url: URL, connections: int, timeout_seconds: float, **options: Any) -> Engine:
    make = _sqlite_engine if url.get_backend_name() == "sqlite" else _postgresql_engine
    engine = make(
        url,
        timeout_seconds,
        pool_size=connections,
        max_overflow=0,
        pool_timeout=timeout_seconds,
        pool_use_lifo=True,
        hide_parameters=True,
        **options,
    )
    event.listen(engine, "handle_error", _as_outage)
    return engine


def _as_outage(context: ExceptionContext) -> Exception | None:
    cause = context.original_exception
    state = getattr(cause, "sqlstate", None)
    if state in _UNDEFINED_STATES or _UNDEFINED_TEXT.match(str(cause)):
        return SchemaMismatchError(None, None, cause)
    if state in _TRANSIENT_STATES:
        # This empties the pool, since a read-only session stays read-only after recovery.
        context.is_disconnect = True
        return exc.OperationalError(None, None, cause)
    return None


def _postgresql_engine(url: URL, timeout_seconds: float, **options: Any) -> Engine:
    # Without keepalives, a server that vanishes leaves its clients waiting for many minutes.
    defaults = {
        "application_name": "netfit",
        "connect_timeout": math.ceil(timeout_seconds),
        "keepalives_idle": 10,
        "keepalives_interval": 5,
        "tcp_user_timeout": 30_000,
        # Behind a pooler, the next transaction may not find a statement that this one prepared.
        "prepare_threshold": None,
    }
    arguments = {name: value for name, value in defaults.items() if name not in url.query}
    return create_engine(url, pool_pre_ping=True, connect_args=arguments, **options)


def _sqlite_engine(url: URL, timeout_seconds: float, **options: Any) -> Engine:
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        raise StartupError(
            f"This Python has SQLite {sqlite3.sqlite_version}, and netfit needs "
            f"{'.'.join(map(str, _OLDEST_SQLITE))} or later. Use a Python with a newer one, or "
            "set NETFIT_DATABASE_URL to a PostgreSQL."
        )
    # The driver takes the write lock at a transaction's first write, as DBOS expects.
    arguments = {"timeout": timeout_seconds, "isolation_level": "IMMEDIATE"}
    engine = create_engine(url, connect_args=arguments, **options)

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute(f"PRAGMA journal_size_limit = {64 * 2**20}")
        # Otherwise, on Debian, a delete would write zeros to the log, and so need as much free disk
        # as it frees.
        connection.execute("PRAGMA secure_delete = FAST")
        # From 3.42 on, DBOS writes unixepoch('subsec') into its tables' defaults.
        if sqlite3.sqlite_version_info < (3, 42):
            connection.create_function("unixepoch", 1, lambda _: round(time.time(), 3))

    return engine


def begin_explicitly(connection: Connection) -> None:
    """Begin a SQLite transaction, taking the write lock at once if it will write.

    A transaction that reads first and asks for the lock later fails instead of waiting for it.
    """
    writes = connection.get_execution_options().get("writes")
    connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")


def limit_idleness(seconds: float, connection: Connection) -> None:
    """Set PostgreSQL's idle timeout for the current transaction only.

    Behind a connection pooler, a setting on the session would pass to other clients.
    """
    if connection.get_execution_options().get("isolation_level") != "AUTOCOMMIT":
        limit = int(seconds * 1000)
        connection.exec_driver_sql(f"SET LOCAL idle_in_transaction_session_timeout = {limit}")
