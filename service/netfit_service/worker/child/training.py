"""The task that trains a job."""

import math
import time
from dataclasses import dataclass
from functools import partial

from sqlalchemy import select
from threadpoolctl import threadpool_limits

from netfit_engine import Iteration, Observer, Resources, Spec, UnreadableCheckpointError, train
from netfit_service.db import Database, retry
from netfit_service.jobs.history import stride_at
from netfit_service.jobs.orm import BlobRow
from netfit_service.jobs.request import JobRequest, read_plan
from netfit_service.jobs.schemas import HistoryPoint
from netfit_service.models.documents import unpack
from netfit_service.serving.stored import with_absent_as_missing
from netfit_service.upgrades import upgrade_inputs
from netfit_service.worker.child.context import TaskContext
from netfit_service.worker.messages import Update
from netfit_service.worker.trained import Trained

# Neither database takes a value of a gigabyte, and a state near that is too slow to save.
_LARGEST_CHECKPOINT = 256 * 2**20


class _Reporter(Observer):
    """Sends the worker each point that the history keeps, and the latest every 0.1 s."""

    def __init__(self, context: TaskContext, request: JobRequest) -> None:
        self._context = context
        self._request = request
        self._fraction = self._sent_fraction = 0.0
        self._unsent: Iteration | None = None
        self._report_due = 0.0
        self._checkpoint_due: float | None = None

    def iteration(self, record: Iteration) -> None:
        self._unsent = record
        if record.iteration % stride_at(record.iteration) == 0 or record.seconds > self._report_due:
            self.flush()

    def flush(self) -> None:
        if record := self._unsent:
            self._context.pipe.send(Update([HistoryPoint(**vars(record))], self._fraction))
            self._unsent, self._report_due = None, record.seconds + 0.1

    def progress(self, fraction: float) -> None:
        self._fraction = fraction
        # Folds add no points to the history, so the fraction must also travel alone.
        if fraction >= self._sent_fraction + 0.01:
            self._context.pipe.send(Update(fraction=fraction))
            self._sent_fraction = fraction

    def spec_chosen(self, spec: Spec) -> None:
        self._context.pipe.send(
            Update(fraction=self._fraction, spec=self._request.with_spec(spec).to_json())
        )

    def should_stop(self) -> bool:
        return self._context.flags.stop.value

    def wants_checkpoint(self) -> bool:
        # Saving one resets the job's count of crashes, so it must follow some real progress.
        if self._checkpoint_due is None:
            self._checkpoint_due = time.monotonic() + self._context.settings.checkpoint_seconds
        return self._context.flags.checkpoint.value or time.monotonic() >= self._checkpoint_due

    def checkpoint(self, data: bytes) -> None:
        self._context.flags.checkpoint.value = False
        self._checkpoint_due = math.inf
        if len(data) <= _LARGEST_CHECKPOINT:
            self.flush()
            self._context.pipe.send(Update(fraction=self._fraction, checkpoint=data))
            self._checkpoint_due = time.monotonic() + self._context.settings.checkpoint_seconds


@dataclass(frozen=True)
class TrainJob:
    job_id: str
    spec: dict[str, object]
    resources: Resources

    def run(self, context: TaskContext) -> Trained:
        blobs = retry(self._blobs, context.database)
        parent = unpack(blobs["parent"]) if "parent" in blobs else None
        request, table, lines = context.load_job(self.spec)
        if parent is not None:
            request = read_plan(upgrade_inputs(self.spec, parent.feature_names))
            table = with_absent_as_missing(table, parent)
        reporter = _Reporter(context, request)
        run = partial(
            train,
            table,
            request.spec,
            resources=self.resources,
            parent=parent,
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
        return Trained.of(request, result, context.dataset(request))

    def _blobs(self, database: Database) -> dict[str, bytes]:
        with database.reading() as session:
            rows = session.scalars(select(BlobRow).where(BlobRow.job_id == self.job_id))
            return {row.kind: row.content for row in rows}
