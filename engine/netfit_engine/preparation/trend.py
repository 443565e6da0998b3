"""Finds a clear trend of the targets in time, so that a model can continue it."""

import numpy as np

from netfit_engine.common.arrays import Floats, Integers
from netfit_engine.model.trend import Trend
from netfit_engine.planning.examples import Examples
from netfit_engine.preparation.additive import levels_of, sample_of
from netfit_engine.preprocess.calendar import DAY, WEEK, YEAR
from netfit_engine.preprocess.effects import backfit
from netfit_engine.table.columns import as_numbers, is_datetime

# The span is cut into this many stretches. A random walk's steps between them pass a one-sided
# t-test at this value once in 70 times.
STRETCHES, LEAST_T = 8, 2.9
# The slope is that of this latest share of the span. The curve is flattening if the latter half of
# that has significantly less than the second share of it.
RECENT, FLATTER = 0.5, 0.8
# An input that follows the time this closely is another clock, and explains nothing away.
MOST_CORRELATION = 0.8


@np.errstate(all="ignore")
def learn_trend(examples: Examples, name: str, *, only_clear: bool) -> Trend | None:
    """Return the trend of the numeric targets along this column, with the other inputs held fixed.

    It is added to a target, or multiplies a positive one if that fits better. With `only_clear`,
    None is returned unless some target moves steadily one way.
    """
    since = float(np.nanmax(as_numbers(examples.table[name]), initial=-np.inf))
    part = sample_of(examples)
    part = part.part(np.flatnonzero(~np.isnan(as_numbers(part.table[name]))))
    times = as_numbers(part.table[name])
    if len(np.unique(times)) < 3 * STRETCHES:
        return None
    places, others = (times - times.min()) / np.ptp(times), _other_levels(part, name, times)
    slopes, rates = np.zeros((2, len(part.spec.targets)))
    for at, target in enumerate(part.spec.targets):
        y = as_numbers(part.table[target])
        fits = [_Fit(y, places, others, is_log=False)]
        fits += [_Fit(y, places, others, is_log=True)] if y.min() > 0 else []
        best = min(fits, key=lambda fit: fit.cost)
        if best.is_clear or not only_clear:
            (rates if best.is_log else slopes)[at] = np.nan_to_num(best.slope / np.ptp(times))
    return Trend(name, since, slopes, rates) if slopes.any() or rates.any() else None


def _other_levels(part: Examples, name: str, times: Floats) -> list[Integers]:
    """Return the levels of the other inputs, and the phases of cycles that the dates repeat."""
    levels = [levels_of(part.table[one]) for one in part.spec.features or () if one != name]
    levels = [one for one in levels if not abs(np.corrcoef(one, times)[0, 1]) > MOST_CORRELATION]
    for period, phases in ((DAY, 24), (WEEK, 7), (YEAR, 12)) * is_datetime(part.table[name]):
        if np.ptp(times) > 1.9 * period:
            # The offset keeps the first days of the months off the edges of their phases.
            levels.append(((times / period * phases + 0.5) % phases).astype(np.intp))
    return levels


class _Fit:
    """An additive model of y or its logarithm. `cost` is minus its log likelihood for each row."""

    def __init__(self, y: Floats, places: Floats, others: list[Integers], *, is_log: bool) -> None:
        values, self.is_log = np.log(y) if is_log else y, is_log
        stretches = np.minimum(places * STRETCHES, STRETCHES - 1).astype(np.intp)
        centred = (values - values.mean())[:, None]
        effects, residuals = backfit([stretches, *others], centred, np.ones(len(y)))
        own = (residuals + effects[0][stretches])[:, 0]
        self.cost = float(np.log(residuals.std()) + is_log * values.mean())
        self.slope = _slope(places, own, RECENT)[0]
        latest, error = _slope(places, own, RECENT / 2)
        # A curve that is flattening goes on at its latest slope, and only if that is asked for.
        sign = np.sign(self.slope)
        is_flattening = sign * latest < min(
            abs(self.slope) - 2.5 * error, FLATTER * abs(self.slope)
        )
        self.slope = latest if is_flattening else self.slope
        steps = np.diff(np.bincount(stretches, own) / np.bincount(stretches))
        t = steps.mean() / steps.std(ddof=1) * np.sqrt(len(steps))
        self.is_clear = bool(t * sign > LEAST_T and not is_flattening)


def _slope(places: Floats, values: Floats, share: float) -> tuple[float, float]:
    """Return the least-squares slope over this latest share of the span, and its standard error."""
    is_used = places >= 1 - share
    x, y = (one[is_used] - one[is_used].mean() for one in (places, values))
    slope = x @ y / (x @ x)
    return float(slope), float(np.std(y - slope * x) / np.sqrt(x @ x))
