"""The loss of a network's outputs on rows that it has not learned from."""

import math
from dataclasses import dataclass, replace

import numpy as np

from netfit_engine.common.arrays import Floats, Mask
from netfit_engine.preprocess.rows import Rows

# This floor keeps one confidently wrong row from deciding a choice.
LEAST_PROBABILITY = 1e-6
# A row whose squared error is this many times the mean counts half in a comparison.
FAR_LOSS = 10


@dataclass(frozen=True)
class HeldOut:
    """Held-out `rows`, with their scaled or one-hot targets."""

    rows: Rows
    is_classifier: bool

    def cost(self, outputs: Floats) -> float:
        """Return the weighted mean of ½‖e‖², or the log loss."""
        return float(np.average(self._losses(self.residuals(outputs)), weights=self.rows.weights))

    def losses(self, outputs: Floats) -> Floats:
        """Return each row's loss, times its weight."""
        losses = self._losses(self.residuals(outputs))
        return losses if self.rows.weights is None else losses * self.rows.weights

    def only(self, is_kept: Mask) -> "HeldOut":
        return replace(self, rows=self.rows.only(is_kept))

    def residuals(self, outputs: Floats) -> Floats:
        """Return errors (…, N, K), or the true class's probability (…, N, 1). Both mix linearly."""
        if not self.is_classifier:
            return outputs - self.rows.y
        return np.asarray((outputs * self.rows.y).sum(axis=-1, keepdims=True))

    def robust_for(self, outputs: Floats) -> "HeldOut":
        """Return these rows with less weight on those that most candidates miss by far.

        `outputs` has the shape (candidates, N, K). Otherwise one extreme row would decide alone.
        """
        losses = np.median(self._losses(self.residuals(outputs)), axis=0)
        if self.is_classifier or not 0 < losses.mean() < math.inf:
            return self
        weights = 1 / (1 + losses / (FAR_LOSS * losses.mean()))
        weights *= 1 if self.rows.weights is None else self.rows.weights
        return replace(self, rows=replace(self.rows, weights=weights / weights.mean()))

    def _losses(self, residuals: Floats) -> Floats:
        if self.is_classifier:
            return np.asarray(-np.log(residuals[..., 0].clip(min=LEAST_PROBABILITY)))
        return np.asarray(0.5 * np.square(residuals).sum(axis=-1))
