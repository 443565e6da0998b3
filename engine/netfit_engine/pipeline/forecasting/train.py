"""From a table of series to a scored forecast.

Networks first learn up to the backtest's first origin, and are tested on what follows. They then
learn again from all rows, and the backtest's shares and errors go with them into the model.
"""

from dataclasses import replace
from typing import get_args

import numpy as np

from netfit_engine.common.arrays import Floats, Integers
from netfit_engine.common.errors import SpecError
from netfit_engine.common.notices import Notice
from netfit_engine.common.resources import Resources
from netfit_engine.model.forecasting.forecaster import Forecaster
from netfit_engine.model.forecasting.mixture import SMOOTHERS, member_forecasts
from netfit_engine.pipeline.forecasting.backtest import Tested, backtest_origins, backtest_queries
from netfit_engine.pipeline.forecasting.networks import Trainer, drawn_queries
from netfit_engine.pipeline.journal import Journal
from netfit_engine.pipeline.result import Result
from netfit_engine.planning.forecast import panel_of, with_roles
from netfit_engine.planning.spec import Spec
from netfit_engine.preprocess.scaling import learn_scaling
from netfit_engine.preprocess.targets import NumericTargets
from netfit_engine.preprocess.transforms import Transform
from netfit_engine.series.inputs import Inputs, Reach, View
from netfit_engine.series.layout import Layout, Placed
from netfit_engine.series.panel import Panel, Queries, latest_of
from netfit_engine.table.columns import Table, row_count, summarize
from netfit_engine.validation.metrics import Metrics

VIEWS: tuple[View, ...] = get_args(View)


def train_forecast(
    table: Table, spec: Spec, resources: Resources, journal: Journal, row_numbers: Integers | None
) -> Result:
    columns = {name: summarize(name, column) for name, column in table.items()}
    spec, notices = with_roles(spec, columns, row_count(table))
    layout, panel, placed = panel_of(
        spec, table, lambda rows: rows if row_numbers is None else row_numbers[rows]
    )
    if isinstance(layout.options.holidays, str):
        message = "The engine knows no countries. Give a name for each ISO date."
        raise SpecError("forecast.holidays", message)
    horizon = layout.options.horizon
    origins = backtest_origins(panel, horizon)
    reach = _reach(layout, panel, int(origins[0]))
    drawn = _inputs(layout, reach, panel, drawn_queries(panel, horizon, spec.seed))
    queries, of_queries = backtest_queries(panel, origins, horizon)
    if not len(queries):
        raise SpecError(
            "forecast.series", "No series is long enough to be tested on its later steps."
        )

    trainer = Trainer(spec, resources, journal, 2 * len(VIEWS))
    earlier = {v: one for v in VIEWS if (one := trainer.network(drawn, v, int(origins[0])))}
    inputs, least = (
        _inputs(layout, reach, panel, queries),
        _least(panel.target[:, : origins[0] + 1]),
    )
    tested = Tested(inputs, of_queries, member_forecasts(inputs, earlier), least)
    networks = {v: trainer.network(drawn, v, panel.origin) or one for v, one in earlier.items()}

    center, scale = np.array(
        [learn_scaling(panel.target[~np.isnan(panel.target)], None, "standard")]
    ).T
    output = NumericTargets(spec.targets, center, scale, False, (Transform(),))
    model = Forecaster.of(
        replace(
            layout,
            time=replace(
                layout.time,
                fill=float(layout.grid.times(np.array([panel.start + panel.origin + 1]))[0]),
            ),
        ),
        output=output,
        reach=reach,
        panel=_remembered(layout, panel, reach),
        networks=networks,
        mix=tested.shares,
        width=replace(tested.width(), least=_least(panel.target)),
        backtest=tested.record(),
    )
    scores, parts = tested.metrics(output), np.full(row_count(table), -1, np.int8)
    parts[placed.rows[~np.isnan(placed.targets)]] = 0
    is_stopped = journal.observer.should_stop()
    return Result(
        model=model,
        spec=spec,
        stop_reason="stopped"
        if is_stopped
        else "max_seconds"
        if trainer.is_out_of_time
        else "solved",
        iterations=max(0, journal.points - 1),
        seconds=journal.seconds,
        metrics={"train": None, "validation": None, "test": scores},
        warnings=(*notices, *_warnings(model, scores, placed, row_count(table))),
        parts=parts,
        details={
            "step": layout.grid.description,
            "origin": model.origin,
            "series": len(panel.keys),
            "seasons": list(reach.seasons),
            "members": len(model.members),
            "shares": dict(
                zip((*SMOOTHERS, *networks), tested.shares.round(6).tolist(), strict=True)
            ),
        },
        held_rows=np.empty(0, np.intp),
    )


def _reach(layout: Layout, panel: Panel, first_origin: int) -> Reach:
    """Only the steps before the backtest decide it."""
    past = np.abs(panel.target[:, : first_origin + 1])
    seasons = tuple(one for one in layout.grid.seasons if 1.2 * one <= first_origin)
    return Reach(
        seasons,
        layout.options.horizon,
        float(past[past > 0].min(initial=np.inf)) / 10 if (past > 0).any() else 1.0,
    )


def _least(values: Floats) -> float:
    return 0.0 if np.nanmin(values) >= 0 else -np.inf


def _inputs(layout: Layout, reach: Reach, panel: Panel, queries: Queries) -> Inputs:
    known = {
        one.name: panel.columns[one.name][queries.series, queries.steps] for one in layout.known
    }
    return Inputs(layout, reach, panel, queries, known)


def _remembered(layout: Layout, panel: Panel, reach: Reach) -> Panel:
    """Return the part of the panel that later forecasts read."""
    end, series = panel.origin + 1, np.arange(len(panel.keys))
    first, columns = max(end - reach.window, 0), dict(panel.columns)
    for one in layout.others:
        # Of a column that is not known ahead, only the value at each series' origin counts.
        cells, origins = columns[one.name], panel.latest[:, end - 1]
        columns[one.name] = np.full(cells.shape, np.nan)
        columns[one.name][series, origins] = cells[series, latest_of(cells)[series, origins]]
    kept = replace(panel, columns=columns)
    return kept.between(panel.start + first, panel.start + panel.target.shape[1])


def _warnings(model: Forecaster, scores: Metrics, placed: Placed, rows: int) -> list[Notice]:
    notices, time = [], model.layout.time.name
    if placed.unfinished:
        message = (
            f"The table ends within a {model.layout.grid.description}, whose sum would be too low. "
            f"So the forecast begins with it, and leaves out its {placed.unfinished:,} rows."
        )
        notices.append(Notice("rows_dropped", message, time, placed.unfinished))
    if timeless := rows - len(placed.rows):
        notices.append(
            Notice("rows_dropped", f"{timeless:,} of the rows have no time.", time, timeless)
        )
    if ended := int(np.count_nonzero(~model.is_running)):
        message = f"{ended:,} of the series have no recent values, so forecasts leave them out."
        notices.append(Notice("series_ended", message, count=ended))
    if (reached := max(one["step"] for one in scores["by_step"])) < model.horizon:
        message = (
            f"The series are too short to test more than {reached} steps ahead, so the intervals "
            "of later steps are extrapolated."
        )
        notices.append(Notice("short_backtest", message, count=reached))
    if all(0 < scores["baseline"][name] <= scores[name] for name in ("mae", "rmse")):
        message = "In the backtest, repeating the last season was no worse than the model."
        notices.append(Notice("no_better_than_baseline", message))
    return notices
