"""Plans a forecast: gives each column its role, finds the step, and places the rows."""

import math
from dataclasses import fields, replace
from typing import cast

import numpy as np

from netfit_engine.common.arrays import Floats
from netfit_engine.common.errors import SpecError
from netfit_engine.common.notices import Notice, listing, megabytes
from netfit_engine.common.resources import Resources
from netfit_engine.planning.roles import Columns, assign_roles, check_names
from netfit_engine.planning.spec import Spec
from netfit_engine.preprocess.features import (
    MOST_LEVELS,
    CategoricalFeature,
    NumericFeature,
    ScalarFeature,
)
from netfit_engine.series.grid import Grid
from netfit_engine.series.layout import Layout, Placed, RowNamer, distinct_keys
from netfit_engine.series.options import Forecast
from netfit_engine.series.panel import Panel
from netfit_engine.table.columns import Categorical, Table, as_categorical, as_numbers, type_of

FEWEST_STEPS = 6
# Each series and step of the horizon is forecast from several origins in the backtest.
MOST_FORECASTS = 2_000_000
# The fields of a job that a forecast takes. It chooses and validates its own networks.
_TAKEN = {"target", "forecast", "features", "exclude", "categorical", "task", "stopping", "seed"}
# Beside the panel, for the backtest and for the networks' tables.
_WORKING_BYTES = 600 * 2**20
# A known column that is empty in more than this share of the rows may be empty ahead too.
_OFTEN = 0.1


def with_roles(spec: Spec, columns: Columns, rows: int) -> tuple[Spec, list[Notice]]:
    """Return the spec with every column that the forecast reads among its `features`."""
    options = cast(Forecast, spec.forecast)
    others = (one.name for one in fields(Spec) if one.name not in _TAKEN)
    # A planned spec that was stored and read back names the blend that is the default.
    spec = replace(spec, model=Spec.model) if vars(spec.model) == vars(Spec.model) else spec
    if field := spec.first_set(*others) or spec.first_rule:
        raise SpecError(
            field, f"A forecast chooses its own networks and scores. Leave {field} out."
        )
    if not isinstance(spec.target, str) or spec.task == "classification":
        raise SpecError("target", "A forecast is of one column of numbers. Name it alone.")
    roles = {"time": [options.time], "series": options.series, "known": options.known}
    check_names({f"forecast.{role}": names for role, names in roles.items()}, columns)
    named = (options.time, *options.series, *options.known)
    check_names({"forecast": named}, columns)
    if clash := [name for name in named if name in (spec.target, *spec.exclude)]:
        raise SpecError("forecast", f"{listing(clash)} is the target, or is excluded.")
    if columns[options.time].type not in ("datetime", "numeric"):
        raise SpecError(
            "forecast.time",
            f"{listing([options.time])} must hold dates or numbers. For months such as 2024-01, "
            "upload the table with date_format=%Y-%m. For a quarter or a week, give its first day.",
        )
    if columns[options.time].type == "numeric" and (options.step != "auto" or options.holidays):
        raise SpecError("forecast.time", "`step` and `holidays` need a column of dates.")
    if dated := [name for name in options.known if columns[name].type in ("datetime", "time")]:
        raise SpecError("forecast.known", f"{listing(dated)} must hold numbers or labels.")
    usable = (name for name, one in columns.items() if one.type in ("numeric", "categorical"))
    usual = [name for name in usable if name not in (spec.target, *spec.exclude)]
    listed = tuple(dict.fromkeys((*named, *(usual if spec.features is None else spec.features))))
    spec = assign_roles(replace(spec, task="regression", features=listed), columns, rows, None)[0]
    if odd := [n for n in listed if n not in named and columns[n].type in ("datetime", "time")]:
        raise SpecError("features", f"A forecast cannot use the dates or times of {listing(odd)}.")
    notices = []
    if left := [n for n in columns if n not in (*listed, spec.target, *spec.exclude, *usual)]:
        message = f"Left out as dates, identifiers or free text: {listing(left)}."
        notices.append(Notice("columns_left_out", message, left[0], len(left)))
    return replace(spec, transforms=None), notices


