"""All that a forecast may use at its origin, as the tables from which networks learn.

Values are measured from a base in units of their series' recent size, so one network serves series
of any scale. No input reads a cell after the origin, unless its column is known ahead.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from netfit_engine.common.arrays import Floats, Integers
from netfit_engine.preprocess.features import CategoricalFeature, ScalarFeature
from netfit_engine.series.calendar import calendar_inputs
from netfit_engine.series.layout import Layout
from netfit_engine.series.panel import Means, Panel, Queries, latest_of
from netfit_engine.series.smoothing import Smoothed, smooth
from netfit_engine.table.columns import Categorical, Column

# A network sees the series' own past, or only its level, the calendar and the known columns.
View = Literal["lags", "calendar"]
# With more labels than this, a column of the series' names is no input.
MOST_NAMED_SERIES = 200
# Smoothing follows a season of days over a year, or any other of more steps, too poorly.
YEAR_OF_DAYS, LONGEST_SEASON = 200, 2100
LEAST_MEMORY, LEAST_LEVEL = 200, 12


@dataclass(frozen=True)
class Reach:
    """How far a model looks back, which its grid and the length of its training table decide.

    `floor` is the least size of a series, which serves for one that has only been zero.
    """

    seasons: tuple[int, ...]
    horizon: int
    floor: float

    @property
    def smoothed(self) -> tuple[int, ...]:
        """The seasons that exponential smoothing follows."""
        is_daily = bool(self.seasons) and self.seasons[0] <= 7 and self.seasons[-1] % 52 == 0
        return tuple(n for n in self.seasons if n < (YEAR_OF_DAYS if is_daily else LONGEST_SEASON))

    @property
    def recent(self) -> int:
        """The steps over which a series' present level is taken: whole seasons, if it has any."""
        season = self.seasons[0] if self.seasons else 1
        return season * -(-LEAST_LEVEL // season)

    @property
    def lasting(self) -> int:
        """The steps over which its lasting level is taken."""
        longest = max(self.smoothed, default=1)
        return longest * -(-max(LEAST_LEVEL, 2 * self.horizon) // longest)

    @property
    def memory(self) -> int:
        return max(LEAST_MEMORY, 8 * max(self.smoothed, default=1))

    @property
    def window(self) -> int:
        """How many steps a model keeps of each series."""
        return max(2 * self.memory, max(self.seasons, default=0) + self.horizon + self.lasting)


@dataclass(frozen=True)
class Inputs:
    """The inputs for `queries` whose origins have a value. `known` has each one's cells (N,)."""

    layout: Layout
    reach: Reach
    panel: Panel
    queries: Queries
    known: Mapping[str, Floats]

    @cached_property
    def smoothed(self) -> Smoothed:
        reach = self.reach
        return smooth(self.panel, self.queries, reach.smoothed, reach.horizon, reach.memory)

    @cached_property
    def scale(self) -> Floats:
        sizes = Means(np.abs(self.panel.target))
        recent, lasting = (self._mean(sizes, n) for n in (self.reach.lasting, self.reach.memory))
        return np.asarray(np.maximum(np.maximum(recent, lasting / 4), self.reach.floor))

    def unit(self, view: View) -> Floats:
        """Return what the output of a network of this view is multiplied by."""
        if view == "lags":
            return self.scale
        return np.maximum(
            self._mean(Means(np.abs(self.panel.target)), self.reach.window), self.reach.floor
        )

    @cached_property
    def counts(self) -> Integers:
        """How many values each query's series has, within the model's memory."""
        return self._means.counts(self.queries.series, self.queries.origins, self.reach.memory)

    @cached_property
    def spread(self) -> Floats:
        """The size of each series' errors. That of a short one is drawn towards its own size."""
        prior = self.scale / self.counts**2
        return np.asarray(self.smoothed.spread + prior / 2 + 1e-9 * self.scale)

    def base(self, view: View) -> Floats:
        """Return what a network of this view adds its output to."""
        if view == "lags":
            return np.asarray(self.smoothed.forecasts.mean(axis=1))
        return self._mean(self._means, self.reach.window)

    def table(self, view: View) -> dict[str, Column]:
        layout, queries = self.layout, self.queries
        holidays = layout.options.holidays if isinstance(layout.options.holidays, dict) else {}
        table = calendar_inputs(layout.grid, self.panel.start + queries.steps, holidays)
        for name, labels in layout.labels_of(self.panel.keys[queries.series]).items():
            if len(labels.levels) <= MOST_NAMED_SERIES:
                table[f"series: {name}"] = labels
        for one in layout.known:
            table[f"known: {one.name}"] = _column(one, self.known[one.name])
            if one.type == "numeric":
                means = Means(self.panel.columns[one.name])
                length = self.reach.recent if view == "lags" else self.reach.window
                table[f"change: {one.name}"] = self.known[one.name] - self._mean(means, length)
                if view == "lags":
                    table[f"last: {one.name}"] = self._last(one)
        for one in layout.others:
            if view == "lags" or one.type == "categorical":
                table[f"last: {one.name}"] = _column(one, self._last(one))
        table["ahead"] = queries.ahead * 1.0
        if view == "lags":
            return table | self._past()
        level = self._mean(self._means, self.reach.lasting)
        return table | {"level": (level - self.base(view)) / self.unit(view)}

    def seasonal_naive(self, season: int) -> Floats:
        """Return the last value at the same point of the season, or else the last of all."""
        found = self._at(self._same_phase(season))
        return np.where(np.isnan(found), self._at(self.queries.origins), found)

    def _past(self) -> dict[str, Column]:
        reach, queries, means = self.reach, self.queries, self._means
        values = {f"lag {n}": self._at(queries.origins - n) for n in range(3)}
        values |= {f"mean of {n}": self._mean(means, n) for n in (4, reach.recent, reach.lasting)}
        values |= {
            "mean": self._mean(means, reach.memory),
            "smoothed": self.smoothed.forecasts[:, 0],
        }
        for season in reach.seasons:
            same = self._same_phase(season)
            earlier = np.array([self._at(same - n * season) for n in range(4)])
            counts = np.isfinite(earlier).sum(axis=0)
            back, length = queries.steps - same, min(season, reach.recent, 4 + season // 12)
            then = means(queries.series, queries.origins - back, length)
            values[f"season {season}"] = earlier[0]
            values[f"moved season {season}"] = earlier[0] - then + self._mean(means, length)
            if 4 * season <= reach.window:
                values[f"seasons {season}"] = np.nansum(earlier, axis=0) / np.where(
                    counts, counts, np.nan
                )
        base = self.base("lags")
        table: dict[str, Column] = {name: (one - base) / self.scale for name, one in values.items()}
        return table | {
            "base": base / self.scale,
            "spread": np.log(self.spread / self.scale),
            "length": np.log(np.minimum(self.counts, 2 * reach.lasting)),
        }

    def _same_phase(self, season: int) -> Integers:
        return self.queries.steps - season * -(-self.queries.ahead // season)

    def _at(self, steps: Integers) -> Floats:
        return np.where(
            steps >= 0, self.panel.target[self.queries.series, steps.clip(min=0)], np.nan
        )

    def _mean(self, means: Means, length: int) -> Floats:
        return means(self.queries.series, self.queries.origins, length)

    def _last(self, feature: ScalarFeature) -> Floats:
        cells, series = self.panel.columns[feature.name], self.queries.series
        steps = latest_of(cells)[series, self.queries.origins]
        return np.where(steps >= 0, cells[series, steps], np.nan)

    @cached_property
    def _means(self) -> Means:
        return Means(self.panel.target)


def _column(feature: ScalarFeature, cells: Floats) -> Column:
    if isinstance(feature, CategoricalFeature):
        return Categorical(np.nan_to_num(cells, nan=-1).astype(np.intp), feature.categories)
    return cells
