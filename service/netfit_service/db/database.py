import logging
import sqlite3
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import orjson
from sqlalchemy import Engine, event, exc
from sqlalchemy.orm import Session

from netfit_service.db.engines import begin_explicitly, limit_idleness, make_engine
from netfit_service.db.sqlite_file import SqliteFile
from netfit_service.db.urls import parse_url

logger = logging.getLogger(__name__)
P = ParamSpec("P")
T = TypeVar("T")

# The errors raised while the database is down, locked, out of connections or out of disk.
UNAVAILABLE = (exc.OperationalError, exc.InterfaceError, exc.TimeoutError)


class Database:
    """A pool of connections, used one transaction at a time.

    With `idle_seconds`, PostgreSQL releases this process's locks if it freezes in a transaction.
    """

    def __init__(
        self,
        url: str,
        *,
        connections: int = 10,
        timeout_seconds: float = 15,
        idle_seconds: float | None = None,
    ) -> None:
        self.url, self._given_url = parse_url(url), url
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        self.file = (
            SqliteFile(Path(str(self.url.database)), timeout_seconds) if self.is_sqlite else None
        )
        self._timeout_seconds, self._idle_seconds = timeout_seconds, idle_seconds
        self.engine = self.new_engine(
            connections, json_serializer=_to_json, json_deserializer=orjson.loads
        )
        if self.is_sqlite:
            event.listen(self.engine, "begin", begin_explicitly)
        self._writer = self.engine.execution_options(writes=True)

    def __reduce__(self) -> tuple[Any, ...]:
        """Let a child process reopen the database, for as long as its task needs it."""
        return _reopened, (self._given_url, self._timeout_seconds)

    def new_engine(self, connections: int, **options: Any) -> Engine:
        """Create another connection pool. DBOS needs one, as it begins transactions its own way."""
        engine = make_engine(self.url, connections, self._timeout_seconds, **options)
        if self._idle_seconds and not self.is_sqlite:
            event.listen(engine, "begin", partial(limit_idleness, self._idle_seconds))
        return engine

    @contextmanager
    def reading(self) -> Iterator[Session]:
        """Open a transaction that never waits for a writer and is not committed."""
        with Session(self.engine) as session:
            yield session

    @contextmanager
    def writing(self) -> Iterator[Session]:
        """Open a transaction that is committed unless the block raises.

        SQLite runs these one at a time, so keep them short. PostgreSQL runs them concurrently, so
        lock the rows that a decision depends on, with `with_for_update()`.
        """
        with Session(self._writer, expire_on_commit=False) as session, session.begin():
            yield session
        if self.file:
            self.file.grow_reserve()

    @contextmanager
    def deleting(self) -> Iterator[Session]:
        """Open a transaction like `writing`. On SQLite it works on a full disk and frees space."""
        if self.file is None:
            with self.writing() as session:
                yield session
            return
        try:
            with self.writing() as session:
                # Take the write lock now, so that no other writer uses the released space.
                session.connection()
                self.file.release_reserve_if_full()
                yield session
        finally:
            self.file.shrink_soon()

    def close(self) -> None:
        self.engine.dispose()


def _reopened(url: str, timeout_seconds: float) -> Database:
    database = Database(url, timeout_seconds=timeout_seconds)
    weakref.finalize(database, database.engine.dispose)
    return database


def retry(action: Callable[P, T], *arguments: P.args, **keywords: P.kwargs) -> T:
    """Call `action`, and retry it for as long as the database is unavailable."""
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
    """Return the first line of the driver's message, without the statement SQLAlchemy adds."""
    return str(getattr(error, "orig", error)).partition("\n")[0]


def is_disk_full(error: Exception) -> bool:
    cause = getattr(error, "orig", None)
    return (
        getattr(cause, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
        or getattr(cause, "sqlstate", None) == "53100"
    )


def _to_json(value: object) -> str:
    # orjson writes NaN and infinities as null.
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode()
