"""Finds the few values so extreme that they are probably missing-value codes or entry errors."""

import math
import re

import numpy as np

from netfit_engine.common.arrays import Floats, Integers, Mask

FEWEST_VALUES = 30
# Outliers are at most this share of the values (or three), with at most this many distinct values.
MOST_SHARE, MOST_DISTINCT = 0.03, 5
# If the interquartile range is 0, the gap must be this many times wider.
ZERO_IQR_FACTOR = 20
# A target is an outlier if its distance from the others is this many times their range.
TARGET_GAP = 8.0
# Values span orders of magnitude if their 99th percentile is this many times their 1st.
VAST_SPAN = 10_000
# Nines, the largest integers of 16 and 32 bits, and the overloads of instruments and of floats.
_MARKER = re.compile(
    r"9{2,}(\.9+)?|3276[78]|65535|214748364[78]|4294967295|[\d.]+e\+([2-9]\d|\d{3})"
)


def inlier_range(values: Floats, gap: float) -> tuple[float, float]:
    """Return the bounds beyond which a value is `gap` times the others' range away from them.

    A long tail has wide gaps naturally, so it must show a far wider one. A bound is infinite if
    there are too few values, or too little spread, to estimate it.
    """
    if len(values) < FEWEST_VALUES:
        return -math.inf, math.inf
    ordered = np.sort(values)
    return -_upper_bound(-ordered[::-1], gap), _upper_bound(ordered, gap)


def far_targets(values: Floats, train: Integers) -> Mask:
    """Return a mask of the values that lie far from those of the `train` rows, if they are few."""
    low, high = inlier_range(values[train], TARGET_GAP)
    return _if_few((values < low) | (values > high))


def marker_targets(values: Floats, train: Integers) -> Mask:
    """Return a mask of the few values that stand for "missing", and not for a large amount.

    Those lie far from the others, and are all nines, the limit of an integer or an impossible sign.
    """
    if not (is_odd := far_targets(values, train)).any():
        return is_odd
    has_sign = values[~is_odd].min() < 0
    markers = [
        value
        for value in np.unique(values[is_odd]).tolist()
        if _MARKER.fullmatch(f"{abs(value):.15g}") or (value < 0 and not has_sign)
    ]
    return np.isin(values, markers)


def targets_without_logarithm(values: Floats, train: Integers) -> Mask:
    """Return a mask of the values of 0 or less, if they are the exception.

    They must be few, and the positive values of the `train` rows must span orders of magnitude.
    """
    if not (is_low := _if_few(values <= 0)).any():
        return is_low
    positive = values[train][values[train] > 0]
    if len(positive) < FEWEST_VALUES or len(np.unique(values[is_low])) > MOST_DISTINCT:
        return np.zeros_like(is_low)
    first, last = np.quantile(positive, [0.01, 0.99])
    return is_low & bool(last / VAST_SPAN > first)


def _if_few(is_outlying: Mask) -> Mask:
    """Return the mask if it marks few rows, and otherwise an empty mask.

    Many extreme values are not errors, but the later rows of a growing series or a distinct group.
    """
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
        # Most values are equal, as in a flag, and the few others estimate the spread poorly.
        spread, gap = np.median(np.abs(ordered[ordered != median] - median)), ZERO_IQR_FACTOR * gap
    # Each of the largest values in turn is taken as the last inlier.
    lasts = ordered[-most - 1 :]
    tail = np.maximum(1, (lasts - median) / (2 * spread))
    bounds = lasts + gap * tail**2 * (lasts - ordered[most])
    for last in np.flatnonzero(lasts[1:] > bounds[:-1]):
        if len(np.unique(lasts[last + 1 :])) <= MOST_DISTINCT:
            return float(bounds[last])
    return float(bounds[-1])
