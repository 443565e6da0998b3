"""Upgrades the schema, and tells whether this release can use the one it finds."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from dbos import DBOS
from filelock import FileLock
from sqlalchemy import Column, Connection, Table, Text, func, inspect, select, text

from netfit_service.db.base import Base
from netfit_service.db.database import Database
from netfit_service.errors import StartupError

if TYPE_CHECKING:
    from alembic.config import Config

_ADVISORY_LOCK = int.from_bytes(b"netfit")

# One row: the oldest revision whose code can still use this schema. A migration raises it when
# it removes something that older code needs.
schema_floor = Table("schema_floor", Base.metadata, Column("revision", Text, primary_key=True))


def migrate(database: Database) -> None:
    """Upgrade the schema to this release's. Any number of processes may do so at once."""
    with _migration_lock(database):
        # The queue's tables come first, so that whoever finds ours finds those too.
        DBOS.migrate(database.url.render_as_string(hide_password=False))
        with database.writing() as session:
            if _revision(session.connection()) < head_revision():
                from alembic import command  # Slow to import, and seldom needed.

                command.upgrade(alembic_config(session.connection()), "head")


def check_schema(database: Database) -> None:
    """Raise StartupError unless this release can work with the database's schema."""
    with database.reading() as session:
        found = _revision(session.connection())
        if found < head_revision():
            raise StartupError(
                f"The database's schema is {found or 'empty'}, and this release needs "
                f"{head_revision()}. Run `netfit migrate`."
            )
        if session.scalars(select(schema_floor.c.revision)).one() > head_revision():
            raise StartupError(
                f"The database's schema is {found}, which is too new for this release "
                f"({head_revision()}). Upgrade netfit."
            )


@cache
def head_revision() -> str:
    """Revisions are numbered, so even one from a later release can be compared with this."""
    return max(path.name[:4] for path in (_migrations() / "versions").glob("[0-9]*.py"))


def alembic_config(connection: Connection | None = None) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_migrations()).replace("%", "%%"))
    return config


def is_ours(item: object, name: str | None, kind: str, reflected: bool, ours: object) -> bool:
    """Alembic's filter. DBOS migrates its own tables, which lie beside ours in SQLite."""
    return kind != "table" or ours is not None


def _migrations() -> Path:
    """A wheel carries the migrations; an editable install finds them in the repository."""
    package = Path(__file__).parents[1]
    packaged = package / "migrations"
    return packaged if packaged.exists() else package.parents[1] / "alembic"


def _revision(connection: Connection) -> str:
    if not inspect(connection).has_table("alembic_version"):
        return ""
    return connection.scalar(text("SELECT version_num FROM alembic_version")) or ""


@contextmanager
def _migration_lock(database: Database) -> Iterator[None]:
    """In both databases, the lock is released if its holder dies."""
    if database.is_sqlite:
        path = Path(str(database.url.database))
        with ExitStack() as held:
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                held.enter_context(FileLock(f"{path}.lock"))
                # The mode is kept in the file. Two processes that set it at once can both fail.
                with closing(sqlite3.connect(path)) as raw:
                    raw.execute("PRAGMA journal_mode = WAL")
            except (OSError, sqlite3.Error) as error:
                raise StartupError(f"Cannot use the database {path}: {error}") from None
            yield
        return
    with database.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        connection.detach()  # So that closing it ends the session, and with that the lock.
        # A statement that waited for the lock would block the holder's CREATE INDEX CONCURRENTLY.
        while not connection.scalar(select(func.pg_try_advisory_lock(_ADVISORY_LOCK))):
            time.sleep(0.1)
        yield
