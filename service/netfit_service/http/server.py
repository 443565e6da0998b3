"""Runs the API on uvicorn, in one process or in several that share a port."""

import asyncio
import logging
import socket
import threading
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any

import uvicorn

from netfit_service.db import Database
from netfit_service.http.app import create_app
from netfit_service.http.metrics import Counts, Metrics
from netfit_service.http.protocol import PlainHttpProtocol
from netfit_service.ids import new_id
from netfit_service.logs import service_process
from netfit_service.processes.forks import start_fork_server
from netfit_service.processes.supervisor import Line, Supervisors
from netfit_service.routing import attendance
from netfit_service.settings import Settings

logger = logging.getLogger(__name__)

Addresses = list[tuple[socket.AddressFamily, Any]]

_SECONDS_FOR_OPEN_REQUESTS = 5
_SECONDS_BETWEEN_COUNTS = 0.5


class ApiServer(uvicorn.Server):
    """The first API process has `supervisors`, under which it starts the further ones."""

    def __init__(
        self, settings: Settings, database: Database, supervisors: Supervisors | None = None
    ) -> None:
        self._app = create_app(settings, database)
        self._settings, self._supervisors = settings, supervisors
        self.metrics: Metrics = self._app.state.metrics
        config = uvicorn.Config(
            self._app,
            host=settings.host,
            port=settings.port,
            http=PlainHttpProtocol,
            ws="none",
            access_log=False,
            server_header=False,
            log_config=None,
            timeout_keep_alive=settings.keep_alive_seconds,
            timeout_graceful_shutdown=_SECONDS_FOR_OPEN_REQUESTS,
        )
        super().__init__(config)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        if self._supervisors is None:
            return
        listeners = self.servers[0].sockets
        addresses = [(one.family, one.getsockname()) for one in listeners]
        for _ in range(self._settings.api_processes - 1):
            # The port is shared only once it is bound, so that a second `serve` finds it taken.
            for listener in listeners:
                listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, True)
            self._supervisors.start(_FurtherApi(self._settings, addresses, self.metrics))
        host, port = listeners[0].getsockname()[:2]
        logger.info("netfit is ready at http://%s:%d", f"[{host}]" if ":" in host else host, port)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        if self._supervisors is not None:
            self._supervisors.request_stop()
        self._app.state.job_watcher.release_all()
        # In time for an answer, which uvicorn does not give to the requests that it cancels.
        asyncio.get_running_loop().call_later(_SECONDS_FOR_OPEN_REQUESTS - 1, attendance.end_all)
        await super().shutdown(sockets)


@dataclass
class _FurtherApi:
    """A further API process, as the first one supervises it and adds its counts to `metrics`."""

    settings: Settings
    addresses: Addresses
    metrics: Metrics
    role: str = "api"

    def launch(self) -> tuple[str, Callable[[Line], None]]:
        return new_id("api"), partial(_run_further_api, self.settings, self.addresses)

    def answer(self, process_id: str, question: object) -> bytes:
        assert isinstance(question, Counts)
        self.metrics.take(process_id, question)
        return self.metrics.text() if question.is_for_scrape else b""

    def forget(self, process_id: str) -> None:
        self.metrics.retire(process_id)


def _run_further_api(settings: Settings, addresses: Addresses, line: Line) -> None:
    with service_process(settings):
        start_fork_server()
        line.listen()
        with closing(settings.open_database()) as database:
            server = ApiServer(settings, database)
            server.metrics.ask_first_process = line.ask

            def report() -> None:
                while not line.stopping.wait(_SECONDS_BETWEEN_COUNTS):
                    line.ask(server.metrics.counts())
                server.should_exit = True

            threading.Thread(target=report, daemon=True).start()
            # Linux deals the new connections among all that listen at an address.
            server.run([socket.create_server(at, family=f, reuse_port=True) for f, at in addresses])
