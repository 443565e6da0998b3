"""Makes and answers a forecast's future rows, and tells how each series did in the backtest."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import orjson
import polars as pl
from numpy.typing import NDArray

from netfit_engine import Categorical, Forecaster, Prediction, Table
from netfit_engine.host import Column, Floats, score_fields
from netfit_service.db import Database
from netfit_service.errors import Notice, ProblemError, invalid_field
from netfit_service.ingest.problems import listed
from netfit_service.models.loaded import LoadedModel
from netfit_service.models.outline import outline_of
from netfit_service.models.privacy import identifier_columns
from netfit_service.routing.json_body import parse_json
from netfit_service.routing.limits import Limits
from netfit_service.routing.paging import Page, PageRequest
from netfit_service.routing.validation import validated
from netfit_service.serving.cells import cells_of_table, column_of
from netfit_service.serving.forecasts.schemas import Course, ForecastRequest, SeriesBacktest
from netfit_service.serving.history import as_problems, forecaster_of, table_of, with_history
from netfit_service.serving.options import Options
from netfit_service.serving.v1.answers import RowsTask

USUAL_INTERVAL = 0.9
_WHOLE_NUMBER = re.compile("0|-?[1-9][0-9]{0,14}")


@dataclass(kw_only=True)
class ForecastTask(RowsTask):
    def _json(self, prediction: Prediction, warnings: list[Notice]) -> bytes:
        columns = self._table(prediction, warnings)
        rows = zip(*(cells.to_list() for cells in columns.values()), strict=True)
        body = {
            "model": self.loaded.identity,
            "origin": forecaster_of(self.loaded).origin,
            "items": [dict(zip(columns, row, strict=True)) for row in rows],
            "warnings": list(map(Notice.model_dump, warnings)),
        }
        return orjson.dumps(body)


def read_request(
    loaded: LoadedModel,
    limits: Limits,
    file_type: str | None,
    database: Database | None,
    content: bytes,
) -> ForecastTask:
    """`database` is None for a key that may only predict."""
    request = validated(ForecastRequest, parse_json(content) if content.strip() else {})
    model = forecaster_of(with_history(loaded, request.history, database, limits))
    future = table_of(model, request.instances or [], database, limits)
    with as_problems():
        if future:
            model = model.with_history(
                {n: one for n, one in future.items() if n in model.feature_names}
            )
        chosen = _chosen(model, request.series, future)
        if chosen is None and database is None:
            _guard_identifiers(model)
        limits.check_rows(
            (model.is_running if chosen is None else chosen).sum()
            * (request.horizon or model.horizon)
        )
        rows = model.future_rows(request.horizon, chosen)
    warnings = []
    if chosen is None and (ended := int(np.count_nonzero(~model.is_running))):
        message = f"{ended:,} of the series have no recent values, and were left out."
        warnings.append(Notice(code="series_ended", message=message, count=ended))
    interval = request.interval
    if interval == "auto":
        interval = USUAL_INTERVAL if model.width.most_probability >= USUAL_INTERVAL else None
    loaded = replace(loaded, model=model)
    return ForecastTask(
        loaded,
        cells_of_table(loaded, rows).cells,
        validated(Options, {"interval": interval}),
        limits,
        warnings=warnings,
        file_type=file_type,
        kept=[(name, _shown(column)) for name, column in rows.items()],
    )


def backtests(
    loaded: LoadedModel, page: PageRequest, labels: Sequence[str], *, brief: bool
) -> Page[SeriesBacktest]:
    model = forecaster_of(loaded)
    names, series = model.layout.options.series, np.arange(len(model.panel.keys))
    if labels:
        if len(labels) != len(names):
            raise invalid_field("series", f"Give one label for each of: {listed(names) or 'none'}.")
        series = np.flatnonzero(_named(model, [dict(zip(names, labels, strict=True))]))
    items = [
        _backtest(model, at, brief=brief) for at in series[page.offset :][: page.limit].tolist()
    ]
    return page.at_offset(items, len(series))


def _chosen(
    model: Forecaster, named: list[dict[str, Any]] | None, future: Table
) -> NDArray[np.bool_] | None:
    """Return which series the request names, or None if it names none."""
    if named is not None:
        return _named(model, named)
    if not any(one.name in future for one in model.layout.series):
        return None
    is_chosen = np.zeros(len(model.panel.keys), bool)
    is_chosen[model.places_of(future)] = True
    return is_chosen


def _named(model: Forecaster, named: list[dict[str, Any]]) -> NDArray[np.bool_]:
    columns = model.layout.options.series
    if not named or not columns or any(one.keys() != set(columns) for one in named):
        raise invalid_field(
            "series", f"Name each by its label in: {listed(columns) or 'no column'}."
        )
    table = {f.name: column_of(f, [one[f.name] for one in named]) for f in model.layout.series}
    if ((places := model.places_of(table)) < 0).any():
        unknown = listed(list(named[int(places.argmin())].values()))
        raise invalid_field(
            "series", f"The model has no series {unknown}. Send its rows in `history`."
        )
    return np.isin(np.arange(len(model.panel.keys)), places)


def _guard_identifiers(model: Forecaster) -> None:
    if hidden := identifier_columns(outline_of(model)) & set(model.layout.options.series):
        detail = (
            f"A key for predictions is not told the labels of {listed(sorted(hidden))}. Name "
            "the `series`."
        )
        raise ProblemError(403, "key_not_allowed", detail)


def _shown(column: Column) -> pl.Series:
    """Return labels and numbers that are all whole as integers, and whole days as dates."""
    if isinstance(column, Categorical):
        labels = pl.Series(column.levels, dtype=pl.String)
        if all(_WHOLE_NUMBER.fullmatch(label) for label in labels):
            labels = labels.cast(pl.Int64)
        return labels.gather(pl.Series(column.codes).replace(-1, None))
    if column.dtype.kind == "M":
        days = column.astype("M8[D]")
        return pl.Series(days if (days == column).all() else column.astype("M8[us]"))
    numbers = pl.Series(column, nan_to_null=True)
    return (
        numbers.cast(pl.Int64) if ((numbers % 1 == 0) & (numbers.abs() < 2**53)).all() else numbers
    )


def _backtest(model: Forecaster, at: int, *, brief: bool) -> SeriesBacktest:
    panel, backtest, grid = model.panel, model.backtest, model.layout.grid

    def course(first: int, values: Floats) -> Course | None:
        if brief:
            return None
        times = grid.times(first + np.arange(len(values))).tolist()
        figures = [None if value != value else value for value in values.tolist()]
        return Course(times=list(map(grid.text, times)), values=figures)

    return SeriesBacktest(
        series=model.layout.names_of(panel.keys[at]),
        running=bool(model.is_running[at]),
        history=course(panel.start, panel.target[at, : panel.origin + 1]),
        backtest=course(backtest.origin + 1, backtest.forecasts[at]),
        **score_fields(backtest.scores[at]),
    )
