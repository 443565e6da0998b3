"""The context in which a task runs in a training process, and how it reports errors."""

import threading
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from netfit_engine import SpecError, Table, TrainingError
from netfit_engine.host import Integers
from netfit_service.datasets.operations import describe, load_lines, load_table
from netfit_service.datasets.schemas import Dataset
from netfit_service.db import Database, retry
from netfit_service.jobs.request import JobRequest, read_plan
from netfit_service.jobs.schemas import JobError
from netfit_service.logs import start_logging
from netfit_service.processes.tasks import Requests, Task
from netfit_service.settings import Settings
from netfit_service.worker.messages import Failed

T = TypeVar("T")

_CACHE_SECONDS = 10


class ExpiringCache:
    """Holds one large value, until no task has asked for it for some seconds."""

    def __init__(self) -> None:
        self._values: dict[str, Any] = {}
        self._timer: threading.Timer | None = None

    def get(self, key: str, make: Callable[[], T]) -> T:
        if self._timer:
            self._timer.cancel()
            self._timer = None
        value: T | None = self._values.get(key)
        if value is None:
            # Clear first, so that the old and new values are never in memory together.
            self.clear()
            value = self._values[key] = make()
        return value

    def clear(self) -> None:
        self._values.clear()

    def start_expiry(self) -> None:
        if self._values and self._timer is None:
            self._timer = threading.Timer(_CACHE_SECONDS, self.clear)
            self._timer.start()


@dataclass(frozen=True)
class TaskContext:
    settings: Settings
    database: Database
    requests: Requests
    pipe: Connection
    cache: ExpiringCache

    @classmethod
    def open(cls, settings: Settings, pipe: Connection) -> "TaskContext":
        start_logging(settings)
        return cls(settings, settings.open_database(), Requests(pipe), pipe, ExpiringCache())

    def load_job(self, spec: dict[str, Any]) -> tuple[JobRequest, Table, Integers]:
        """Return a job's request, the columns that it reads, and each row's line in the file."""
        request = read_plan(spec)
        load = partial(load_table, labels=request.categorical)
        table = retry(load, self.database, request.dataset_id, request.columns)
        return request, table, retry(load_lines, self.database, request.dataset_id)

    def dataset(self, request: JobRequest) -> Dataset:
        return retry(describe, self.database, request.dataset_id)


@dataclass(frozen=True)
class Guarded:
    """Runs a task, and returns any error as `Failed`."""

    task: Task

    def run(self, context: TaskContext) -> object:
        context.requests.clear()
        try:
            return self.task.run(context)
        except SpecError as error:
            detail = f"{error.field}: {error.message}"
            return Failed(JobError(code="invalid_request", detail=detail))
        except TrainingError as error:
            return Failed(JobError(code=error.code, detail=error.message))
        except MemoryError:
            raise
        except Exception as error:
            detail = f"Training failed with {type(error).__name__}. The worker's log has the cause."
            return Failed(JobError(code="internal_error", detail=detail), traceback.format_exc())
        finally:
            context.cache.start_expiry()
