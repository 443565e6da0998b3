"""A step along a direction that meets the strong Wolfe conditions."""

import math
from dataclasses import dataclass

import numpy as np

from netfit_engine.common.arrays import Floats
from netfit_engine.optimize.method import State
from netfit_engine.optimize.problem import Problem

# The share of the gain promised by the first slope that a step must deliver.
SUFFICIENT_GAIN = 1e-4
MOST_TRIALS = 30
# An interpolated trial keeps this share of the bracket from either end, so the bracket shrinks.
MARGIN = 0.05
MOST_GROWTH = 10.0


@dataclass(frozen=True)
class Trial:
    """The point `length` directions along the line, and the cost's slope there."""

    length: float
    slope: float
    point: State


def search_line(
    problem: Problem, origin: State, direction: Floats, length: float = 1.0, flatness: float = 0.9
) -> Trial | None:
    """A lower point where at most the share `flatness` of the slope is left, `length` tried first.

    Where kinks or rounding hide such a point, the lowest one found. None if none was lower.
    """
    start = Trial(0.0, float(origin.gradient @ direction), origin)
    if not -math.inf < start.slope < 0:
        return None
    # The cost falls from `low`, the best trial, towards `high`, so a minimum lies between them.
    low, high = start, None
    for _ in range(MOST_TRIALS):
        weights = origin.weights + length * direction
        point = State(weights, *problem.cost_and_gradient(weights))
        trial = Trial(length, float(point.gradient @ direction), point)
        required = origin.cost + SUFFICIENT_GAIN * length * start.slope
        if not (point.cost <= required and point.cost < low.point.cost):
            high = trial
        elif abs(trial.slope) <= -flatness * start.slope:
            return trial
        else:
            if trial.slope * (trial.length - low.length) >= 0:
                high = low
            low, before = trial, low
        length = _beyond(before, low) if high is None else _between(low, high)
        if low.point.cost + low.slope * (length - low.length) == low.point.cost:
            break
    return None if low is start else low


def search_downhill(problem: Problem, origin: State, flatness: float = 0.9) -> Trial | None:
    """Search along the negative gradient when nothing is known of the problem's scale."""
    length = 1 / max(float(np.linalg.norm(origin.gradient)), 1.0)
    return search_line(problem, origin, -origin.gradient, length, flatness)


def _beyond(before: Trial, last: Trial) -> float:
    guess = _cubic_minimum(before, last)
    if not guess > last.length:
        return MOST_GROWTH * last.length
    return min(max(guess, (1 + MARGIN) * last.length), MOST_GROWTH * last.length)


def _between(low: Trial, high: Trial) -> float:
    width = high.length - low.length
    share = (_cubic_minimum(low, high) - low.length) / width if width else 0.0
    # With no cubic to go by, the cost has overflowed at `high`: retreat far.
    share = MARGIN if math.isnan(share) else min(max(share, MARGIN), 1 - MARGIN)
    return low.length + share * width


def _cubic_minimum(one: Trial, other: Trial) -> float:
    """The minimum of the cubic with both trials' costs and slopes, or NaN if it has none."""
    width = other.length - one.length
    try:
        bend = one.slope + other.slope - 3 * (other.point.cost - one.point.cost) / width
        root = math.copysign(math.sqrt(bend * bend - one.slope * other.slope), width)
        share = (other.slope + root - bend) / (other.slope - one.slope + 2 * root)
    except (ValueError, ZeroDivisionError):
        return math.nan
    return other.length - share * width
