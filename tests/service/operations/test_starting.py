"""A process that cannot work exits, and one that can is not stopped by its surroundings."""

import subprocess
import sys

import pytest
from sqlalchemy import text

from netfit_service.db.schema import check_schema
from netfit_service.errors import StartupError
from netfit_service.settings import load_settings
from tests.service.marks import on_sqlite
from tests.service.processes import Netfit


def test_the_queue_s_schema_is_checked_too(database):
    table = "dbos_migrations" if database.is_sqlite else "dbos.dbos_migrations"
    with database.writing() as session:
        session.execute(text(f"UPDATE {table} SET version = version - 1"))
    with pytest.raises(StartupError, match="Run `netfit migrate`"):
        check_schema(database)
    with database.writing() as session:
        session.execute(text(f"UPDATE {table} SET version = version + 2"))
    check_schema(database)


@on_sqlite
def test_a_worker_whose_queue_cannot_launch_exits_and_is_not_listed(database):
    with database.writing() as session:
        session.execute(text("DROP TABLE application_versions"))
    with Netfit("worker", database_url=database.url, slots=1) as worker:
        assert worker.process.wait(30) == 1
        assert "application_versions" in worker.log()
    with database.reading() as session:
        assert session.scalar(text("SELECT count(*) FROM workers")) == 0


def test_the_api_and_the_worker_start_without_what_few_requests_need():
    late = {"alembic", "clevercsv", "onnx", "scipy.optimize", "scipy.special", "scipy.stats"}
    imports = "import sys, netfit_service.http.server, netfit_service.worker.parent.worker"
    loaded = subprocess.check_output([sys.executable, "-c", f"{imports}; print(*sys.modules)"])
    assert not late & set(loaded.decode().split())


def test_the_port_that_kubernetes_sets_for_a_service_is_not_ours(monkeypatch):
    monkeypatch.setenv("NETFIT_PORT", "tcp://10.96.0.7:80")
    assert (load_settings().port, load_settings(port=9000).port) == (8000, 9000)
    monkeypatch.setenv("NETFIT_PORT", "eighty")
    with pytest.raises(StartupError, match="NETFIT_PORT"):
        load_settings()
