"""Chooses the mix of some predictions that has the least held-out error."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from netfit_engine.common.arrays import Floats
from netfit_engine.preprocess.rows import Rows

PICKS = 16
# Keeps one confidently wrong row from deciding a choice.
LEAST_PROBABILITY = 1e-6
# A row whose squared error is this many times the mean counts half in choosing a mix.
FAR_LOSS = 10


@dataclass(frozen=True)
class HeldOut:
    """Rows that judge networks by their outputs."""

    rows: Rows
    is_classifier: bool

    def cost(self, outputs: Floats) -> float:
        """The mean of ½‖e‖², or the log loss."""
        return float(self._costs(self._residuals(outputs)))

    def losses(self, outputs: Floats) -> Floats:
        """Each row's, times its weight."""
        losses = self._losses(self._residuals(outputs))
        return losses if self.rows.weights is None else losses * self.rows.weights

    def picks(self, candidates: Sequence[Floats], most_tied: int = 0) -> Counter[int]:
        """Each pick is the candidate that helps most (Caruana's ensemble selection).

        Before those, up to `most_tied` that are within a standard error of the best get one each.
        """
        residuals = np.array([self._residuals(outputs) for outputs in candidates])
        judges = self._tempered(residuals)
        tied = judges._tied(residuals)[:most_tied]
        total, picks = residuals[tied].sum(axis=0), Counter[int](tied)
        for taken in range(len(tied) + 1, PICKS + 1):
            costs = judges._costs((total + residuals) / taken)
            chosen = int(np.nan_to_num(costs, nan=np.inf).argmin())
            total += residuals[chosen]
            picks[chosen] += 1
        return picks

    def _residuals(self, outputs: Floats) -> Floats:
        """Errors (N, K), or the probability (N, 1) of the true class: a mix has their mean."""
        if not self.is_classifier:
            return outputs - self.rows.y
        return np.asarray((outputs * self.rows.y).sum(axis=1, keepdims=True))

    def _tempered(self, residuals: Floats) -> "HeldOut":
        """With less weight on rows that all candidates miss by far, lest one row choose alone."""
        losses = np.median(self._losses(residuals), axis=0)
        if self.is_classifier or not 0 < losses.mean() < math.inf:
            return self
        weights = 1 / (1 + losses / (FAR_LOSS * losses.mean()))
        weights *= 1 if self.rows.weights is None else self.rows.weights
        return replace(self, rows=replace(self.rows, weights=weights))

    def _tied(self, residuals: Floats) -> list[int]:
        """The best first."""
        losses, costs = self._losses(residuals), np.nan_to_num(self._costs(residuals), nan=np.inf)
        weights = 1 if self.rows.weights is None else self.rows.weights / self.rows.weights.mean()
        behind = weights * (losses - losses[costs.argmin()])
        errors = behind.std(axis=1) / math.sqrt(len(self.rows))
        return [at for at in np.argsort(costs).tolist() if costs[at] - costs.min() <= errors[at]]

    def _costs(self, residuals: Floats) -> Floats:
        return np.asarray(np.average(self._losses(residuals), axis=-1, weights=self.rows.weights))

    def _losses(self, residuals: Floats) -> Floats:
        if self.is_classifier:
            return np.asarray(-np.log(residuals[..., 0].clip(min=LEAST_PROBABILITY)))
        return np.asarray(0.5 * np.square(residuals).sum(axis=-1))
