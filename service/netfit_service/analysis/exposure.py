"""Which rows of a table a stored model has learned from, as far as its job and dataset tell."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from netfit_engine import PARTS, Categorical, Table
from netfit_engine.host import Column, as_categorical, label_text, row_count
from netfit_service.datasets import operations as datasets
from netfit_service.db import Database
from netfit_service.errors import ProblemError
from netfit_service.jobs.orm import BlobRow, JobRow
from netfit_service.jobs.predictions import unpack_parts
from netfit_service.jobs.request import JobRequest, read_plan
from netfit_service.models.orm import ModelRow

MOST_CELLS = 5_000_000
# How many models of a line of `init_from` are looked into.
_MOST_ANCESTORS = 8


@dataclass(frozen=True)
class Exposure:
    """Unless it `is_complete`, the model may also have learned from rows that are not `seen`."""

    seen: NDArray[np.bool_]
    is_complete: bool


def exposure_of(database: Database, model_id: str | None, table: Table) -> Exposure:
    """A row counts as seen if one with the same inputs and targets was learned from."""
    seen = np.zeros(row_count(table), dtype=bool)
    for _ in range(_MOST_ANCESTORS):
        if model_id is None or (training := _training_of(database, model_id)) is None:
            break
        request, learned = training
        columns = [name for name in (*(request.features or ()), *request.targets) if name in table]
        if not columns:
            break
        wanted, step = _hashes(table, columns), MOST_CELLS // len(columns)
        try:
            for start in range(0, len(learned), step):
                rows, labels = learned[start : start + step], request.categorical
                block = datasets.load_table(
                    database, request.dataset_id, columns, rows, labels=labels
                )
                seen |= np.isin(wanted, _hashes(block, columns))
        except ProblemError:  # The dataset has been deleted.
            break
        model_id = request.init_from
    return Exposure(seen, is_complete=model_id is None)


def _training_of(database: Database, model_id: str) -> tuple[JobRequest, NDArray[np.intp]] | None:
    """What the model's job asked for, and the rows that shaped the model."""
    with database.reading() as session:
        model = session.get(ModelRow, model_id)
        job = session.get(JobRow, model.job_id) if model and model.job_id else None
        packed = session.get(BlobRow, (job.id, "parts")) if job else None
        if job is None or packed is None:
            return None
        request, parts = read_plan(job.spec), unpack_parts(packed.content)
    takes_all = request.split.refit or request.split.leave_one_out
    return request, np.flatnonzero((parts >= 0) & (takes_all | (parts != PARTS.index("test"))))


def _hashes(table: Table, columns: list[str]) -> NDArray[np.uint64]:
    cells = {str(at): _cell_hashes(table[name]) for at, name in enumerate(columns)}
    return pl.DataFrame(cells).hash_rows().to_numpy()


def _cell_hashes(column: Column) -> NDArray[np.uint64]:
    """Of numbers as numbers, though one job takes a column's as labels and another does not."""
    if not isinstance(column, Categorical) and column.dtype.kind == "f":
        return pl.Series(column, dtype=pl.Float64).hash().to_numpy()
    labels = as_categorical(column)
    texts = pl.Series([*map(label_text, labels.levels), "NaN"])
    numbers = texts.cast(pl.Float64, strict=False)
    return np.where(numbers.is_null(), texts.hash(), numbers.hash())[labels.codes]
