"""Runs the migrations, on the service's connection or, from a shell, on NETFIT_DATABASE_URL."""

from alembic import context
from sqlalchemy import Connection

import netfit_service.datasets.orm
import netfit_service.jobs.orm
import netfit_service.models.orm
import netfit_service.serving.log.orm
import netfit_service.serving.traffic.orm  # noqa: F401
from netfit_service.db import Base
from netfit_service.db.schema import is_ours
from netfit_service.settings import load_settings


def run_migrations(connection: Connection) -> None:
    context.configure(
        connection=connection,
        target_metadata=Base.metadata,
        include_object=is_ours,
        render_as_batch=True,
    )
    context.run_migrations()


if connection := context.config.attributes.get("connection"):
    run_migrations(connection)
else:
    with load_settings().open_database().writing() as session:
        run_migrations(session.connection())
