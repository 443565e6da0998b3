"""A model whose rows name a series and a future step. It holds each series' recent past."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NoReturn, cast

import numpy as np

from netfit_engine.common.arrays import Floats, Integers, Mask
from netfit_engine.common.errors import PredictionError, SpecError
from netfit_engine.common.notices import Notice, listing
from netfit_engine.model.forecasting.document import Backtest, read_forecaster, write_forecaster
from netfit_engine.model.forecasting.mixture import StepWidth, member_forecasts
from netfit_engine.model.model import Model
from netfit_engine.model.prediction import Prediction, Wanted
from netfit_engine.model.uncertainty import Answers
from netfit_engine.preprocess.encoding import Encoding
from netfit_engine.preprocess.features import CategoricalFeature, Feature
from netfit_engine.series.inputs import Inputs, Reach, View
from netfit_engine.series.layout import Layout, distinct_keys
from netfit_engine.series.panel import Panel, Queries
from netfit_engine.table.columns import Categorical, Column, Table, row_count, take
from netfit_engine.table.document import Document
from netfit_engine.table.frames import Frame, as_table


@dataclass(frozen=True, kw_only=True)
class Forecaster(Model):
    """Its features are the time, the series' names and the known columns.

    `mix` has the shares of the `SMOOTHERS`, and then of the `networks`.
    """

    document_key = "forecast"

    layout: Layout
    reach: Reach
    panel: Panel
    networks: Mapping[View, Model]
    mix: Floats
    width: StepWidth
    backtest: Backtest

    @classmethod
    def of(cls, layout: Layout, **fields: Any) -> "Forecaster":
        members = tuple(one for network in fields["networks"].values() for one in network.members)
        own = {"members": members, "uncertainty": fields["width"], "layout": layout}
        return cls(encoding=_encoding_of(layout), **own, **fields)

    @property
    def horizon(self) -> int:
        return self.layout.options.horizon

    @property
    def origin(self) -> str:
        """The time of the last actual value."""
        return self._time_text(self.panel.origin)

    @cached_property
    def is_running(self) -> Mask:
        """For each series, whether its last value is recent enough that it has not ended."""
        gaps = self.panel.origin - (latest := self.panel.latest[:, self.panel.origin])
        return np.asarray((latest >= 0) & (gaps <= max(2 * self.horizon, self.reach.recent)))

    def with_history(self, rows: Frame) -> "Forecaster":
        """Return the model with these rows added to its series. Raises PredictionError.

        Rows with a target move the origin, and replace what the model holds of their steps. Later
        rows give the values of known columns. If they name no series, they hold for all.
        """
        layout, panel = self.layout, self.panel
        labels = {
            one.name for one in (*layout.series, *layout.columns) if one.type == "categorical"
        }
        table = as_table(rows, labels=labels, clocks=self.clocks)
        if layout.target not in table and not any(one.name in table for one in layout.series):
            count = row_count(table)
            shared = take(table, np.tile(np.arange(count), len(panel.keys)))
            table = {**shared, **layout.labels_of(np.repeat(panel.keys, count, axis=0))}
        if absent := [n for n in (layout.time.name, *layout.options.series) if n not in table]:
            raise PredictionError("missing_columns", f"The history lacks {listing(absent)}.")
        try:
            layout = layout.with_labels_of(table)
            placed = layout.placed(table, lambda rows: rows, panel.keys)
            steps = placed.actual_steps
            last = max(panel.start + panel.origin, int(steps.max(initial=panel.start)))
            span = last + self.horizon + 1 - panel.start
            layout.check_size(len(placed.keys), span, panel.target.size + len(steps))
        except (SpecError, TypeError) as error:
            raise PredictionError("invalid_history", str(error)) from None
        if timeless := np.setdiff1d(np.arange(row_count(table)), placed.rows).tolist():
            raise PredictionError("invalid_history", f"Row {timeless[0]} has no time.")
        end = layout.grid.times(np.array([panel.start + span]))[0]
        if layout.time.type == "datetime" and end >= _YEAR_10000:
            raise PredictionError("invalid_history", "The forecast would pass the year 9999.")
        wider = panel.between(panel.start, panel.start + span, len(placed.keys))
        features = (
            *self.features[:1],
            *_named(layout.series, self.features),
            *self.features[1 + len(layout.series) :],
        )
        panel = layout.filled(wider, table, placed)
        return replace(self, encoding=Encoding(features), layout=layout, panel=panel)

    def future_rows(self, horizon: int | None = None, series: Mask | None = None) -> Table:
        """Return a row for each next step of the running series, or of these.

        It raises PredictionError unless the model has been given their known columns.
        """
        if not 1 <= (horizon := self.horizon if horizon is None else horizon) <= self.horizon:
            raise PredictionError("beyond_horizon", f"horizon must be from 1 to {self.horizon}.")
        panel, layout = self.panel, self.layout
        chosen = np.flatnonzero(self.is_running if series is None else series)
        rows, steps = np.repeat(chosen, horizon), np.tile(np.arange(horizon), len(chosen))
        steps += panel.origin + 1
        times = layout.grid.times(panel.start + steps)
        is_dated = layout.time.type == "datetime"
        table: dict[str, Column] = {
            layout.time.name: times.astype("i8").astype("M8[s]") if is_dated else times
        }
        table |= layout.labels_of(panel.keys[rows])
        for one in layout.known:
            cells = panel.columns[one.name][rows, steps]
            # A column that training often lacked, such as the name of an event, may be empty.
            if np.isnan(cells).any() and not one.flag_missing:
                first = int(np.isnan(cells).argmax())
                raise PredictionError(
                    "missing_columns",
                    f"{listing([one.name])} is known ahead, and has no value for "
                    f"{self._time_text(steps[first])}{self._series_text(rows[first])}. Send rows "
                    "that have it for each step, or ask for a shorter horizon.",
                )
            is_labels = isinstance(one, CategoricalFeature)
            codes = np.nan_to_num(cells, nan=-1).astype(np.intp)
            table[one.name] = Categorical(codes, cast(Any, one).categories) if is_labels else cells
        return table

    def forecast(
        self, history: Frame | None = None, *, interval: float | None = None
    ) -> tuple[Table, Prediction]:
        """Return the next steps of every running series as rows, and their prediction."""
        model = self if history is None else self.with_history(history)
        rows = model.future_rows()
        return rows, model.predict(rows, interval=interval)

    def places_of(self, table: Table) -> Integers:
        """Return the position in the panel of each row's series, or -1 if it has none."""
        return self._places(
            np.column_stack([one.cells(table[one.name]) for one in self.layout.series])
        )

    def predict_each(
        self, groups: Sequence[Floats], wanted: Wanted, threads: int = 1
    ) -> list[Prediction]:
        if wanted.gradients or wanted.explain or wanted.novelty:
            refuse_forecaster("gradients, explain or novelty")
        for cells in groups:
            self._steps(cells)
        return super().predict_each(groups, wanted, threads)

    def answers(self, cells: Floats) -> Answers:
        steps, series = self._steps(cells), self._series_of(cells)
        values, spreads = np.zeros((2, len(cells)))
        if (is_known := series >= 0).any():
            chosen, places = np.unique(series[is_known], return_inverse=True)
            panel = self.panel.of_series(chosen)
            values[is_known], spreads[is_known] = self._mixed(
                panel, places, steps[is_known], cells[is_known]
            )
        if not is_known.all():
            values[~is_known], spreads[~is_known] = self._for_new_series(
                steps[~is_known], cells[~is_known]
            )
        values = np.maximum(values, self.width.least)[:, None]
        return Answers(cells, cells, values, spreads[:, None] ** 2, np.zeros_like(values))

    def bounds(self, answers: Answers, quantiles: Floats) -> list[Floats]:
        return self.width.bounds(answers, quantiles)

    @property
    def training_rows_held(self) -> int:
        return int(np.count_nonzero(~np.isnan(self.panel.target)))

    def parameter_counts(self) -> dict[str, int]:
        each = [one.parameter_counts() for one in self.networks.values()]
        return {
            name: len(self.mix) + sum(one[name] for one in each) for name in ("total", "nonzero")
        }

    @cached_property
    def explainer(self) -> NoReturn:
        refuse_forecaster("explain")

    def program(self, *, with_bounds: bool) -> NoReturn:
        refuse_forecaster("an export other than JSON")

    def reordered(self, names: Sequence[str]) -> "Forecaster":
        """The order of its features follows from their roles, so it stays."""
        return self

    def to_document(self) -> Document:
        return write_forecaster(self)

    @classmethod
    def from_document(cls, document: object) -> "Forecaster":
        layout, features, fields = read_forecaster(document)
        return replace(cls.of(layout, **fields), encoding=Encoding(features))

    def _answer(self, cells: Floats, quantiles: Floats | None = None) -> list[Floats]:
        answers = self.answers(cells)
        bounds = [] if quantiles is None else self.bounds(answers, quantiles)
        return [answers.novelty, answers.values, *bounds]

    def _values(self, cells: Floats) -> Floats:
        return self.answers(cells).values

    def _warnings(self, cells: Floats, novelties: Floats) -> list[Notice]:
        series, notices = self._series_of(cells), self.review.warnings(cells)
        if (is_stale := (series < 0) | ~self.is_running[series]).any():
            message = (
                "These rows are of a series that has no recent values, so their forecasts may be "
                "far off. Send its latest rows in `history`."
            )
            notices.append(Notice.about_rows("unfamiliar", message, None, is_stale))
        return notices

    def _places(self, labels: Floats) -> Integers:
        keys, known = np.nan_to_num(labels, nan=-1).astype(np.intp), self.panel.keys
        found = distinct_keys(np.vstack([known, keys]))[1][len(known) :]
        return np.where(found < len(known), found, -1)

    def _series_of(self, cells: Floats) -> Integers:
        """Return each row's series, or -1 if the model holds no value of it."""
        places = self._places(cells[:, 1 : 1 + len(self.layout.series)])
        return np.where(self.panel.latest[places, self.panel.origin] >= 0, places, -1)

    def _mixed(self, panel: Panel, series: Integers, steps: Integers, cells: Floats) -> Floats:
        """Return the forecasts and their spreads (2, N)."""
        queries = Queries.of(panel, series, np.full(len(series), self.panel.origin), steps)
        names = (one.name for one in self.layout.known)
        known = dict(zip(names, cells.T[1 + len(self.layout.series) :], strict=True))
        inputs = Inputs(self.layout, self.reach, panel, queries, known)
        values = self.mix @ member_forecasts(inputs, self.networks)
        return np.array([values, inputs.spread * queries.ahead**self.width.growth])

    def _for_new_series(self, steps: Integers, cells: Floats) -> Floats:
        """A series without values follows the mean of the others, within their differences."""
        panel = self.panel.of_series(np.flatnonzero(self.is_running))
        counts = np.count_nonzero(~np.isnan(panel.target), axis=0)
        mean = np.nansum(panel.target, axis=0) / np.where(counts, counts, np.nan)
        columns = {name: _medians(one)[None] for name, one in panel.columns.items()}
        typical = Panel(np.full_like(panel.keys[:1], -1), panel.start, mean[None], columns)
        values, spreads = self._mixed(typical, np.zeros(len(steps), np.intp), steps, cells)
        recent = panel.target[:, max(self.panel.origin + 1 - self.reach.recent, 0) :]
        return np.array([values, spreads + np.nanstd(recent)])

    def _steps(self, cells: Floats) -> Integers:
        """Return each row's position in the panel, or raise PredictionError."""
        times, grid = cells[:, 0], self.layout.grid
        if (is_missing := ~(np.abs(times) < 1e15)).any():
            raise PredictionError("invalid_time", f"Row {is_missing.argmax()} has no usable time.")
        steps, is_on_grid = self.layout.steps_of(times)
        ahead = steps - self.panel.start - self.panel.origin
        first, last = (self._time_text(self.panel.origin + n) for n in (1, self.horizon))
        span = f"The model forecasts from {first} to {last}, in steps of {grid.description}."
        faults = [
            ("invalid_time", ~is_on_grid, "lies between two steps", ""),
            ("invalid_time", ahead < 1, "is not after the last actual value", ""),
            ("beyond_horizon", ahead > self.horizon, "is beyond the horizon", _TO_GO_FURTHER),
        ]
        for code, is_wrong, fault, advice in faults:
            if is_wrong.any():
                time = grid.text(times[is_wrong.argmax()])
                raise PredictionError(code, f"{time} {fault}. {span}{advice}")
        return steps - self.panel.start

    def _time_text(self, step: Any) -> str:
        grid = self.layout.grid
        return grid.text(float(grid.times(np.array([self.panel.start + step]))[0]))

    def _series_text(self, series: Any) -> str:
        labels = list(self.layout.names_of(self.panel.keys[series]).values())
        return f" in the series {listing(labels)}" if labels else ""


_TO_GO_FURTHER = " Send newer rows in `history`, or train with a longer horizon."
_YEAR_10000 = 253_402_300_800


def _medians(cells: Floats) -> Floats:
    """Return for each step the middle one of the series' cells, which may stand for labels."""
    middles = np.maximum(np.count_nonzero(~np.isnan(cells), axis=0) - 1, 0) // 2
    return np.asarray(np.sort(cells, axis=0)[middles, np.arange(cells.shape[1])])


def refuse_forecaster(what: str) -> NoReturn:
    raise PredictionError("not_for_forecasts", f"A model that forecasts does not offer {what}.")


def _encoding_of(layout: Layout) -> Encoding:
    features = (layout.time, *layout.series, *layout.known)
    return Encoding((layout.time, *_named(layout.series, features), *layout.known))


def _named(series: Sequence[CategoricalFeature], features: Sequence[Feature]) -> list[Feature]:
    """Return the features of the series' names, spelt as among these `features`."""
    # No network reads these inputs, so one is enough for many labels.
    return [
        replace(
            cast(CategoricalFeature, spelt),
            categories=one.categories,
            effects=np.zeros((len(one.categories), 1)),
        )
        for one, spelt in zip(series, features[1:], strict=False)
    ]
