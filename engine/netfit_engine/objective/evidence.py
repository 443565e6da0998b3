"""MacKay's evidence framework: the strengths of weight decay that make the data most probable."""

from dataclasses import dataclass

import numpy as np

from netfit_engine.common.arrays import Floats
from netfit_engine.objective.architecture import UNPENALIZED, Groups
from netfit_engine.optimize import cholesky

WEAKEST, STRONGEST = 1e-20, 1e3
# MacKay's formulas hold only at a minimum. Before that, they mistake the errors of an undertrained
# network for noise and decay it to a constant. So a strength may change only by these factors.
FASTEST_RISE, FASTEST_FALL = 1.5, 4.0


@dataclass(frozen=True)
class Evidence:
    """Estimates the strength of weight decay for each group of weights.

    `observations` is the number of target values, or None if the loss fixes the noise level.
    """

    groups: Groups
    rows: int
    observations: int | None

    def determined(self, strengths: Floats, gauss_newton: Floats) -> Floats | None:
        """Return how far the data, not the penalty, determine each weight (P,), from 0 to 1."""
        penalized = self.groups != UNPENALIZED
        # A weak prior on the biases keeps the matrix invertible, even when a unit saturates.
        prior = 2 * np.where(penalized, strengths, strengths[penalized].min(initial=STRONGEST))
        lower = cholesky.factor(gauss_newton.astype(np.float64, copy=False), prior)
        if lower is None:
            return None
        return np.asarray(1 - prior * cholesky.inverse_diagonal(lower)).clip(0, 1)

    def next_strengths(
        self, strengths: Floats, weights: Floats, misfit: float, determined: Floats
    ) -> Floats:
        best = self.best_strengths(weights, misfit, determined)
        return best.clip(strengths / FASTEST_FALL, strengths * FASTEST_RISE)

    def best_strengths(self, weights: Floats, misfit: float, determined: Floats) -> Floats:
        noise = 1.0
        if self.observations is not None:
            noise = 2 * self.rows * misfit / max(self.observations - float(determined.sum()), 0.5)
        group = self.groups - UNPENALIZED
        squares = np.maximum(np.bincount(group, weights**2), 1e-100)
        best = (np.bincount(group, determined) / squares * noise / (2 * self.rows))[group]
        return np.where(self.groups == UNPENALIZED, 0.0, best.clip(WEAKEST, STRONGEST))
