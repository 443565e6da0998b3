"""Finding the few values that lie so far from all others that they are markers or slips."""

import math

import numpy as np

from netfit_engine.common.arrays import Floats, Integers, Mask

FEWEST_VALUES = 30
# Outliers are few: this share of the values, or up to three of them, and of few distinct sizes.
MOST_SHARE, MOST_DISTINCT = 0.03, 5
# Where the quartiles are equal, the gap must be so many times wider.
HEAPED = 20
# A target is left out if it lies this many times the others' range away from them.
TARGET_GAP = 8.0
# Values span decades if their 99th percentile is so many times their 1st.
VAST_SPAN = 10_000


def inlier_range(values: Floats, gap: float) -> tuple[float, float]:
    """The bounds beyond which a value is `gap` times the others' range away from them all.

    A long tail has wide gaps by nature, and must show a far wider one. Without enough values or
    spread to tell, a bound is infinite.
    """
    if len(values) < FEWEST_VALUES:
        return -math.inf, math.inf
    ordered = np.sort(values)
    return -_upper_bound(-ordered[::-1], gap), _upper_bound(ordered, gap)


def far_targets(values: Floats, train: Integers) -> Mask:
    """The few values that lie far from those in `train`."""
    low, high = inlier_range(values[train], TARGET_GAP)
    return _if_few((values < low) | (values > high))


def targets_without_logarithm(values: Floats, train: Integers) -> Mask:
    """The values of 0 or less, if they are few among others that span decades in `train`."""
    if not (is_low := _if_few(values <= 0)).any():
        return is_low
    positive = values[train][values[train] > 0]
    if len(positive) < FEWEST_VALUES or len(np.unique(values[is_low])) > MOST_DISTINCT:
        return np.zeros_like(is_low)
    first, last = np.quantile(positive, [0.01, 0.99])
    return is_low & bool(last / VAST_SPAN > first)


def _if_few(is_outlying: Mask) -> Mask:
    """More are no slips, but later rows of a growing table, or a part unlike the others."""
    most = max(3, MOST_SHARE * len(is_outlying))
    return is_outlying & bool(np.count_nonzero(is_outlying) <= most)


@np.errstate(over="ignore")
def _upper_bound(ordered: Floats, gap: float) -> float:
    most = max(3, int(MOST_SHARE * len(ordered)))
    first, median, third = ordered[len(ordered) * np.arange(1, 4) // 4]
    spread = third - first
    if not spread > 0:
        if not ordered[-most - 1] > ordered[most]:
            return math.inf
        # Most values are equal, as in a flag. The few others say less of what is usual.
        spread, gap = np.median(np.abs(ordered[ordered != median] - median)), HEAPED * gap
    # Each of the largest values in turn is taken as the last inlier.
    lasts = ordered[-most - 1 :]
    tail = np.maximum(1, (lasts - median) / (2 * spread))
    bounds = lasts + gap * tail**2 * (lasts - ordered[most])
    for last in np.flatnonzero(lasts[1:] > bounds[:-1]):
        if len(np.unique(lasts[last + 1 :])) <= MOST_DISTINCT:
            return float(bounds[last])
    return float(bounds[-1])
