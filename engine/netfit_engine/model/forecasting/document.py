"""The JSON document of a model that forecasts."""

from dataclasses import dataclass, replace
from typing import Any, cast, get_args

import numpy as np

from netfit_engine.common.arrays import Floats
from netfit_engine.common.errors import SpecError
from netfit_engine.model.forecasting.mixture import SMOOTHERS, StepWidth
from netfit_engine.model.model import Model
from netfit_engine.model.reading import FORMAT_VERSION, check_version
from netfit_engine.preprocess.features import CategoricalFeature, Feature, feature_from_document
from netfit_engine.preprocess.targets import targets_from_document
from netfit_engine.series.grid import Grid
from netfit_engine.series.inputs import Inputs, Reach, View
from netfit_engine.series.layout import Layout
from netfit_engine.series.options import MOST_HORIZON, Combine, Forecast, Step
from netfit_engine.series.panel import Panel, Queries
from netfit_engine.table.document import Document, Section

MOST_STEPS = 1_000_000
_OPTIONS = ("horizon", "step", "combine", "gaps", "holidays")
_OF_PANEL = ("keys", "start", "steps", "target", "columns")
_FIELDS = ("slack", "grid", "series", "others", "seasons", "floor", "networks", "mix", "backtest")


@dataclass(frozen=True)
class Backtest:
    """The `forecasts` (S, steps) that the last backtest made from the grid's step `origin`.

    `scores` (S, 3) has each series' MAE over all origins, that of the seasonal naive forecast, and
    the first as a scaled error.
    """

    origin: int
    forecasts: Floats
    scores: Floats


def score_fields(scores: Floats) -> dict[str, float | None]:
    """Return a row of `Backtest.scores` by name."""
    figures = (float(one) if np.isfinite(one) else None for one in scores)
    return dict(zip(("mae", "baseline_mae", "mase"), figures, strict=True))


def write_forecaster(model: Any) -> Document:
    layout, panel, backtest = model.layout, model.panel, model.backtest
    own = {name: getattr(layout.options, name) for name in _OPTIONS} | {
        "grid": layout.grid.to_document(),
        "slack": layout.slack,
        "series": len(layout.series),
        "others": [one.to_document() for one in layout.others] or None,
        "seasons": list(model.reach.seasons),
        "floor": model.reach.floor,
        "keys": panel.keys.tolist() if layout.series else None,
        "start": panel.start,
        "steps": panel.target.shape[1],
        "target": _runs(panel.target),
        "columns": {name: _runs(cells) for name, cells in panel.columns.items()},
        "networks": {view: network.to_document() for view, network in model.networks.items()},
        "mix": model.mix.tolist(),
        "backtest": {
            "origin": backtest.origin,
            "steps": backtest.forecasts.shape[1],
            "forecasts": _runs(backtest.forecasts),
            "scores": _runs(backtest.scores),
        },
    }
    return {
        "format_version": FORMAT_VERSION,
        "features": [feature.to_document() for feature in model.features],
        **model.output.to_document(),
        **model.width.to_document(),
        "forecast": own,
    }


def read_forecaster(document: object) -> tuple[Layout, tuple[Feature, ...], dict[str, Any]]:
    """Return the layout, the features and the other fields, or raise DocumentError."""
    model = Section(document)
    check_version(model)
    model.allow_only("format_version", "features", "targets", "as_list", "uncertainty", "forecast")
    (section := model.section("forecast")).allow_only(*_OPTIONS, *_OF_PANEL, *_FIELDS)
    features = tuple(map(feature_from_document, model.sections("features")))
    output = targets_from_document(model)
    if output.width > 1:
        raise model.error("targets", "must have one entry in a forecast.")
    layout = _read_layout(section, features, output.names[0])
    panel, seasons = _read_panel(section, layout), section.labels("seasons")
    if not all(type(one) is int and 1 < one <= panel.target.shape[1] for one in seasons):
        raise section.error("seasons", "must be numbers of steps, from 2 to `steps`.")
    floor = section.number("floor", positive=True)
    reach = Reach(cast(tuple[int, ...], seasons), layout.options.horizon, floor)
    networks = _read_networks(section.section("networks"), layout, reach, panel)
    (backtest := section.section("backtest")).allow_only("origin", "steps", "forecasts", "scores")
    count, steps = len(panel.keys), backtest.position("steps", layout.options.horizon + 1)
    fields = {
        "output": output,
        "reach": reach,
        "panel": panel,
        "networks": networks,
        "mix": section.array("mix", (len(SMOOTHERS) + len(networks),)),
        "width": StepWidth.from_document(model, 0, output),
        "backtest": Backtest(
            int(backtest.number("origin")),
            backtest.runs("forecasts", (count, steps)),
            backtest.runs("scores", (count, 3)),
        ),
    }
    return layout, features, fields


