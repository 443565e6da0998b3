"""A job's predictions for the rows of its dataset, computed a page at a time."""

import zlib
from typing import Any

import numpy as np

from netfit_engine import PARTS, Model, Table
from netfit_engine.host import Integers, as_categorical
from netfit_service.datasets import operations as datasets
from netfit_service.db import Database
from netfit_service.errors import ProblemError
from netfit_service.jobs.operations import find_job
from netfit_service.jobs.orm import BlobRow
from netfit_service.jobs.schemas import Part, RowPrediction
from netfit_service.models.operations import load_model
from netfit_service.routing.paging import Page, PageRequest


def pack_parts(parts: Integers) -> bytes:
    """One signed byte for each row: its position in PARTS, or -1."""
    return zlib.compress(parts.astype(np.int8).tobytes(), level=1)


def read_page(
    database: Database, job_id: str, page: PageRequest, only: Part | None
) -> Page[RowPrediction]:
    with database.reading() as session:
        job = find_job(session, job_id)
        packed = session.get(BlobRow, (job.id, "parts"))
    if job.result is None or packed is None:
        detail = f"Only a job that has succeeded has predictions, and this one is {job.status}."
        raise ProblemError(409, "job_not_succeeded", detail)
    parts = np.frombuffer(zlib.decompress(packed.content), dtype=np.int8)
    listed = np.flatnonzero(parts == PARTS.index(only)) if only else np.arange(len(parts))
    rows = listed[page.offset : page.offset + page.limit]
    if not rows.size:
        return page.at_offset([], len(listed))
    lines = datasets.load_lines(database, job.dataset_id, rows).tolist()
    model = load_model(database, job.result["model_id"])
    columns = [*(feature.name for feature in model.features), *model.targets]
    optional = {feature.name for feature in model.features if feature.optional}
    table = datasets.load_table(
        database, job.dataset_id, columns, rows, labels=model.label_columns, optional=optional
    )
    answers = _actual_and_predicted(model, table, as_list=isinstance(job.spec["target"], list))
    items = [
        RowPrediction(row=line, part=PARTS[part] if part >= 0 else None, actual=a, predicted=p)
        for line, part, a, p in zip(lines, parts[rows].tolist(), *answers, strict=True)
    ]
    return page.at_offset(items, len(listed))


def _actual_and_predicted(model: Model, table: Table, *, as_list: bool) -> list[list[Any]]:
    prediction = model.predict(table)
    if prediction.labels is not None:
        given = as_categorical(table[model.targets[0]])
        return [[given.levels[c] if c >= 0 else None for c in given.codes], prediction.labels]
    both = np.array([model.output.actual(table), prediction.values])
    with_nulls = np.where(np.isfinite(both), both, np.array(None))
    return list((with_nulls if as_list else with_nulls[:, :, 0]).tolist())