def placed_rows(spec: Spec, table: Table, named: RowNamer) -> tuple[Layout, Placed, range]:
    """Return a layout without further columns, the rows' places, and the steps with a target."""
    options, target = cast(Forecast, spec.forecast), spec.targets[0]
    time = NumericFeature(
        options.time, "datetime" if type_of(table[options.time]) == "datetime" else "numeric"
    )
    series = tuple(
        replace(
            CategoricalFeature.learn(name, table[name], None, 2**62), fill=None, flag_missing=False
        )
        for name in options.series
    )
    layout = Layout(options, target, _grid(options, table), time, series, (), ())
    if options.combine == "sum" and len(slacks := layout.slacks_of(table)) > 1:
        layout = replace(layout, slack=float(slacks[:-1].max()))
    placed = layout.placed(table, named)
    steps = placed.actual_steps
    if (count := len(np.unique(steps))) < FEWEST_STEPS:
        message = f"A forecast needs a target in {FEWEST_STEPS} steps, and there is one in {count}."
        raise SpecError("forecast.time", message)
    span = range(int(steps.min()), int(steps.max()) + 1)
    layout.check_size(len(placed.keys), len(span), len(steps))
    if len(placed.keys) * options.horizon > MOST_FORECASTS:
        message = f"The series times the horizon may be at most {MOST_FORECASTS:,}."
        raise SpecError("forecast.horizon", message)
    return layout, placed, span


def memory_needed(spec: Spec, placed: Placed, span: range, resources: Resources) -> int:
    cells = len(placed.keys) * (len(span) + cast(Forecast, spec.forecast).horizon)
    needed = 8 * (len(spec.columns) + 6) * (cells + len(placed.rows))
    if needed > resources.memory_bytes:
        raise SpecError(
            "features",
            f"These series need about {megabytes(needed)}, and the memory limit is "
            f"{megabytes(resources.memory_bytes)}. Use fewer features or rows.",
        )
    return min(needed + _WORKING_BYTES, resources.memory_bytes)


def panel_of(spec: Spec, table: Table, named: RowNamer) -> tuple[Layout, Panel, Placed]:
    """Return the table as a panel, which has room for the horizon after its last target."""
    layout, placed, span = placed_rows(spec, table, named)
    options = layout.options
    others = (
        n for n in spec.features or () if n not in (options.time, *options.series, *options.known)
    )
    layout = replace(
        layout,
        known=tuple(_feature(spec, table, name) for name in options.known),
        others=tuple(_feature(spec, table, name) for name in others),
    )
    empty = np.empty((len(placed.keys), 0))
    panel = Panel(placed.keys, span.start, empty, {one.name: empty for one in layout.columns})
    return (
        layout,
        layout.filled(panel.between(span.start, span.stop + options.horizon), table, placed),
        placed,
    )


def _feature(spec: Spec, table: Table, name: str) -> ScalarFeature:
    """It has `flag_missing` if rows with a target often lack it."""
    column = table[name]
    has_target = ~np.isnan(as_numbers(table[spec.targets[0]]))
    feature: ScalarFeature
    if name in spec.categorical or isinstance(column, Categorical):
        feature = CategoricalFeature.learn(name, column, None, MOST_LEVELS)
    else:
        feature = NumericFeature.learn(name, column, None, "none", "none")
    lacking = np.isnan(feature.cells(column)[has_target]).mean()
    return replace(feature, flag_missing=bool(lacking > _OFTEN))


def _grid(options: Forecast, table: Table) -> Grid:
    if options.step != "auto":
        return Grid.named(options.step)
    times = as_numbers(table[options.time])
    keys = np.array([as_categorical(table[name]).codes for name in options.series], np.intp)
    series = distinct_keys(keys.reshape(len(keys), len(times)).T)[1]
    # The gaps of the first series are enough to show the step.
    rows = np.flatnonzero(series <= np.searchsorted(np.bincount(series).cumsum(), 100_000))
    rows = rows[np.lexsort((times[rows], series[rows]))]
    gaps = np.diff(times[rows])[np.diff(series[rows]) == 0]
    gaps, distinct = gaps[gaps > 0], np.unique(times[~np.isnan(times)])
    if not len(gaps) or not math.isfinite(np.ptp(distinct)):
        raise SpecError(
            "forecast.time", "No series has two different times. Check `time` and `series`."
        )
    are_dates = type_of(table[options.time]) == "datetime"
    if not are_dates and _are_calendar_digits(distinct):
        raise SpecError(
            "forecast.time",
            f"Numbers such as {distinct[0]:.0f} look like dates, and cannot be counted on into the "
            f"next year. Upload the table with type={options.time}:datetime.",
        )
    return Grid.found(distinct, gaps, are_dates=are_dates)


def _are_calendar_digits(times: Floats) -> bool:
    """Whether they are years followed by a month or a week, or by a month and a day."""
    is_period = (times % 1 == 0) & (times % 100 >= 1) & (times % 100 <= 53)
    years = (times // 100, times // 10_000)
    return any((is_period & (one >= 1900) & (one < 2200)).all() for one in years)
