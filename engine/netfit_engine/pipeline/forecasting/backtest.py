"""Mixes, calibrates and scores a forecast's members on rolling origins (Tashman, 2000)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from netfit_engine.common.arrays import Floats, Integers
from netfit_engine.defaults import BACKTEST_HORIZONS, BACKTEST_SHARE, PRIOR_SHARE
from netfit_engine.model.forecasting.document import Backtest, score_fields
from netfit_engine.model.forecasting.mixture import StepWidth
from netfit_engine.preprocess.rows import Rows
from netfit_engine.preprocess.targets import NumericTargets
from netfit_engine.series.inputs import Inputs
from netfit_engine.series.panel import Panel, Queries
from netfit_engine.validation.held_out import HeldOut
from netfit_engine.validation.metrics import Metrics, score
from netfit_engine.validation.mixing import stacking_shares

# There are as many origins as give about this many forecasts, within these bounds.
FORECASTS, FEWEST_ORIGINS, MOST_ORIGINS = 60_000, 3, 60
MOST_SCORES = 1000
# The shares of the members are set anew this many times along the backtest.
REMIXES = 8
# If the backtest is too short to show how errors grow, they grow as those of a random walk do.
USUAL_GROWTH = 0.5
# The job's scores list this many series. The model has those of all.
MOST_LISTED_SERIES = 200


def backtest_origins(panel: Panel, horizon: int) -> Integers:
    """Return the origins, the first of which is the last step that the networks learn from."""
    steps = np.flatnonzero(~np.isnan(panel.target).all(axis=0))
    span = min(
        max(BACKTEST_HORIZONS * horizon, round(BACKTEST_SHARE * len(steps))), len(steps) // 3
    )
    first = int(steps[-1 - span])
    count = np.clip(FORECASTS // (len(panel.target) * horizon), FEWEST_ORIGINS, MOST_ORIGINS)
    last = max(panel.origin - horizon, first + (panel.origin - first) // 2)
    return np.unique(np.linspace(first, last, count).round().astype(np.intp))


def backtest_queries(panel: Panel, origins: Integers, horizon: int) -> tuple[Queries, Integers]:
    """Return a query for each value within the horizon of each origin, and that origin."""
    series, of_queries, ahead = (
        one.ravel()
        for one in np.meshgrid(
            np.arange(len(panel.target)), origins, np.arange(1, horizon + 1), indexing="ij"
        )
    )
    queries = Queries.of(panel, series, of_queries, of_queries + ahead)
    is_scored = (queries.origins >= 0) & ~np.isnan(panel.target[series, queries.steps])
    return queries[is_scored], of_queries[is_scored]


@dataclass(frozen=True)
class Tested:
    """The members' `forecasts` (members, N) for queries from these `origins` (N,)."""

    inputs: Inputs
    origins: Integers
    forecasts: Floats
    least: float

    @cached_property
    def shares(self) -> Floats:
        return self._shares(np.ones(len(self.origins), bool))

    @cached_property
    def values(self) -> Floats:
        """The mixed forecasts. The shares for an origin rest only on the values up to it."""
        values, origins = np.empty(len(self.origins)), np.unique(self.origins)
        for origin in origins[
            np.unique(np.geomspace(1, len(origins), REMIXES).round().astype(int)) - 1
        ]:
            shares = self._shares(self.inputs.queries.steps <= origin)
            values[self.origins >= origin] = shares @ self.forecasts[:, self.origins >= origin]
        return np.maximum(values, self.least)

    def width(self) -> StepWidth:
        errors, ahead = (self._actual - self.values) / self.inputs.spread, self.inputs.queries.ahead
        sizes = np.minimum(np.abs(errors), np.quantile(np.abs(errors), 0.99))
        counts, growth = np.bincount(ahead), USUAL_GROWTH
        if len(steps := np.flatnonzero(counts)) > 1 and sizes.any():
            means = np.bincount(ahead, sizes)[steps] / counts[steps] + 1e-3 * sizes.mean()
            slope = np.polyfit(np.log(steps), np.log(means), 1, w=np.sqrt(counts[steps]))[0]
            seen = min(steps[-1] / self.inputs.reach.horizon, 1.0)
            growth = float(np.clip(seen * slope + (1 - seen) * max(slope, USUAL_GROWTH), 0.02, 1.5))
        errors /= ahead**growth
        # The errors of one stretch of time lean to one side by chance, so the sides are shrunk.
        tails = np.maximum(np.quantile(errors, [0.05, 0.95]) * (-1, 1), 0) + 1e-12
        sides = tails / tails.sum() + 0.5
        scores = np.maximum(-errors / sides[0], errors / sides[1])
        # Few stretches of few series leave the size of the errors uncertain, as in Student's t.
        queries, horizon = self.inputs.queries, self.inputs.reach.horizon
        stretches = len(np.unique(queries.series)) * (1 + np.ptp(queries.steps)) / horizon
        scores *= np.sqrt(1 + 2 / max(stretches, 1))
        count = min(len(scores), MOST_SCORES)
        scores = np.quantile(scores, np.arange(1, count + 1) / count, method="higher")
        return StepWidth(scores[None], round(growth, 3), sides.round(3), self.least)

    def metrics(self, targets: NumericTargets) -> Metrics:
        """Return the scores of the mix, with the seasonal naive forecast as their baseline."""

        def scores(values: Floats) -> Metrics:
            # Neighbouring origins forecast the same values, so a step of time is one cluster.
            found = score(targets, self._actual[:, None], values[:, None], groups=queries.steps)
            return found | {
                "mase": float(np.nanmean(self._scaled(values))) if self._has_units else None
            }

        queries, layout = self.inputs.queries, self.inputs.layout
        steps = self._by(queries.steps - self.origins, self.inputs.reach.horizon + 1)
        by_series = self._by(queries.series, len(self.inputs.panel.keys))
        worst = np.argsort(-np.nan_to_num(by_series[:, 2], nan=-1), kind="stable")[
            :MOST_LISTED_SERIES
        ]
        return scores(self.values) | {
            "baseline": {"model": "seasonal_naive"} | scores(self._naive),
            "origins": len(np.unique(self.origins)),
            "by_step": [
                {"step": n} | score_fields(row) for n, row in enumerate(steps) if row[0] >= 0
            ],
            "by_series": [
                {"series": layout.names_of(self.inputs.panel.keys[at])}
                | score_fields(by_series[at])
                for at in worst
                if by_series[at, 0] >= 0
            ],
        }

    def record(self) -> Backtest:
        queries, panel, last = self.inputs.queries, self.inputs.panel, self.origins.max()
        forecasts, is_last = (
            np.full((len(panel.keys), self.inputs.reach.horizon), np.nan),
            self.origins == last,
        )
        forecasts[queries.series[is_last], queries.steps[is_last] - last - 1] = self.values[is_last]
        return Backtest(
            panel.start + int(last), forecasts, self._by(queries.series, len(panel.keys))
        )

    def _shares(self, is_used: np.ndarray) -> Floats:
        """Stack the members. A few origins say little, so the shares are shrunk towards equal."""
        usual, spread = (
            np.array([0.5, 0.5, 1.0, 1.0][: len(self.forecasts)]),
            self.inputs.spread[is_used],
        )
        if not len(spread):
            return np.asarray(usual / usual.sum())
        # A large series counts for more than a small one, but less than by its size.
        units = np.sqrt(spread * spread.mean())
        held_out = HeldOut(
            Rows(np.empty((len(units), 0)), (self._actual[is_used] / units)[:, None]), False
        )
        outputs = (self.forecasts[:, is_used] / units)[:, :, None]
        return stacking_shares(held_out, outputs, PRIOR_SHARE * len(units) * usual)

    def _by(self, groups: Integers, count: int) -> Floats:
        """Return each group's MAE, that of the naive forecast, and its scaled error (count, 3)."""
        each = (
            *(np.abs(one - self._actual) for one in (self.values, self._naive)),
            self._scaled(self.values),
        )
        with np.errstate(invalid="ignore"):
            means = [
                np.bincount(groups, np.nan_to_num(e), count)
                / np.bincount(groups, np.isfinite(e), count)
                for e in each
            ]
        return np.column_stack(means)

    def _scaled(self, values: Floats) -> Floats:
        return np.asarray(np.abs(values - self._actual) / self._units[self.inputs.queries.series])

    @property
    def _has_units(self) -> bool:
        return bool(np.isfinite(self._units[self.inputs.queries.series]).any())

    @cached_property
    def _units(self) -> Floats:
        """Each series' mean seasonal change before the backtest (Hyndman and Koehler, 2006)."""
        past = self.inputs.panel.target[:, : self.origins.min() + 1]
        changes = np.abs(past[:, self._season :] - past[:, : -self._season])
        sums = np.nansum(changes, axis=1)
        return np.asarray(np.where(sums > 0, sums, np.nan) / np.isfinite(changes).sum(axis=1))

    @property
    def _season(self) -> int:
        return max(self.inputs.reach.smoothed, default=1)

    @cached_property
    def _naive(self) -> Floats:
        return self.inputs.seasonal_naive(self._season)

    @cached_property
    def _actual(self) -> Floats:
        return self.inputs.panel.target[self.inputs.queries.series, self.inputs.queries.steps]
