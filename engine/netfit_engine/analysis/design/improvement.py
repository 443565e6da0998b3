"""The logarithm of the expected improvement, which keeps a slope where the improvement underflows.

See Ament et al., "Unexpected improvements to expected improvement for Bayesian optimization".
"""

import math

import numpy as np

from netfit_engine.analysis.design.goal import Goal, nondominated
from netfit_engine.common.arrays import Floats

_DRAWS, _MOST_OF_FRONT = 64, 48
_SMOOTHING = 1e-4


class Improvement:
    """Over the best of `costs` (M, J): their least or, of several costs, their Pareto front."""

    def __init__(self, goal: Goal, costs: Floats, random: np.random.Generator) -> None:
        from scipy.special import ndtri  # Slow to import, and prediction does not need it.

        self._goal, front = goal, costs[nondominated(costs)]
        kept = np.linspace(0, len(front) - 1, min(len(front), _MOST_OF_FRONT)).round()
        self._front = front[kept.astype(np.intp)]
        quantiles = ndtri((np.arange(_DRAWS) + 0.5) / _DRAWS)
        self._draws = np.zeros((_DRAWS, max(goal.targets) + 1))
        for target in goal.targets:
            self._draws[:, target] = random.permutation(quantiles)

    def log_expected(self, means: Floats, deviations: Floats) -> Floats:
        """(N,), for normal outputs (N, K)."""
        goal = self._goal
        if len(goal) > 1 or goal.is_match.any():
            return self._sampled(means, deviations)
        deviation = deviations[:, goal.targets[0]]
        z = (self._front[0, 0] - goal.costs(means)[:, 0]) / deviation
        return np.asarray(np.log(deviation) + log_unit_improvement(z))

    def _sampled(self, means: Floats, deviations: Floats) -> Floats:
        """A draw improves by as much as it would have to worsen for the front to match it."""
        width = self._draws.shape[1]
        costs = self._goal.costs(means[:, None, :width] + deviations[:, None, :width] * self._draws)
        by_cost, gains = np.ascontiguousarray(costs.transpose(2, 0, 1)), np.inf
        for point in self._front:
            gains = np.minimum(gains, (point[:, None, None] - by_cost).max(axis=0))
        z = np.asarray(gains) / _SMOOTHING
        # A ramp with a heavy tail, so that draws which improve nothing still show the way.
        ramp = np.logaddexp(0, z) + 0.1 / (1 + z * z)
        return np.asarray(np.log(_SMOOTHING * ramp.mean(axis=1)))


def log_unit_improvement(z: Floats) -> Floats:
    """log(φ(z) + z·Φ(z))."""
    from scipy.special import erfcx, ndtr

    log_density = -0.5 * z * z - 0.5 * math.log(2 * math.pi)
    near, far = np.maximum(z, -1), np.maximum(-z, 1)
    plain = np.log(np.exp(-0.5 * near * near) / math.sqrt(2 * math.pi) + near * ndtr(near))
    # Far below, the two terms cancel, and what is left of the density tends to 1/z².
    left = 1 - far * math.sqrt(math.pi / 2) * erfcx(far / math.sqrt(2))
    return np.where(z > -1, plain, log_density + np.log(np.where(far < 1e4, left, far**-2.0)))
