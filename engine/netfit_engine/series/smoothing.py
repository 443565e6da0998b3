"""Exponential smoothing (Hyndman and others, 2008), as a bank of linear recurrent units.

Each unit has a level, a damped trend and seasonal terms, and rates of its own at which they follow
the series. Nothing is fitted beforehand: a unit counts by how well it has forecast the series so
far. So a forecast depends on no value after its origin, and new values need no training.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from netfit_engine.common.arrays import Floats, Integers
from netfit_engine.common.blocks import row_blocks
from netfit_engine.defaults import LEVEL_RATES, SEASON_RATES, TRENDS, UNIT_SHARPNESS
from netfit_engine.series.panel import Panel, Queries

# The states of this many units, over all series of a block, fit the processor's cache.
UNITS_AT_ONCE = 2**13
# The size of a series' errors is their mean over about this many steps.
STEPS_FOR_SPREAD = 50
# Seasons are ratios only in a series with this share of positive values.
MOSTLY = 0.9


@dataclass(frozen=True)
class Smoothed:
    """For each query, two `forecasts` (N, 2) and the `spread` (N,) of its series' recent errors.

    The first forecast favours the units that are good one step ahead, and the second those that
    are good over the whole horizon.
    """

    forecasts: Floats
    spread: Floats


def smooth(
    panel: Panel, queries: Queries, seasons: tuple[int, ...], horizon: int, memory: int
) -> Smoothed:
    """Answer queries whose origins have a value. Errors are forgotten over `memory` steps."""
    found = Smoothed(np.empty((len(queries), 2)), np.empty(len(queries)))
    rates, by_series = _rates(bool(seasons)), np.argsort(queries.series, kind="stable")
    for block in row_blocks(len(panel.target), UNITS_AT_ONCE // rates.shape[1]):
        first, end = np.searchsorted(queries.series, [block.start, block.stop], sorter=by_series)
        own = by_series[first:end][np.argsort(queries.origins[by_series[first:end]], kind="stable")]
        if not len(own):
            continue
        values, origins = panel.target[block], queries.origins[own]
        bank = _Bank(rates, len(values), seasons, memory)
        begin = int(np.argmax(~np.isnan(values).all(axis=0)))
        ends = np.searchsorted(origins, np.arange(begin, origins[-1] + 2)).tolist()
        for step, low, high in zip(range(begin, origins[-1] + 1), ends, ends[1:], strict=False):
            bank.update(values[:, [step]], panel.start + step, horizon)
            if len(asked := own[low:high]):
                series = queries.series[asked] - block.start
                found.forecasts[asked] = bank.forecasts(
                    series, panel.start + step, queries.ahead[asked]
                )
                found.spread[asked] = bank.spread[series, 0]
    return found


def _rates(has_seasons: bool) -> Floats:
    """Return each unit's rates of level, trend and seasons, its damping, and its kind of season."""
    seasonal = [(0.0, 0.0), *product(SEASON_RATES if has_seasons else (), (0.0, 1.0))]
    units = product(LEVEL_RATES, TRENDS, seasonal)
    return np.array([(level, *trend, *season) for level, trend, season in units]).T


class _Bank:
    """The states (series, units) of all units."""

    def __init__(self, rates: Floats, count: int, seasons: tuple[int, ...], memory: int) -> None:
        self._level_rate, self._trend_rate, self._damping, self._season_rate, self._is_ratio = rates
        self._is_seasonal, self._has_trend = self._season_rate > 0, self._trend_rate > 0
        shape, self._memory = (count, rates.shape[1]), memory
        self._level, self._trend, self._planned, self._planned_trend = np.zeros((4, *shape))
        self._seasons = [np.zeros((length, *shape)) for length in seasons]
        self._losses = np.zeros((2, *shape))
        self._seen, self._positive, self._size, self.spread = np.zeros((4, count, 1))
        self._leader = np.zeros((count, 1), np.intp)

    def update(self, values: Floats, step: int, horizon: int) -> None:
        """Take the series' values (series, 1) at a step of the grid."""
        is_seen = ~np.isnan(values)
        values, is_first = np.where(is_seen, values, 0.0), is_seen & (self._seen == 0)
        if is_first.any():
            for state in self._level, self._planned:
                np.copyto(state, values, where=is_first)
        self._seen += is_seen
        self._positive += values > 0
        share = is_seen / np.maximum(self._seen, 1)
        self._size += np.maximum(share, is_seen / STEPS_FOR_SPREAD) * (np.abs(values) - self._size)
        for level, trend in (self._level, self._trend), (self._planned, self._planned_trend):
            trend *= self._damping
            level += trend
        terms = [season[step % len(season)] for season in self._seasons]
        seasonal, units = sum(terms), self._units(self._level, self._size)
        errors = (values - self._level - units * seasonal) * is_seen
        far = (values - self._planned - self._units(self._planned, self._size) * seasonal) * is_seen
        self._losses *= 1 - is_seen / self._memory
        self._losses[0] += errors * errors
        self._losses[1] += far * far
        # The spread is that of the unit which led before this step.
        leading = np.take_along_axis(errors, self._leader, axis=1)
        self.spread += np.maximum(share, is_seen / STEPS_FOR_SPREAD) * (
            np.abs(leading) - self.spread
        )
        self._leader = self._losses[0].argmin(axis=1, keepdims=True)

        # While a state rests on few values, it follows them at least as fast as their mean does.
        rate = np.maximum(self._level_rate, share)
        unexplained = errors * (1 - rate) / units
        change = rate * errors / np.maximum(1 + self._is_ratio * seasonal, 0.3)
        self._level += change
        self._trend += np.maximum(self._trend_rate, share * self._has_trend / 2) * change
        for term, season in zip(terms, self._seasons, strict=True):
            cycles = np.ceil(self._seen / len(season)).clip(min=1)
            term += (
                np.maximum(self._season_rate, self._is_seasonal / cycles) / len(terms) * unexplained
            )
        if step % horizon == 0:
            self._planned[:], self._planned_trend[:] = self._level, self._trend

    def forecasts(self, series: Integers, step: int, ahead: Integers) -> Floats:
        """Return the two forecasts (N, 2) for these series, so many steps after this one."""
        damping = self._damping
        reach = damping * (1 - damping ** ahead[:, None]) / (1 - damping)
        levels = self._level[series] + reach * self._trend[series]
        seasonal = sum(season[(step + ahead) % len(season), series] for season in self._seasons)
        each = levels + self._units(levels, self._size[series]) * seasonal
        losses = self._losses[:, series] + 1e-300
        losses[:, (self._is_ratio > 0) & (self._positive < MOSTLY * self._seen)[series]] = np.inf
        # On few values a simpler unit is preferred, as by Akaike's criterion.
        losses *= 1 + 2 * (self._has_trend + 2 * self._is_seasonal) / self._seen[series]
        sharpness = np.minimum(self._seen[series] / 2, UNIT_SHARPNESS)
        near, far = (losses.min(axis=2, keepdims=True) / losses) ** sharpness
        return np.column_stack([(w * each).sum(axis=1) / w.sum(axis=1) for w in (near, far)])

    def _units(self, levels: Floats, sizes: Floats) -> Floats:
        """Return what a seasonal term is multiplied by: the level if it is a ratio, and else 1."""
        return np.where(self._is_ratio, np.maximum(np.abs(levels), sizes / 4 + 1e-300), 1.0)
