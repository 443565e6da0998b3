"""Finds the calendar cycles that a column of dates or times covers. Periods are in seconds."""

import math
from collections.abc import Sequence

import numpy as np

from netfit_engine.common.arrays import Floats

DAY = 86_400.0
WEEK, YEAR = 7 * DAY, 365.2425 * DAY
PERIODS = (DAY, WEEK, YEAR)
# These harmonics let a network give each weekday its own level, or a day two rush hours.
OVERTONES = {DAY: (2, 3), WEEK: (2, 3), YEAR: (2, 12)}
MOST_PERIODS = len(PERIODS) + sum(map(len, OVERTONES.values()))
ROWS_FOR_OVERTONES = 200


def periods_seen(seconds: Floats) -> tuple[float, ...]:
    """Return the periods that the dates nearly or fully span, and sample at more than one phase."""
    span = np.ptp(seconds)
    return tuple(
        period
        for period in PERIODS
        if span >= 0.9 * period and np.ptp(seconds % period) > 0.01 * period
    )


def with_overtones(periods: Sequence[float], seconds: Floats) -> tuple[float, ...]:
    """Return the periods and, if there are enough rows, their harmonics.

    A period shorter than twice the smallest gap between dates (the Nyquist limit) is left out, as a
    week is for monthly dates.
    """
    gap = np.diff(np.unique(seconds)).min(initial=math.inf)
    has_rows = len(seconds) >= ROWS_FOR_OVERTONES
    parts = [period / n for period in periods for n in (1, *(OVERTONES[period] * has_rows))]
    return tuple(period for period in parts if period >= 2 * gap)
