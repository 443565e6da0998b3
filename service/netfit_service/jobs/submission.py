"""Checks a request against its dataset and the workers, and makes it a job."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from netfit_engine import Model, Spec
from netfit_engine.host import plan
from netfit_service.datasets import operations as datasets
from netfit_service.datasets.schemas import Dataset
from netfit_service.db import Database, utc_now
from netfit_service.errors import Notice, ProblemError, invalid_field
from netfit_service.ids import new_id
from netfit_service.ingest.options import ReadOptions
from netfit_service.jobs.holidays import check_country
from netfit_service.jobs.naming import default_name
from netfit_service.jobs.operations import description_of
from netfit_service.jobs.orm import BlobRow, JobRow, WebhookRow
from netfit_service.jobs.queue import enqueue
from netfit_service.jobs.request import JobRequest, Promote, parse_request
from netfit_service.jobs.schemas import DryRun, Job
from netfit_service.jobs.webhooks import check_webhook
from netfit_service.jobs.workers import resources_to_plan_for
from netfit_service.models import operations as models
from netfit_service.models.documents import unpack
from netfit_service.models.names import check_name
from netfit_service.models.scores import choose_metric
from netfit_service.routing.idempotency import key_reused, once
from netfit_service.routing.validation import spec_errors_as_problems
from netfit_service.settings import Settings


@dataclass(frozen=True)
class Planned:
    request: JobRequest
    memory_bytes: int
    warnings: list[Notice]
    parent_document: bytes | None


def dry_run(database: Database, settings: Settings, body: dict[str, Any]) -> DryRun:
    planned = plan_job(database, settings, body)
    return DryRun(
        spec=planned.request.to_json(), memory_bytes=planned.memory_bytes, warnings=planned.warnings
    )


def submit(
    database: Database, settings: Settings, body: dict[str, Any], key: str | None, planned: Planned
) -> Job:
    def make() -> Job:
        with database.writing() as session:
            return description_of(_store(database, session, settings, body, key, planned))

    return once(lambda: submitted_before(database, body, key), make)


def submitted_before(database: Database, body: dict[str, Any], key: str | None) -> Job | None:
    if key is None:
        return None
    with database.reading() as session:
        job = session.scalar(select(JobRow).where(JobRow.idempotency_key == key))
        if job is not None and job.request != body:
            raise key_reused(job.id)
        return None if job is None else description_of(job)


def plan_job(database: Database, settings: Settings, body: dict[str, Any]) -> Planned:
    request = parse_request(body)
    if request.webhook is not None:
        check_webhook(request.webhook, settings)
    with _as_field_error("dataset_id"):
        dataset = datasets.describe(database, request.dataset_id)
    parent_id = document = None
    with database.reading() as session:
        resources = resources_to_plan_for(session, settings)
        if request.init_from is not None:
            with _as_field_error("init_from"):
                parent_id = models.resolve(session, request.init_from).id
                document = models.read_document(session, parent_id)
    parent = unpack(document) if document else None
    spec = _with_labels_of(parent, request.spec, dataset) if parent else request.spec
    spec = _with_declared_labels(spec, dataset)
    columns = datasets.column_summaries(dataset, spec.categorical)
    with _as_field_error("dataset_id"):
        columns = datasets.with_words(database, dataset, columns)
    read = partial(datasets.load_table, database, dataset.id, labels=spec.categorical)
    with spec_errors_as_problems(), _as_field_error("dataset_id"):
        check_country(spec)
        lines = partial(datasets.load_lines, database, dataset.id)
        planned = plan(
            spec,
            columns,
            dataset.rows,
            resources=resources,
            parent=parent,
            read=read,
            named=lambda rows: lines()[rows],
        )

    if request.promote:
        _check_promotion(request.promote, planned.spec)
    if request.name is None:
        with database.reading() as session:
            name = default_name(session, dataset, planned.spec.targets)
    else:
        name = check_name(request.name)
    return Planned(
        replace(
            request.with_spec(_without_unread_columns(planned.spec)), name=name, init_from=parent_id
        ),
        planned.memory_bytes,
        [Notice(**asdict(notice)) for notice in planned.warnings],
        document,
    )


def _with_labels_of(parent: Model, spec: Spec, dataset: Dataset) -> Spec:
    """Add the times of day that the parent treats as labels, so that they load as written."""
    times = (column.name for column in dataset.columns if column.type == "time")
    labels = (*spec.categorical, *(name for name in times if name in parent.label_columns))
    return replace(spec, categorical=tuple(dict.fromkeys(labels)))


def _with_declared_labels(spec: Spec, dataset: Dataset) -> Spec:
    """Add the columns of words that the upload declared categorical, so none is read as text."""
    types = ReadOptions.model_construct(type=dataset.read_as.type or []).types
    declared = (one for one in dataset.columns if types.get(one.name) == "categorical")
    labels = [one.name for one in declared if one.mean is None and one.name not in spec.targets]
    return replace(spec, categorical=tuple(dict.fromkeys((*spec.categorical, *labels))))


def _check_promotion(promote: Promote, spec: Spec) -> None:
    check_name(promote.alias, "promote.alias")
    choose_metric(promote.metric, spec.task, len(spec.targets), "promote.metric")
    if spec.forecast and promote.metric:
        raise invalid_field("promote.metric", "Forecasts share no test rows. Leave `metric` out.")
    if promote.force and promote.metric:
        raise invalid_field("promote.metric", "With force nothing is compared. Leave `metric` out.")


def _without_unread_columns(spec: Spec) -> Spec:
    """Drop unused columns from the spec, since a worker loads only those that training reads."""
    categorical = tuple(name for name in spec.categorical if name in spec.columns)
    return replace(spec, exclude=(), categorical=categorical)


def _store(
    database: Database,
    session: Session,
    settings: Settings,
    body: dict[str, Any],
    key: str | None,
    planned: Planned,
) -> JobRow:
    # The lock keeps the dataset from being deleted before this job is committed.
    with _as_field_error("dataset_id"):
        datasets.find(session, planned.request.dataset_id, lock=True)
    queued = session.scalars(select(func.count()).where(JobRow.status == "queued")).one()
    if queued >= settings.max_queued_jobs:
        detail = f"{queued} jobs are waiting, which is the limit. Try again later, or add workers."
        raise ProblemError(429, "queue_full", detail, headers={"Retry-After": "5"})
    spec = planned.request.to_json()
    job = JobRow(
        id=new_id("job"),
        dataset_id=planned.request.dataset_id,
        name=planned.request.name,
        idempotency_key=key,
        request=body,
        planned_spec=spec,
        spec=spec,
        status="queued",
        warnings=[notice.model_dump() for notice in planned.warnings],
        created_at=utc_now(),
        webhook=WebhookRow(url=url) if (url := planned.request.webhook) else None,
    )
    job.retag(planned.request.tags or ())
    enqueue(database, session, job)
    session.add(job)
    session.flush()
    if planned.parent_document:
        # The job keeps a copy, so that deleting the model cannot make an accepted job fail.
        session.add(BlobRow(job_id=job.id, kind="parent", content=planned.parent_document))
    return job


@contextmanager
def _as_field_error(field: str) -> Iterator[None]:
    """Report a missing dataset or model that the body names as a 422 on `field`, not a 404."""
    try:
        yield
    except ProblemError as error:
        raise invalid_field(field, error.detail, error.code) from None
