"""Log expected improvement, which still has a gradient where the improvement itself underflows.

See Ament et al., "Unexpected improvements to expected improvement for Bayesian optimization".
"""

import math

import numpy as np

from netfit_engine.analysis.design.goal import Goal, nondominated
from netfit_engine.common.arrays import Floats

_DRAWS, _MOST_OF_FRONT = 64, 48
_SMOOTHING = 1e-4


class Improvement:
    """The improvement over the best of `costs` (M, J): their minimum, or their Pareto front."""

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
        """Return the log expected improvement (N,) of normally distributed outputs (N, K)."""
        goal = self._goal
        if len(goal) > 1 or goal.is_match.any():
            return self._sampled(means, deviations)
        deviation = deviations[:, goal.targets[0]]
        z = (self._front[0, 0] - goal.costs(means)[:, 0]) / deviation
        return np.asarray(np.log(deviation) + log_unit_improvement(z))

    def _sampled(self, means: Floats, deviations: Floats) -> Floats:
        """Estimate the log expected improvement by Monte Carlo sampling.

        A draw's improvement is the amount by which all its costs would have to rise before a point
        of the front is as good.
        """
        width = self._draws.shape[1]
        costs = self._goal.costs(means[:, None, :width] + deviations[:, None, :width] * self._draws)
        by_cost, gains = np.ascontiguousarray(costs.transpose(2, 0, 1)), np.inf
        for point in self._front:
            gains = np.minimum(gains, (point[:, None, None] - by_cost).max(axis=0))
        z = np.asarray(gains) / _SMOOTHING
        # This softplus has a heavy tail, so that draws which improve nothing still give a gradient.
        ramp = np.logaddexp(0, z) + 0.1 / (1 + z * z)
        return np.asarray(np.log(_SMOOTHING * ramp.mean(axis=1)))


def log_unit_improvement(z: Floats) -> Floats:
    """Return log(φ(z) + z·Φ(z)), the log expected improvement for a unit variance."""
    from scipy.special import erfcx, ndtr

    log_density = -0.5 * z * z - 0.5 * math.log(2 * math.pi)
    near, far = np.maximum(z, -1), np.maximum(-z, 1)
    plain = np.log(np.exp(-0.5 * near * near) / math.sqrt(2 * math.pi) + near * ndtr(near))
    # For very negative z the two terms cancel, and their sum tends to φ(z)/z².
    left = 1 - far * math.sqrt(math.pi / 2) * erfcx(far / math.sqrt(2))
    return np.where(z > -1, plain, log_density + np.log(np.where(far < 1e4, left, far**-2.0)))
