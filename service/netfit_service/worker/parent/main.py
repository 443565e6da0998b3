"""Starts and stops a worker's process."""

import contextlib
import os
import signal
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from netfit_service.db import UNAVAILABLE, Database
from netfit_service.db.schema import check_schema
from netfit_service.ids import new_id
from netfit_service.jobs.workers import forget_worker
from netfit_service.logs import service_process
from netfit_service.processes.forks import start_fork_server
from netfit_service.processes.loading import loading
from netfit_service.processes.supervisor import Line
from netfit_service.settings import Settings

# The engine imports SciPy's optimizers late, which would come out of a job's time.
WORKER_MODULES = ("netfit_service.worker.parent.worker", "scipy.optimize")
# Under the 10 s that Docker allows. Jobs not handed back by then return when the lease ends.
_SECONDS_TO_STOP = 8


def run_worker(settings: Settings, worker_id: str, line: Line | None = None) -> None:
    """Work until a signal comes or, under `netfit serve`, until the `line` says to stop."""
    with service_process(settings):
        with loading():
            from netfit_service.worker.parent.worker import Worker

        start_fork_server(*WORKER_MODULES)
        stopping = line.stopping if line else threading.Event()
        if line:
            line.listen()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: threading.Thread(target=stopping.set).start())
        threading.Thread(target=_exit_if_stop_hangs, args=(stopping,), daemon=True).start()
        database = settings.open_database(settings.worker_timeout_seconds)
        with contextlib.closing(database):
            check_schema(database)
            Worker(worker_id, settings, database, stopping).run()


@dataclass
class LocalWorker:
    """The worker of `netfit serve`, as its supervisor sees it."""

    settings: Settings
    database: Database
    role: str = "worker"

    def launch(self) -> tuple[str, Callable[[Line], None]]:
        worker_id = new_id("wrk")
        return worker_id, partial(run_worker, self.settings, worker_id)

    def answer(self, process_id: str, question: object) -> bytes:
        raise TypeError("A worker asks its supervisor nothing.")

    def forget(self, process_id: str) -> None:
        # If this fails, the worker's jobs are taken back a little later, when its lease ends.
        with contextlib.suppress(*UNAVAILABLE):
            forget_worker(self.database, process_id)


def _exit_if_stop_hangs(stopping: threading.Event) -> None:
    stopping.wait()
    time.sleep(_SECONDS_TO_STOP)
    os._exit(1)
