import logging
import math
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from sqlite3 import Connection as SqliteConnection
from typing import Any, ParamSpec, TypeVar

import orjson
from sqlalchemy import URL, Connection, Engine, create_engine, event, exc, make_url
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.orm import Session

from netfit_service.errors import StartupError

logger = logging.getLogger(__name__)
P = ParamSpec("P")
T = TypeVar("T")

# What is raised while the database is down, locked, out of connections or out of disk.
UNAVAILABLE = (exc.OperationalError, exc.InterfaceError, exc.TimeoutError)
# Outages that PostgreSQL reports as other errors: it is read-only, as in a failover, or it has
# ended the transaction of a process that froze.
_TRANSIENT_STATES = ("25006", "25P03")
# How PostgreSQL and SQLite report a table or a column that is not there.
_UNDEFINED_STATES = ("42P01", "42703")
_UNDEFINED_TEXT = re.compile(r"no such (table|column)|table \w+ has no column")


class SchemaMismatchError(exc.OperationalError):
    """A table or column is missing. Like an outage, it lasts until someone mends the database."""


class Database:
    """A pool of connections, used one transaction at a time."""

    def __init__(self, url: str, *, connections: int = 10, timeout_seconds: float = 15) -> None:
        self.url = _parse_url(url)
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        make_engine = _sqlite_engine if self.is_sqlite else _postgresql_engine
        self.engine = make_engine(
            self.url,
            timeout_seconds,
            pool_size=connections,
            max_overflow=0,
            pool_timeout=timeout_seconds,
            pool_use_lifo=True,
            hide_parameters=True,
            json_serializer=_to_json,
            json_deserializer=orjson.loads,
        )
        event.listen(self.engine, "handle_error", _as_outage)
        self._writer = self.engine.execution_options(writes=True)

    @contextmanager
    def reading(self) -> Iterator[Session]:
        """A transaction that never waits for a writer, and is not committed."""
        with Session(self.engine) as session:
            yield session

    @contextmanager
    def writing(self) -> Iterator[Session]:
        """A transaction that is committed unless the block raises.

        SQLite runs these one at a time, so keep them short. PostgreSQL runs them side by side:
        lock the rows that a decision rests on, with `with_for_update()`.
        """
        with Session(self._writer, expire_on_commit=False) as session, session.begin():
            yield session

    def end_idle_transactions(self, seconds: float) -> None:
        """Have PostgreSQL release this process's locks if it freezes in a transaction."""
        if self.is_sqlite:
            return

        @event.listens_for(self.engine, "connect")
        def configure(connection: Any, _: object) -> None:
            connection.execute(f"SET idle_in_transaction_session_timeout = {int(seconds * 1000)}")
            connection.commit()

    def close(self) -> None:
        self.engine.dispose()


def retry(action: Callable[P, T], *arguments: P.args, **keywords: P.kwargs) -> T:
    """Call `action`, and again for as long as the database is unavailable."""
    pause = 0.1
    while True:
        try:
            return action(*arguments, **keywords)
        except UNAVAILABLE as error:
            log_outage(error)
            time.sleep(pause)
            pause = min(2 * pause, 2)


def log_outage(error: Exception) -> None:
    logger.warning("The database is unavailable: %s", describe_outage(error))


def describe_outage(error: Exception) -> str:
    """The driver's first line, without the statement that SQLAlchemy adds."""
    return str(getattr(error, "orig", error)).partition("\n")[0]


def _as_outage(context: ExceptionContext) -> Exception | None:
    cause = context.original_exception
    state = getattr(cause, "sqlstate", None)
    if state in _UNDEFINED_STATES or _UNDEFINED_TEXT.match(str(cause)):
        return SchemaMismatchError(None, None, cause)
    return exc.OperationalError(None, None, cause) if state in _TRANSIENT_STATES else None


def _parse_url(text: str) -> URL:
    advice = "NETFIT_DATABASE_URL must be sqlite:///PATH or postgresql://USER:PASSWORD@HOST/NAME."
    try:
        url = make_url(text)
    except (exc.ArgumentError, ValueError):
        raise StartupError(advice) from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    # Workers are other processes, which could not see a database in memory.
    if url.drivername == "sqlite" and url.database and url.database != ":memory:":
        return url.set(database=str(Path(url.database).expanduser().resolve()))
    raise StartupError(advice)


def _to_json(value: object) -> str:
    # orjson writes NaN and infinities as null.
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode()


def _postgresql_engine(url: URL, timeout_seconds: float, **options: Any) -> Engine:
    # Without keepalives, a server that vanishes leaves its clients waiting for many minutes.
    defaults = {
        "application_name": "netfit",
        "connect_timeout": math.ceil(timeout_seconds),
        "keepalives_idle": 10,
        "keepalives_interval": 5,
        "tcp_user_timeout": 30_000,
    }
    arguments = {name: value for name, value in defaults.items() if name not in url.query}
    return create_engine(url, pool_pre_ping=True, connect_args=arguments, **options)


def _sqlite_engine(url: URL, timeout_seconds: float, **options: Any) -> Engine:
    engine = create_engine(url, connect_args={"timeout": timeout_seconds}, **options)

    @event.listens_for(engine, "connect")
    def configure(connection: SqliteConnection, _: object) -> None:
        connection.isolation_level = None  # Transactions are begun below, not by the driver.
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute(f"PRAGMA journal_size_limit = {64 * 2**20}")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        # A transaction that reads first and asks for the write lock later fails without waiting.
        writes = connection.get_execution_options().get("writes")
        connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")

    return engine
