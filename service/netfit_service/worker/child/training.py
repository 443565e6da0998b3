"""The tasks that train a job, and that carry out a trial which another slot's job has offered."""

import math
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from sqlalchemy import Select, select

from netfit_engine import (
    Iteration,
    Model,
    Observer,
    Resources,
    Spec,
    Standing,
    Table,
    UnreadableCheckpointError,
    train,
)
from netfit_engine.host import Exchange, Integers, Taker
from netfit_service.db import UNAVAILABLE, Database, retry
from netfit_service.jobs.history import stride_at
from netfit_service.jobs.holidays import with_holiday_dates
from netfit_service.jobs.orm import BlobKind, BlobRow, OfferRow
from netfit_service.jobs.request import JobRequest, read_plan
from netfit_service.jobs.schemas import HistoryPoint
from netfit_service.models.documents import unpack
from netfit_service.serving.stored import with_absent_as_missing
from netfit_service.upgrades import upgrade_inputs
from netfit_service.worker.child.context import TaskContext
from netfit_service.worker.messages import CHECKPOINT, STOP, Update
from netfit_service.worker.trained import Trained

# Neither database takes a value of a gigabyte, and a state near that is too slow to save.
_LARGEST_CHECKPOINT = 256 * 2**20


class _Follower(Observer):
    """Passes on what the worker asks of a task, and sends the worker its checkpoints."""

    def __init__(self, context: TaskContext) -> None:
        self._context = context
        self._checkpoint_due: float | None = None

    def should_stop(self) -> bool:
        return STOP in self._context.requests

    def wants_checkpoint(self) -> bool:
        # Saving one resets the job's count of crashes, so it must follow some real progress.
        if self._checkpoint_due is None:
            self._checkpoint_due = time.monotonic() + self._context.settings.checkpoint_seconds
        return CHECKPOINT in self._context.requests or time.monotonic() >= self._checkpoint_due

    def checkpoint(self, data: bytes) -> None:
        self._context.requests.discard(CHECKPOINT)
        self._checkpoint_due = math.inf
        if len(data) <= _LARGEST_CHECKPOINT:
            self._context.pipe.send(Update(checkpoint=data))
            self._checkpoint_due = time.monotonic() + self._context.settings.checkpoint_seconds


class _Reporter(_Follower):
    """Also sends each point that the history keeps, and the latest every 0.1 s."""

    def __init__(self, context: TaskContext, request: JobRequest) -> None:
        super().__init__(context)
        self._request = request
        self._fraction = self._sent_fraction = 0.0
        self._unsent: Iteration | None = None
        self._report_due = 0.0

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
        self._context.pipe.send(Update(spec=self._request.with_spec(spec).to_json()))

    def leaderboard(self, standings: tuple[Standing, ...]) -> None:
        # Each row is a job that users can submit. It gets a name of its own as it is shown.
        request = replace(self._request, name=None)
        rows = [vars(row) | {"spec": request.with_spec(row.spec).to_json()} for row in standings]
        self._context.pipe.send(Update(leaderboard=rows))

    def checkpoint(self, data: bytes) -> None:
        self.flush()
        super().checkpoint(data)


@dataclass(frozen=True)
class _Offers(Exchange):
    """The worker writes a job's offers. During an outage, the job does its trials itself."""

    context: TaskContext
    job_id: str

    def offer(self, orders: dict[str, bytes]) -> None:
        self.context.pipe.send(Update(offers=dict(orders)))

    def taken(self) -> set[str]:
        return set(self._read(select(OfferRow.key).where(OfferRow.worker_id.is_not(None))))

    def take_back(self, key: str) -> bytes | None:
        reports = self._read(select(OfferRow.report).filter_by(key=key))
        self.context.pipe.send(Update(offers={key: None}))
        return next(iter(reports), None)

    def _read(self, query: Select[Any]) -> list[Any]:
        with suppress(*UNAVAILABLE), self.context.database.reading() as session:
            return list(session.scalars(query.where(OfferRow.job_id == self.job_id)))
        return []


@dataclass(frozen=True)
class TrainJob:
    job_id: str
    spec: dict[str, Any]
    resources: Resources

    def run(self, context: TaskContext) -> Trained:
        context.cache.clear()
        request, table, lines, parent = _load(context, self.job_id, self.spec)
        reporter = _Reporter(context, request)
        run = partial(
            train,
            table,
            with_holiday_dates(request.spec, table),
            resources=self.resources,
            parent=parent,
            observer=reporter,
            row_numbers=lines,
            exchange=_Offers(context, self.job_id),
        )
        try:
            result = run(checkpoint=retry(_blob, context.database, self.job_id, "checkpoint"))
        except UnreadableCheckpointError:
            result = run()
        finally:
            reporter.flush()
        result = replace(result, spec=replace(result.spec, forecast=request.forecast))
        return Trained.of(request, result, context.dataset(request))


@dataclass(frozen=True)
class TakeTrial:
    """Carries out the offered trial with this `key`. The table is kept for the next one."""

    job_id: str
    key: str
    spec: dict[str, Any]
    resources: Resources

    def run(self, context: TaskContext) -> bytes | None:
        taker = context.cache.get(self.job_id, partial(self._taker, context))
        offer = select(OfferRow.trial, OfferRow.report).filter_by(job_id=self.job_id, key=self.key)
        with context.database.reading() as session:
            found = session.execute(offer).one_or_none()
        if found is None:
            return None
        return taker.carry_out(found.trial, found.report, _Follower(context))

    def _taker(self, context: TaskContext) -> Taker:
        _, table, lines, parent = _load(context, self.job_id, self.spec)
        return Taker(table, parent, lines, self.resources)


def _load(
    context: TaskContext, job_id: str, spec: dict[str, Any]
) -> tuple[JobRequest, Table, Integers, Model | None]:
    """Return a job's request, its columns, each row's line in the file, and its parent model."""
    request, table, lines = context.load_job(spec)
    if (document := retry(_blob, context.database, job_id, "parent")) is None:
        return request, table, lines, None
    parent = unpack(document)
    request = read_plan(upgrade_inputs(spec, parent.feature_names))
    return request, with_absent_as_missing(table, parent), lines, parent


def _blob(database: Database, job_id: str, kind: BlobKind) -> bytes | None:
    with database.reading() as session:
        return session.scalar(select(BlobRow.content).filter_by(job_id=job_id, kind=kind))
