"""Where runs succeed, as learned from those that failed.

The model is a Gaussian process classifier, fitted by expectation propagation (Rasmussen and
Williams, 2006, section 3.6). Its kernel is the one that best predicts each run from the others.
"""

import math
from dataclasses import dataclass
from itertools import product

import numpy as np

from netfit_engine.analysis.design.runs import Runs
from netfit_engine.analysis.design.surface import Surface
from netfit_engine.common.arrays import Floats

MOST_RUNS = 250
# Lengths are in units of the runs' spread. A variance of 0 says that failures strike at random, and
# a large one that the same run always fails.
LENGTHS, VARIANCES = (0.4, 1.0, 2.5), (10.0, 300.0)
SWEEPS, DAMPING = 25, 0.6


class Success:
    """Gives the probability that a run at a point succeeds: 1 if none has failed so far."""

    def __init__(self, surface: Surface, runs: Runs) -> None:
        self._surface, self._fit = surface, None
        if not runs.has_failed.any():
            return
        # Of a long table, the latest runs of each kind stand for the others.
        kinds = np.flatnonzero(runs.has_failed), np.flatnonzero(~runs.has_failed)
        share = min(MOST_RUNS / len(runs.points), 1)
        rows = np.concatenate([one[len(one) - math.ceil(share * len(one)) :] for one in kinds])
        x, signs = self._inputs(runs.points[rows]), np.where(runs.has_failed[rows], -1.0, 1.0)
        self._center, self._spread = x.mean(axis=0), math.sqrt(x.var(axis=0).sum()) or 1.0
        z = (x - self._center) / self._spread
        even = _Fit.of(z, signs, 1.0, 0.0)
        fits = (_Fit.of(z, signs, *one) for one in product(LENGTHS, VARIANCES))
        best = min(fits, key=lambda one: one.loss)
        self._fit = best if best.loss < even.loss else even

    def scores(self, points: Floats) -> Floats:
        """Return the standard normal quantiles (N,) of the probabilities."""
        if self._fit is None:
            return np.full(len(points), math.inf)
        return self._fit.scores((self._inputs(points) - self._center) / self._spread)

    def probabilities(self, points: Floats) -> Floats:
        from scipy.special import ndtr  # Slow to import, and prediction does not need it.

        return np.asarray(ndtr(self.scores(points)))

    def floor(self, probability: float, candidates: Floats) -> float:
        """Return the score of this share of the best probability among the candidates."""
        from scipy.special import ndtri

        return float(ndtri(probability * self.probabilities(candidates).max()))

    def slacks(self, points: Floats, floor: float) -> Floats:
        """(N, 1), 0 or more where the score reaches the `floor`; or (N, 0) if no run has failed."""
        return (self.scores(points) - floor)[:, None][:, : self._fit is not None]

    def _inputs(self, points: Floats) -> Floats:
        encoding = self._surface.model.encoding
        return np.asarray(np.nan_to_num(encoding.inputs(points)).clip(-1e3, 1e3))


@dataclass(frozen=True)
class _Fit:
    """`loss` is the log loss of the runs `z`, each predicted without itself."""

    z: Floats
    length: float
    variance: float
    weights: Floats
    whitening: Floats
    loss: float

    @classmethod
    def of(cls, z: Floats, signs: Floats, length: float, variance: float) -> "_Fit":
        from scipy.linalg import cholesky, solve_triangular
        from scipy.special import log_ndtr

        prior = _kernel(z, z, length, variance)
        precisions, shifts = np.zeros((2, len(z)))
        for sweep in range(SWEEPS + 1):
            roots = np.sqrt(precisions)
            lower = cholesky(np.eye(len(z)) + roots[:, None] * prior * roots, lower=True)
            whitening = solve_triangular(lower, np.diag(roots), lower=True)
            explained = whitening @ prior
            weights = shifts - whitening.T @ (explained @ shifts)
            variances = prior.diagonal() - (explained * explained).sum(axis=0)
            # Each run's distribution without its own outcome.
            spreads = 1 / (1 / variances - precisions)
            means = spreads * (prior @ weights / variances - shifts)
            scores = signs * means / np.sqrt(1 + spreads)
            if sweep < SWEEPS:
                ratios = np.exp(-0.5 * scores * scores - log_ndtr(scores)) / math.sqrt(math.tau)
                pulls = signs * ratios / np.sqrt(1 + spreads)
                curvatures = ratios * (scores + ratios) / (1 + spreads)
                left = 1 - spreads * curvatures
                precisions += DAMPING * (curvatures / left - precisions)
                shifts += DAMPING * ((pulls + means * curvatures) / left - shifts)
        return cls(z, length, variance, weights, whitening, float(-log_ndtr(scores).sum()))

    def scores(self, z: Floats) -> Floats:
        between = _kernel(z, self.z, self.length, self.variance)
        prior = 1 + self.variance * (2 + (z * z).sum(axis=1))
        variances = prior - np.square(between @ self.whitening.T).sum(axis=1)
        return np.asarray(between @ self.weights / np.sqrt(1 + np.maximum(variances, 0)))


def _kernel(first: Floats, second: Floats, length: float, variance: float) -> Floats:
    """A constant, a plane and a Gaussian bump."""
    products = first @ second.T
    squares = (first * first).sum(axis=1)[:, None] + (second * second).sum(axis=1) - 2 * products
    return np.asarray(1 + variance * (1 + products + np.exp(-0.5 * squares / length**2)))
