"""A job's predictions for the rows of its dataset, computed a page at a time."""

import zlib
from typing import Any

import numpy as np

from netfit_engine import PARTS, Model, Table
from netfit_engine.host import Floats, Integers, as_categorical
from netfit_service.datasets import operations as datasets
from netfit_service.db import Database
from netfit_service.errors import ProblemError
from netfit_service.jobs.held_out import unpack_held_out
from netfit_service.jobs.operations import find_job
from netfit_service.jobs.orm import BlobRow
from netfit_service.jobs.schemas import Part, RowPrediction
from netfit_service.models.operations import load_model
from netfit_service.routing.paging import Page, PageRequest


def pack_parts(parts: Integers) -> bytes:
    """One signed byte for each row: its position in PARTS, or -1."""
    return zlib.compress(parts.astype(np.int8).tobytes(), level=1)


def unpack_parts(packed: bytes) -> Integers:
    return np.frombuffer(zlib.decompress(packed), dtype=np.int8)


def read_page(
    database: Database, job_id: str, page: PageRequest, only: Part | None
) -> Page[RowPrediction]:
    with database.reading() as session:
        job = find_job(session, job_id)
        packed = session.get(BlobRow, (job.id, "parts"))
        scored = session.get(BlobRow, (job.id, "held_out"))
    if job.result is None or packed is None:
        detail = f"Only a job that has succeeded has predictions, and this one is {job.status}."
        raise ProblemError(409, "job_not_succeeded", detail)
    parts = unpack_parts(packed.content)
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
    values, is_held_out = model.values(table), np.zeros(len(rows), dtype=bool)
    if scored is not None:
        held_out = unpack_held_out(scored.content)
        is_held_out = np.isin(rows, held_out.rows)
        values[is_held_out] = held_out.values[np.searchsorted(held_out.rows, rows[is_held_out])]
    fields = {
        "row": lines,
        "part": [PARTS[part] if part >= 0 else None for part in parts[rows].tolist()],
        "held_out": is_held_out.tolist(),
        **_answers(model, table, values, as_list=isinstance(job.spec["target"], list)),
    }
    items = [
        RowPrediction(**dict(zip(fields, cells, strict=True)))
        for cells in zip(*fields.values(), strict=True)
    ]
    return page.at_offset(items, len(listed))


def _answers(model: Model, table: Table, values: Floats, *, as_list: bool) -> dict[str, list[Any]]:
    if model.classes is not None:
        given = as_categorical(table[model.targets[0]])
        return {
            "actual": [given.levels[code] if code >= 0 else None for code in given.codes],
            "predicted": [model.classes[at] for at in values.argmax(axis=1).tolist()],
            "probabilities": _with_nulls(values),
        }
    both = np.array([model.output.actual(table), values], dtype=np.float64)
    actual, predicted = _with_nulls(both if as_list else both[:, :, 0])
    return {"actual": actual, "predicted": predicted}


def _with_nulls(numbers: Floats) -> list[Any]:
    return list(np.where(np.isfinite(numbers), numbers, np.array(None)).tolist())
