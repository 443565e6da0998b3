"""A job's predictions for the rows of its dataset, computed when they are asked for."""

import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from netfit_engine import PARTS, Model, PredictionError, Table
from netfit_engine.host import (
    Floats,
    Integers,
    NumericTargets,
    as_categorical,
    held_out_bounds,
    label_text,
)
from netfit_service.datasets import operations as datasets
from netfit_service.db import Database
from netfit_service.errors import ProblemError, invalid_field
from netfit_service.ingest.style import CsvStyle
from netfit_service.jobs.held_out import unpack_held_out
from netfit_service.jobs.operations import find_job
from netfit_service.jobs.orm import BlobRow
from netfit_service.jobs.schemas import Part, RowPrediction
from netfit_service.models.operations import load_model
from netfit_service.models.outline import predicts_lists, refuse_forecasts
from netfit_service.routing.limits import Limits
from netfit_service.routing.paging import MAX_LIMIT, Page, PageRequest
from netfit_service.routing.table_files import Cells, named_columns, write_file
from netfit_service.serving.stored import load_for

USUAL_INTERVAL = 0.9


def pack_parts(parts: Integers) -> bytes:
    """Compress the parts as one signed byte for each row: its position in PARTS, or -1."""
    return zlib.compress(parts.astype(np.int8).tobytes(), level=1)


def unpack_parts(packed: bytes) -> Integers:
    return np.frombuffer(zlib.decompress(packed), dtype=np.int8)


@dataclass(frozen=True)
class JobRows:
    """A range of a job's rows, out of the `total` that match the request.

    `held_out` has the stored predictions of the held-out rows among them. For a Gaussian process,
    `errors` has the errors of all held-out rows.
    """

    model: Model
    about: dict[str, list[Any]]
    table: Table
    held_out: Floats
    errors: Floats | None
    interval: float | None
    total: int
    style: CsvStyle

    @classmethod
    def read(
        cls,
        database: Database,
        job_id: str,
        span: slice,
        only: Part | None,
        interval: float | None,
        limits: Limits,
    ) -> "JobRows":
        with database.reading() as session:
            job = find_job(session, job_id)
            packed = session.get(BlobRow, (job.id, "parts"))
            scored = session.get(BlobRow, (job.id, "held_out"))
        if job.result is None or packed is None:
            detail = f"Only a job that has succeeded has predictions, and this one is {job.status}."
            raise ProblemError(409, "job_not_succeeded", detail)
        parts = unpack_parts(packed.content)
        listed = np.flatnonzero(parts == PARTS.index(only)) if only else np.arange(len(parts))
        rows, model = listed[span], load_model(database, job.result["model_id"])
        refuse_forecasts(model, "predictions for its own rows. Read the model's `backtest`")
        if len(rows) > MAX_LIMIT:
            limits.check_rows(len(rows))
            limits.check_values(len(rows) * model.output.width)
        wanted = rows if len(rows) else slice(0)
        table = load_for(database, model, job.dataset_id, wanted, fills_inputs=True)
        values: Floats = np.empty((0, model.output.width))
        is_held_out, errors = np.zeros(len(rows), dtype=bool), None
        if scored is not None:
            held_out = unpack_held_out(scored.content)
            is_held_out = np.isin(rows, held_out.rows)
            values = held_out.values[np.searchsorted(held_out.rows, rows[is_held_out])]
            is_sure = model.uncertainty and (model.composite or model.uncertainty.posterior())
            if is_sure and len(held_out.rows) and isinstance(model.output, NumericTargets):
                actual = datasets.load_table(database, job.dataset_id, model.targets, held_out.rows)
                both = model.output.unwrapped(model.output.actual(actual), held_out.values)
                errors = both[1] - both[0]
        about = {
            "row": datasets.load_lines(database, job.dataset_id, wanted).tolist(),
            "part": [PARTS[part] if part >= 0 else None for part in parts[rows].tolist()],
            "held_out": is_held_out.tolist(),
        }
        if model.classes is not None and interval is not None:
            raise invalid_field("interval", "A classifier's rows have probabilities, not bounds.")
        style = CsvStyle.of(datasets.describe(database, job.dataset_id).read_as, ())
        return cls(model, about, table, values, errors, interval, len(listed), style)

    @cached_property
    def values(self) -> Floats:
        values = self.model.values(self.table)
        values[np.array(self.about["held_out"], bool)] = self.held_out
        return values

    def file(self, media_type: str) -> bytes:
        return write_file(named_columns(self._columns()), media_type, self.style)

    def page(self, request: PageRequest) -> Page[RowPrediction]:
        return request.at_offset(self._items(), self.total)

    def _items(self) -> list[RowPrediction]:
        if self.model.classes is None:
            as_list = predicts_lists(self.model)
            answers = {
                name: _with_nulls(numbers if as_list else numbers[:, 0])
                for name, numbers in self._numbers().items()
            }
        else:
            answers = self._labels() | {"probabilities": _with_nulls(self.values)}
        fields = self.about | answers
        rows = zip(*fields.values(), strict=True)
        return [RowPrediction(**dict(zip(fields, cells, strict=True))) for cells in rows]

    def _columns(self) -> Iterator[tuple[str, Cells]]:
        yield from self.about.items()
        if classes := self.model.classes:
            yield from self._labels().items()
            names = (f"probability_{label_text(label)}" for label in classes)
            yield from zip(names, self.values.T, strict=True)
            return
        for at, target in enumerate(self.model.targets):
            prefix = f"{target}_" if predicts_lists(self.model) else ""
            yield from ((prefix + name, own[:, at]) for name, own in self._numbers().items())

    def _labels(self) -> dict[str, list[Any]]:
        given = as_categorical(self.table[self.model.targets[0]])
        return {
            "actual": [given.levels[code] if code >= 0 else None for code in given.codes],
            "predicted": self.model.labels(self.values, self.model.threshold),
        }

    def _numbers(self) -> dict[str, Floats]:
        actual = np.asarray(self.model.output.actual(self.table), np.float64)
        names = ("actual", "predicted", "lower", "upper")
        return dict(zip(names, (actual, self.values, *self._bounds), strict=False))

    @cached_property
    def _bounds(self) -> list[Floats]:
        try:
            interval = self.interval or USUAL_INTERVAL
            return held_out_bounds(self.model, self.table, self.values, interval, self.errors)
        except PredictionError as error:
            if self.interval is None:
                return []
            raise ProblemError(422, error.code, error.message) from None


def as_file(read: Callable[[], JobRows], media_type: str) -> bytes:
    return read().file(media_type)


def _with_nulls(numbers: Floats) -> list[Any]:
    return list(np.where(np.isfinite(numbers), numbers, np.array(None)).tolist())
