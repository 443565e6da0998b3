"""Learns the affine map that brings a column to a scale on which networks train well."""

from typing import Literal

import numpy as np

from netfit_engine.common.arrays import Floats
from netfit_engine.common.options import Auto

Scaling = Literal["standard", "minmax", "none"]


def weighted_mean(values: Floats, weights: Floats | None) -> float:
    size = size_of(values)
    return float(np.average(values / size, weights=weights) * size)


def learn_scaling(
    values: Floats, weights: Floats | None, scaling: Scaling | Auto
) -> tuple[float, float]:
    """Return the center and scale with which to compute (value − center) / scale.

    `standard` and `auto` give a weighted mean of 0 and variance of 1. `minmax` maps onto [−1, 1].
    """
    if scaling == "none":
        return 0.0, 1.0
    low, high = float(values.min()), float(values.max())
    if low == high:
        return low, 1.0
    if scaling == "minmax":
        return low / 2 + high / 2, high / 2 - low / 2 or 1.0
    center, size = weighted_mean(values, weights), size_of(values)
    variance = np.average((values / size - center / size) ** 2, weights=weights)
    return center, float(np.sqrt(variance) * size) or 1.0


def size_of(values: Floats) -> float:
    """Return a power of two near the largest magnitude among the values.

    Dividing by it is exact, and keeps their squares finite.
    """
    return float(np.ldexp(1.0, np.frexp(np.abs(values).max())[1] - 1))