def _read_layout(section: Section, features: tuple[Feature, ...], target: str) -> Layout:
    count = section.position("series", len(features))
    others = (
        tuple(map(feature_from_document, section.sections("others")))
        if section.has("others")
        else ()
    )
    time, series, known = features[0], features[1 : 1 + count], features[1 + count :]
    names = [target, *(one.name for one in (*features, *others))]
    if not (
        time.type in ("datetime", "numeric")
        and all(one.type == "categorical" for one in series)
        and all(one.type in ("numeric", "categorical") for one in (*known, *others))
        and len(set(names)) == len(names)
    ):
        message = "needs features of distinct names: a time, labels, and then numbers or labels."
        raise section.error("series", message)
    try:
        options = Forecast(
            time=time.name,
            horizon=section.position("horizon", MOST_HORIZON + 1),
            series=tuple(one.name for one in series),
            known=tuple(one.name for one in known),
            holidays=_read_holidays(section),
            step=section.one_of("step", ("auto", *get_args(Step)), "auto"),
            combine=section.one_of("combine", get_args(Combine))
            if section.has("combine")
            else None,
            gaps=section.one_of("gaps", ("unknown", "zero"), "unknown"),
        )
    except SpecError as error:
        raise section.error(error.field, f"is not valid: {error.message}") from None
    roles: Any = time, series, known, others
    slack = section.number("slack", positive=True) if section.has("slack") else None
    layout = Layout(options, target, Grid.from_document(section.section("grid")), *roles)
    return replace(layout, slack=slack)


def _read_holidays(section: Section) -> dict[str, str] | None:
    if not section.has("holidays"):
        return None
    holidays = section.section("holidays")
    return {date: holidays.text(date) for date in holidays.keys}


def _read_panel(section: Section, layout: Layout) -> Panel:
    keys = section.array("keys", (None, len(layout.series))) if layout.series else np.empty((1, 0))
    counts = [len(one.categories) for one in layout.series]
    if ((keys % 1 > 0) | (keys < 0) | (keys >= counts)).any() or len(np.unique(keys, axis=0)) < len(
        keys
    ):
        raise section.error("keys", "must be distinct rows of positions among the series' labels.")
    shape, columns = (len(keys), section.position("steps", MOST_STEPS)), section.section("columns")
    panel = Panel(
        keys.astype(np.intp),
        int(section.number("start")),
        section.runs("target", shape),
        {one.name: columns.runs(one.name, shape) for one in layout.columns},
    )
    if np.isnan(panel.target).all() or panel.origin + layout.options.horizon >= shape[1]:
        raise section.error(
            "target", "must have a value, and leave the last `horizon` steps empty."
        )
    for one in layout.columns:
        cells = np.nan_to_num(panel.columns[one.name], nan=-1)
        if isinstance(one, CategoricalFeature) and not -1 <= cells.min() <= cells.max() < len(
            one.categories
        ):
            raise columns.error(one.name, "must hold positions of its categories.")
    return panel


def _read_networks(
    section: Section, layout: Layout, reach: Reach, panel: Panel
) -> dict[View, Model]:
    section.allow_only(*get_args(View))
    networks = {
        cast(View, v): Model.from_section(section.section(v))
        for v in get_args(View)
        if section.has(v)
    }
    one = panel.of_series(np.array([panel.latest[:, -1].argmax()]))
    query = Queries(np.zeros(1, np.intp), np.array([panel.origin]), np.ones(1, np.intp))
    inputs = Inputs(layout, reach, one, query, {f.name: np.full(1, np.nan) for f in layout.known})
    for view, network in networks.items():
        if network.classes or not set(network.feature_names) <= inputs.table(view).keys():
            raise section.error(view, "must be a regression on the inputs of a forecast.")
    return networks


def _runs(cells: Floats) -> list[list[float | None]]:
    """Return each row as the position of its first cell, and then its cells up to the last."""
    runs: list[list[float | None]] = []
    for row in cells:
        present = np.flatnonzero(~np.isnan(row)).tolist() or [0, -1]
        own = row[present[0] : present[-1] + 1].tolist()
        runs.append(
            [
                present[0],
                *(
                    None if x != x else int(x) if x.is_integer() and abs(x) < 2**53 else x
                    for x in own
                ),
            ]
        )
    return runs
