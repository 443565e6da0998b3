"""Which rows of a table a stored model has learned from, as far as its job and dataset tell."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl
from numpy.typing import NDArray

from netfit_engine import PARTS, Categorical, Table
from netfit_engine.host import (
    Column,
    HeldOutValues,
    Integers,
    as_categorical,
    label_text,
    row_count,
)
from netfit_service.datasets import operations as datasets
from netfit_service.datasets.orm import DatasetRow
from netfit_service.db import Database
from netfit_service.jobs.held_out import unpack_held_out
from netfit_service.jobs.orm import BlobRow, JobRow
from netfit_service.jobs.predictions import unpack_parts
from netfit_service.jobs.request import JobRequest, read_plan
from netfit_service.models.orm import ModelRow

MOST_CELLS = 5_000_000
# How many models of a line of `init_from` are looked into.
_MOST_ANCESTORS = 8

Hashes = NDArray[np.uint64]


@dataclass(frozen=True)
class Training:
    """How a model was trained. `submitted` is its job as it was sent, and `request` as planned."""

    submitted: dict[str, object]
    request: JobRequest
    parts: Integers
    held_out: HeldOutValues | None
    _hashes: dict[tuple[str, ...], Hashes] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, database: Database, model_id: str | None) -> "Training | None":
        """None if the model was imported, or if it, its job or its dataset has been deleted."""
        with database.reading() as session:
            model = session.get(ModelRow, model_id) if model_id else None
            job = session.get(JobRow, model.job_id) if model and model.job_id else None
            if job is None or session.get(DatasetRow, job.dataset_id) is None:
                return None
            parts, scored = (session.get(BlobRow, (job.id, one)) for one in ("parts", "held_out"))
            if parts is None:
                return None
            held_out = unpack_held_out(scored.content, to_compare=True) if scored else None
            return cls(job.request, read_plan(job.spec), unpack_parts(parts.content), held_out)

    @property
    def learned(self) -> NDArray[np.bool_]:
        """The rows of its dataset that shaped the model."""
        # With no test rows, those that are called so were tested out of fold.
        takes_all = self.request.split.refit or self.request.split.test == 0
        return np.asarray((self.parts >= 0) & (takes_all | (self.parts != PARTS.index("test"))))

    def columns_among(self, table: Table) -> tuple[str, ...]:
        """The inputs and targets by which its rows are recognised in this table."""
        used = (*(self.request.features or ()), *self.request.targets)
        return tuple(sorted(name for name in used if name in table))

    def hashes(self, database: Database, columns: tuple[str, ...]) -> Hashes:
        """Return a hash of these columns for each row of its dataset."""
        if columns not in self._hashes:
            step, request, blocks = MOST_CELLS // len(columns), self.request, []
            for start in range(0, len(self.parts), step):
                block = datasets.load_table(
                    database,
                    request.dataset_id,
                    columns,
                    slice(start, start + step),
                    labels=request.categorical,
                    optional=columns,
                )
                blocks.append(row_hashes(block, columns))
            self._hashes[columns] = np.concatenate(blocks)
        return self._hashes[columns]


@dataclass(frozen=True)
class Exposure:
    """Unless it `is_complete`, the model may also have learned from rows that are not `seen`."""

    seen: NDArray[np.bool_]
    is_complete: bool


def exposure_of(database: Database, training: Training | None, table: Table) -> Exposure:
    """A row counts as seen if the model or an ancestor learned from one with the same values."""
    seen = np.zeros(row_count(table), dtype=bool)
    for _ in range(_MOST_ANCESTORS):
        if training is None or not (columns := training.columns_among(table)):
            break
        learned = training.hashes(database, columns)[training.learned]
        seen |= np.isin(row_hashes(table, columns), learned)
        if training.request.init_from is None:
            return Exposure(seen, is_complete=True)
        training = Training.of(database, training.request.init_from)
    return Exposure(seen, is_complete=False)


def row_hashes(table: Table, columns: tuple[str, ...]) -> Hashes:
    """A column that the table lacks counts as missing in every row."""
    blank = np.full(row_count(table), np.nan)
    cells = {str(at): _cell_hashes(table.get(name, blank)) for at, name in enumerate(columns)}
    return pl.DataFrame(cells).hash_rows().to_numpy()


def _cell_hashes(column: Column) -> Hashes:
    """Of numbers as numbers, though one job takes a column's as labels and another does not."""
    if not isinstance(column, Categorical) and column.dtype.kind == "f":
        return pl.Series(column, dtype=pl.Float64).hash().to_numpy()
    labels = as_categorical(column)
    texts = pl.Series([*map(label_text, labels.levels), "NaN"])
    numbers = texts.cast(pl.Float64, strict=False)
    return np.where(numbers.is_null(), texts.hash(), numbers.hash())[labels.codes]
