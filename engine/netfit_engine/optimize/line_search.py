"""A line search for a step that meets the strong Wolfe conditions."""

import math
from dataclasses import dataclass

import numpy as np

from netfit_engine.common.arrays import Floats
from netfit_engine.optimize.method import State
from netfit_engine.optimize.problem import Problem

# A step must achieve this fraction of the gain that the initial slope predicts (Armijo's rule).
SUFFICIENT_GAIN = 1e-4
MOST_TRIALS = 30
# An interpolated trial stays this fraction of the bracket from either end, so the bracket shrinks.
MARGIN = 0.05
MOST_GROWTH = 10.0


@dataclass(frozen=True)
class Trial:
    """The point at `length` times the direction from the origin, and the cost's slope there."""

    length: float
    slope: float
    point: State


def search_line(
    problem: Problem, origin: State, direction: Floats, length: float = 1.0, flatness: float = 0.9
) -> Trial | None:
    """Return a lower point whose slope is at most `flatness` times the initial one in size.

    The first trial is at `length`. If kinks or rounding hide such a point, return the lowest one
    found, or None if none was lower than the origin.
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
    # If the cubic has no minimum, the cost has overflowed at `high`, so step back close to `low`.
    share = MARGIN if math.isnan(share) else min(max(share, MARGIN), 1 - MARGIN)
    return low.length + share * width


def _cubic_minimum(one: Trial, other: Trial) -> float:
    """Return the minimum of the cubic through both trials' costs and slopes, or NaN if none."""
    width = other.length - one.length
    try:
        bend = one.slope + other.slope - 3 * (other.point.cost - one.point.cost) / width
        root = math.copysign(math.sqrt(bend * bend - one.slope * other.slope), width)
        share = (other.slope + root - bend) / (other.slope - one.slope + 2 * root)
    except (ValueError, ZeroDivisionError):
        return math.nan
    return other.length - share * width
