"""The task that trains a job. It runs in a training process, and only reads the database."""

import math
import time
import traceback
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from typing import ParamSpec, TypeVar

import orjson
from sqlalchemy import select
from threadpoolctl import threadpool_limits

from netfit_engine import (
    Iteration,
    Observer,
    Resources,
    Result,
    Spec,
    SpecError,
    TrainingError,
    UnreadableCheckpointError,
    train,
)
from netfit_service.datasets.operations import load_lines, load_table
from netfit_service.db import Database, patiently
from netfit_service.errors import Notice
from netfit_service.jobs.history import stride_at
from netfit_service.jobs.orm import BlobRow
from netfit_service.jobs.predictions import pack_parts
from netfit_service.jobs.request import JobRequest, request_adapter
from netfit_service.jobs.schemas import HistoryPoint, JobError
from netfit_service.models.documents import unpack
from netfit_service.worker.child.main import TaskContext
from netfit_service.worker.messages import Checkpoint, Failed, News, Trained

P = ParamSpec("P")
T = TypeVar("T")

# Neither database takes a value of a gigabyte, and a state near that is too slow to save.
_LARGEST_CHECKPOINT = 256 * 2**20


class _Reporter(Observer):
    """Passes on what the history will keep, and now and then the latest point too."""

    def __init__(self, context: TaskContext, request: JobRequest) -> None:
        self._context = context
        self._request = request
        self._fraction = 0.0
        self._unsent: Iteration | None = None
        self._report_due = 0.0
        self._checkpoint_due: float | None = None

    def iteration(self, record: Iteration) -> None:
        self._unsent = record
        if record.iteration % stride_at(record.iteration) == 0 or record.seconds > self._report_due:
            self.flush()

    def flush(self) -> None:
        if record := self._unsent:
            self._context.pipe.send(News([HistoryPoint(**vars(record))], self._fraction))
            self._unsent, self._report_due = None, record.seconds + 0.1

    def progress(self, fraction: float) -> None:
        self._fraction = fraction

    def spec_chosen(self, spec: Spec) -> None:
        self._context.pipe.send(
            News(fraction=self._fraction, spec=self._request.with_spec(spec).to_json())
        )

    def should_stop(self) -> bool:
        return self._context.wishes.stop.value

    def wants_checkpoint(self) -> bool:
        # A checkpoint counts as progress, so none is due at the point that an attempt starts from.
        if self._checkpoint_due is None:
            self._checkpoint_due = time.monotonic() + self._context.settings.checkpoint_seconds
        return self._context.wishes.checkpoint.value or time.monotonic() >= self._checkpoint_due

    def checkpoint(self, data: bytes) -> None:
        self._context.wishes.checkpoint.value = False
        self._checkpoint_due = math.inf
        if len(data) <= _LARGEST_CHECKPOINT:
            self.flush()
            self._context.pipe.send(Checkpoint(data))
            self._checkpoint_due = time.monotonic() + self._context.settings.checkpoint_seconds


def telling_failure(run: Callable[P, T]) -> Callable[P, T | Failed]:
    """Makes an error the outcome of a task."""

    def guarded(*arguments: P.args, **keywords: P.kwargs) -> T | Failed:
        try:
            return run(*arguments, **keywords)
        except SpecError as error:
            return Failed(
                JobError(code="invalid_request", detail=f"{error.field}: {error.message}")
            )
        except TrainingError as error:
            return Failed(JobError(code=error.code, detail=error.message))
        except (MemoryError, ConnectionError):
            raise
        except Exception as error:
            detail = f"Training failed with {type(error).__name__}. The worker's log has the cause."
            return Failed(JobError(code="internal_error", detail=detail), traceback.format_exc())

    return guarded


@dataclass(frozen=True)
class TrainJob:
    job_id: str
    spec: dict[str, object]
    resources: Resources

    @telling_failure
    def run(self, context: TaskContext) -> Trained:
        request, database = request_adapter().validate_python(self.spec), context.database
        table = patiently(lambda: load_table(database, request.dataset_id, request.columns))
        lines = patiently(lambda: load_lines(database, request.dataset_id))
        blobs = patiently(lambda: self._blobs(database))
        reporter = _Reporter(context, request)
        run = partial(
            train,
            table,
            request.spec,
            resources=self.resources,
            parent=unpack(blobs["parent"]) if "parent" in blobs else None,
            observer=reporter,
            row_numbers=lines,
        )
        with threadpool_limits(1):
            try:
                result = run(checkpoint=blobs.get("checkpoint"))
            except UnreadableCheckpointError:
                result = run()
            finally:
                reporter.flush()
        return as_trained(request, result)

    def _blobs(self, database: Database) -> dict[str, bytes]:
        with database.reading() as session:
            rows = session.scalars(select(BlobRow).where(BlobRow.job_id == self.job_id))
            return {row.kind: row.content for row in rows}


def as_trained(request: JobRequest, result: Result) -> Trained:
    reported = ("stop_reason", "iterations", "seconds", "metrics", "details")
    return Trained(
        document=orjson.dumps(result.model.to_document()),
        spec=request.with_spec(result.spec).to_json(),
        result={name: getattr(result, name) for name in reported},
        warnings=[Notice(**asdict(notice)) for notice in result.warnings],
        parts=pack_parts(result.parts),
    )
