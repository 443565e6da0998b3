"""`netfit serve`: the API in this process, with a worker and any further APIs under it."""

import importlib
from contextlib import ExitStack, closing

from netfit_service.db import schema
from netfit_service.http.access.local import check_address
from netfit_service.http.heavy import HEAVY_MODULES
from netfit_service.logs import service_process
from netfit_service.processes.forks import start_fork_server
from netfit_service.processes.loading import loading
from netfit_service.processes.supervisor import Supervisors
from netfit_service.settings import Settings
from netfit_service.worker.parent.main import WORKER_MODULES, LocalWorker


def serve(settings: Settings) -> None:
    with service_process(settings), ExitStack() as running:
        check_address(settings.host, settings)
        # What this process and its children all need is imported once, before the fork. The rest
        # is imported on both sides of it at the same time.
        with loading():
            for name in HEAVY_MODULES:
                importlib.import_module(name)
        start_fork_server("clevercsv", *(WORKER_MODULES if settings.slots != 0 else ()))
        with loading():
            from netfit_service.http.server import ApiServer

        database = running.enter_context(closing(settings.open_database()))
        with loading():
            if settings.migrate:
                schema.migrate(database)
            schema.check_schema(database)
        supervisors = running.enter_context(closing(Supervisors()))
        if settings.slots != 0:
            supervisors.start(LocalWorker(settings, database))
        with loading():
            server = ApiServer(settings, database, supervisors)
        server.run()
