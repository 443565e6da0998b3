"""Upgrades the schema, and tells whether this release can use the one it finds."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from dbos import error as dbos_error
from filelock import FileLock
from sqlalchemy import Column, Connection, Table, Text, inspect, select, text

from netfit_service.db.base import Base
from netfit_service.db.database import Database
from netfit_service.db.dbos_private import queue_tables
from netfit_service.db.engines import limit_idleness
from netfit_service.db.sqlite_file import SqliteFile
from netfit_service.errors import StartupError

if TYPE_CHECKING:
    from alembic.config import Config

_ADVISORY_LOCK = int.from_bytes(b"netfit")

# One row: the oldest revision whose code can still use this schema. A migration raises it when
# it removes something that older code needs.
schema_floor = Table("schema_floor", Base.metadata, Column("revision", Text, primary_key=True))


def migrate(database: Database) -> None:
    """Upgrade the schema to this release's. Any number of processes may do so at once."""
    with _sqlite_lock(database.file) if database.file else _postgresql_lock(database):
        # The queue's tables are migrated first, so a process that finds ours finds those too.
        engine = database.new_engine(2)
        try:
            queue_tables(engine).run_migrations()
        finally:
            engine.dispose()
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
    try:
        queue_tables(database.engine).verify_migrations()
    except dbos_error.DBOSInitializationError:
        raise StartupError(
            "The queue's tables are too old for this release. Run `netfit migrate`."
        ) from None


@cache
def head_revision() -> str:
    """Return this release's newest revision.

    Revisions are numbered, so even one from a later release can be compared with it.
    """
    return max(path.name[:4] for path in (_migrations() / "versions").glob("[0-9]*.py"))


def alembic_config(connection: Connection | None = None) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_migrations()).replace("%", "%%"))
    return config


def is_ours(item: object, name: str | None, kind: str, reflected: bool, ours: object) -> bool:
    """Tell Alembic to ignore tables that are not ours, such as those that DBOS keeps in SQLite."""
    return kind != "table" or ours is not None


def _migrations() -> Path:
    """Return the migrations' folder: in the package for a wheel, or else in the repository."""
    package = Path(__file__).parents[1]
    packaged = package / "migrations"
    return packaged if packaged.exists() else package.parents[1] / "alembic"


def _revision(connection: Connection) -> str:
    if not inspect(connection).has_table("alembic_version"):
        return ""
    return connection.scalar(text("SELECT version_num FROM alembic_version")) or ""


@contextmanager
def _sqlite_lock(file: SqliteFile) -> Iterator[None]:
    """Hold the migration lock on SQLite. As on PostgreSQL, it is released if its holder dies."""
    with ExitStack() as held:
        try:
            file.path.parent.mkdir(parents=True, exist_ok=True)
            held.enter_context(FileLock(f"{file.path}.lock"))
            file.set_modes()
        except (OSError, sqlite3.Error) as error:
            raise StartupError(f"Cannot use the database {file.path}: {error}") from None
        yield
        file.shrink()


@contextmanager
def _postgresql_lock(database: Database) -> Iterator[None]:
    """Hold the migration lock in a transaction, since a pooler does not preserve sessions."""
    # DBOS's CREATE INDEX CONCURRENTLY waits for every open snapshot, so this must not hold one. A
    # statement would if it waited for the lock, had parameters, or ran at a stricter isolation.
    lock = f"SELECT pg_try_advisory_xact_lock({_ADVISORY_LOCK})"
    with database.engine.connect().execution_options(isolation_level="READ COMMITTED") as holder:
        while not holder.exec_driver_sql(lock).scalar():
            holder.rollback()
            time.sleep(0.1)
        limit_idleness(0, holder)  # 0 turns off any limit that the server sets.
        yield
