"""The treatments that a spec can name for a column, and the rules that choose a default."""

from typing import Literal

import numpy as np

from netfit_engine.common.arrays import Floats
from netfit_engine.preprocess.outliers import inlier_range
from netfit_engine.preprocess.transforms import TRANSFORMS, Transform

Treatment = Literal[
    "none",
    "clip",
    "log",
    "asinh",
    "constant",
    "cycles",
    "trend",
    "one_hot",
    "effects",
    "trim",
    "drop_markers",
    "angle",
    "text",
    "optional_text",
]
# These are the treatments allowed for each type of input, and for a numeric target.
TREATMENTS: dict[str, tuple[Treatment, ...]] = {
    "numeric": ("none", "clip", "log", "asinh", "constant", "trend"),
    "datetime": ("none", "clip", "cycles", "trend"),
    "time": ("none", "cycles"),
    "categorical": ("none", "one_hot", "effects", "text", "optional_text"),
    "target": ("none", "log", "trim", "drop_markers", "angle"),
}
MOST_ONE_HOT = 100
# An input is an outlier if its distance from the others is this many times their range.
INPUT_GAP = 5.0
# A tail is long if it measures this many interquartile ranges. A normal distribution's is 1.7.
LONG_TAIL = 2.8
# A transform is worth its distortion if it shortens that tail to this share.
SHORTENED = 0.55
FEWEST_DISTINCT = 8
# Values lie outside a cluster if they are this many interquartile ranges beyond its quartiles.
CLUSTER_GAP = 10
# A column that varies by less than this share of its size may hold nothing but rounding.
ROUNDING = 1e-7


def default_treatment(values: Floats) -> Treatment:
    """Return the treatment that suits a numeric input, given its non-missing values."""
    kept = inliers(values)
    if not len(kept):
        return "none"
    if 0 < np.ptp(kept / 2) < ROUNDING * abs(kept[0] / 2) and (kept != np.round(kept)).any():
        return "constant"
    spread = _outside_spike(kept)
    if len(np.unique(kept)) < FEWEST_DISTINCT or (tail := _tail(spread)) < LONG_TAIL:
        return _straight(values, kept)
    candidates: tuple[Treatment, ...] = ("log", "asinh") if kept.min() > 0 else ("asinh",)
    for name in candidates:
        if _tail(TRANSFORMS[name].fit(kept).apply(spread)) < SHORTENED * tail:
            return name
    return _straight(values, kept)


def _outside_spike(values: Floats) -> Floats:
    """Return the values outside a spike, which says nothing of how the others are spread.

    A spike is many equal values, such as zeros, or a tight cluster in the midst of the others.
    """
    distinct, counts = np.unique(values, return_counts=True)
    if counts.max() > len(values) / 3:
        return np.asarray(values[values != distinct[counts.argmax()]])
    lower, upper = np.quantile(values / 2, [0.25, 0.75])
    gap = CLUSTER_GAP * (upper - lower)
    is_below, is_above = values / 2 < lower - gap, values / 2 > upper + gap
    is_cluster = min(is_below.sum(), is_above.sum()) >= max(FEWEST_DISTINCT, len(values) / 100)
    return values[is_below | is_above] if is_cluster else values


def straight_treatment(values: Floats) -> Treatment:
    """Return the treatment that keeps a numeric input linear: `clip` if it has outliers."""
    return _straight(values, inliers(values))


def _straight(values: Floats, kept: Floats) -> Treatment:
    return "none" if len(kept) == len(values) else "clip"


def fit_transform(treatment: Treatment, values: Floats) -> Transform:
    """Return the transform that implements `treatment`, fitted to the non-missing `values`."""
    if treatment in ("constant", "cycles"):
        middle = float(np.quantile(values, 0.5, method="nearest"))
        return Transform(middle, middle)
    if treatment == "none":
        return Transform()
    kept = inliers(values)
    transform = TRANSFORMS.get(treatment, Transform).fit(kept)
    if treatment in ("clip", "trend") or len(kept) < len(values):
        return transform.within(float(kept.min()), float(kept.max()))
    return transform


def inliers(values: Floats) -> Floats:
    low, high = inlier_range(values, INPUT_GAP)
    return values[(values >= low) & (values <= high)]


@np.errstate(all="ignore")
def _tail(values: Floats) -> float:
    """Return the length of the longer tail, from the median, over the interquartile range."""
    first, lower, median, upper, last = np.quantile(values, [0.01, 0.25, 0.5, 0.75, 0.99])
    return float(max(last - median, median - first) / (upper - lower)) if upper > lower else 0.0
