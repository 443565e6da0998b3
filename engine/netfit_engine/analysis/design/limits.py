"""Constraints on targets, expressed as slacks in scaled units. A slack ≥ 0 meets its constraint."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from netfit_engine.analysis.design.problem import Constraint
from netfit_engine.analysis.design.surface import Surface
from netfit_engine.common.arrays import Floats, Mask
from netfit_engine.common.errors import PredictionError, SpecError


@dataclass(frozen=True)
class Limit:
    """One bound on one target. `sign` is 1 for a maximum and −1 for a minimum.

    The slack is capped at `most_slack`, which is negative if the limit lies beyond the range that
    the target's predictions can reach.
    """

    target: int
    sign: int
    value: float
    scaled: float
    is_safe: bool
    most_slack: float


class Limits:
    def __init__(self, surface: Surface, constraints: Mapping[str, Constraint]) -> None:
        self._surface = surface
        self.each = [
            limit for name, one in constraints.items() for limit in _limits(surface, name, one)
        ]
        self.is_safe = np.array([limit.is_safe for limit in self.each], dtype=bool)

    def slacks(self, points: Floats, outputs: Floats) -> Floats:
        """Return the slack (N, L) of each limit. A safe limit applies to the interval's edge."""
        edges = self._surface.bounds(points) if self.is_safe.any() else []
        edges = [self._surface.scaled(edge) for edge in edges]
        slacks = np.empty((len(points), len(self.each)))
        for at, limit in enumerate(self.each):
            held = (edges[limit.sign > 0] if limit.is_safe else outputs)[:, limit.target]
            slacks[:, at] = np.minimum(limit.sign * (limit.scaled - held), limit.most_slack)
        return slacks

    def hopes(self, points: Floats) -> Floats:
        """Return slacks (N, L) that are ≥ 0 where at least part of the interval meets a limit."""
        if self._surface.interval is None or not self.each:
            return np.empty((len(points), 0))
        edges = [self._surface.scaled(edge) for edge in self._surface.bounds(points)]
        return np.column_stack(
            [
                one.sign * (self._surface.scaled_value(one.target, one.value) - edge[:, one.target])
                for one in self.each
                for edge in [edges[one.sign < 0]]
            ]
        )

    def are_met(self, points: Floats) -> Mask:
        return np.asarray((self.slacks(points, self._surface.outputs(points)) >= 0).all(axis=1))

    def log_probability(self, means: Floats, deviations: Floats) -> Floats:
        """Return the log probability that normally distributed outputs (N, K) meet every limit.

        The targets are assumed to be independent.
        """
        from scipy.special import log_ndtr  # Slow to import, and prediction does not need it.

        total = np.zeros(len(means))
        for target in {limit.target for limit in self.each}:
            z = [
                limit.sign * (limit.scaled - means[:, target]) / deviations[:, target]
                for limit in self.each
                if limit.target == target
            ]
            tighter = log_ndtr(np.min(z, axis=0))
            total += tighter
            if len(z) == 2:
                beyond_other = np.exp(log_ndtr(-np.max(z, axis=0)) - tighter)
                total += np.log1p(-np.minimum(beyond_other, 1 - 1e-12))
        return total

    def violations(self, values: Floats, bounds: list[Floats]) -> dict[str, float]:
        """Return how far one design misses each target's limits, in the user's units.

        `values` and each of the `bounds` have the shape (K,).
        """
        missed: dict[str, float] = {}
        for limit in self.each:
            held = (bounds[limit.sign > 0] if limit.is_safe else values)[limit.target]
            name = self._surface.targets.names[limit.target]
            if (excess := float(limit.sign * (held - limit.value))) > missed.get(name, 0):
                missed[name] = excess
        return missed


def _limits(surface: Surface, name: str, constraint: Constraint) -> list[Limit]:
    field, low, high = f"constraints.{name}", constraint.min, constraint.max
    target = surface.position(name, field)
    if low is None and high is None:
        raise SpecError(field, "Give a minimum, a maximum or both.")
    if low is not None and high is not None and low >= high:
        raise SpecError(field, "The minimum must be below the maximum. Use `match` for one value.")
    if constraint.safe and surface.interval is None:
        message = "A safe constraint needs an interval, and this model has no held-out errors."
        raise PredictionError("interval_unavailable", message)
    transform, limits = surface.targets.transforms[target], []
    for sign, value in ((-1, low), (1, high)):
        best, worst = (transform.low, transform.high)[::sign]
        # Skip a limit that no bounded prediction can break, unless it is safe: the interval can
        # extend beyond the target's bounds.
        if value is None or (sign * (value - worst) >= 0 and not constraint.safe):
            continue
        most_slack = -1.0 if sign * (value - best) < 0 else math.inf
        scaled = surface.scaled_value(target, best if most_slack < 0 else value)
        scaled += sign * min(most_slack, 0)
        limits.append(Limit(target, sign, value, scaled, constraint.safe, most_slack))
    return limits
