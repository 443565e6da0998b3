"""Cross-validated ridge regression on a `TermMatrix`, by conjugate gradients.

All folds and outputs are solved at once, as the columns of one matrix, and each strength of the
penalty starts from the solution under the one before.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from netfit_engine.common.arrays import Floats, Integers
from netfit_engine.defaults import FOLDS
from netfit_engine.preparation.texts.terms import TermMatrix

STRENGTHS = np.geomspace(300, 0.1, 8).astype("f4")
# The steps under one strength end when the residual is this share of the first one.
TOLERANCE, MOST_STEPS = 0.15, 12
# The path ends once no output's held-out loss falls by this share.
LEAST_GAIN = 1e-3


@dataclass(frozen=True)
class Ridge:
    """`vectors` (terms + runs, K) are the mean of the folds' coefficients, and `biases` (K,) too.

    `held_out` (N, K) has each row's outputs from the fold that did not learn from it.
    """

    vectors: Floats
    biases: Floats
    held_out: Floats


def folds_of(units: Integers) -> Integers:
    """Return a fold for each row, which it shares with the other rows of its unit."""
    units = np.unique(units, return_inverse=True)[1]
    return np.asarray(np.random.default_rng(0).permutation(units.max() + 1)[units] % FOLDS)


def fit_ridge(
    matrix: TermMatrix, texts: Integers, y: Floats, weights: Floats, folds: Integers
) -> Ridge:
    """Fit the targets `y` (N, K) of rows that have these `texts` of the matrix.

    Each output gets the strength with its least held-out squared error.
    """
    system = _System(matrix, texts, y, weights, folds)
    solution = np.zeros_like(system.right)
    best = Ridge(np.zeros((matrix.width, y.shape[1])), np.zeros(y.shape[1]), np.zeros(y.shape))
    least = np.full(y.shape[1], np.inf)
    for strength in STRENGTHS:
        solution = system.solved(solution, strength)
        outputs = system.outputs(solution)
        biases = system.means - system.mean_of(outputs)
        held_out = (outputs + biases)[texts, folds]
        losses = weights @ np.square(held_out - y)
        is_better = losses < (1 - LEAST_GAIN) * least
        if not is_better.any():
            break
        least[is_better] = losses[is_better]
        best.vectors[:, is_better] = solution.mean(axis=1)[:, is_better]
        best.biases[is_better] = biases.mean(axis=0)[is_better]
        best.held_out[:, is_better] = held_out[:, is_better]
    return best


class _System:
    """The normal equations, with a free intercept. Arrays have the shape (…, folds, K)."""

    def __init__(
        self, matrix: TermMatrix, texts: Integers, y: Floats, weights: Floats, folds: Integers
    ) -> None:
        self._matrix = matrix
        held = np.zeros((matrix.counts.shape[0], FOLDS, 1 + y.shape[1]), "f4")
        np.add.at(
            held, (texts, folds), (weights * np.vstack([np.ones(len(y)), y.T])).T.astype("f4")
        )
        # Rows with the same text act as one row, with the sum of their weights.
        self._weights, sums = np.split(held.sum(axis=1, keepdims=True) - held, [1], axis=2)
        self._totals = self._weights.sum(axis=0).clip(min=1e-9)
        self.means = sums.sum(axis=0) / self._totals
        self.right = self._back(sums - self._weights * self.means)

    def outputs(self, solution: Floats) -> Floats:
        flat = solution.reshape(len(solution), self.means.size)
        return self._matrix.times(flat).reshape(-1, *self.means.shape)

    def mean_of(self, outputs: Floats) -> Floats:
        return np.asarray(np.einsum("tf,tfk->fk", self._weights[..., 0], outputs) / self._totals)

    def solved(self, solution: Floats, strength: Any) -> Floats:
        residual = self.right - self._times(solution, strength)
        direction, size = residual, _dot(residual, residual)
        goal = TOLERANCE**2 * size.sum()
        for _ in range(MOST_STEPS):
            product = self._times(direction, strength)
            step = size / _dot(direction, product).clip(min=1e-30)
            solution, residual = solution + step * direction, residual - step * product
            size, earlier = _dot(residual, residual), size
            if size.sum() <= goal:
                break
            direction = residual + size / earlier.clip(min=1e-30) * direction
        return solution

    def _times(self, solution: Floats, strength: Any) -> Floats:
        outputs = self.outputs(solution)
        centred = self._weights * (outputs - self.mean_of(outputs))
        return np.asarray(self._back(centred) + strength * solution)

    def _back(self, values: Floats) -> Floats:
        flat = self._matrix.transposed_times(values.reshape(len(values), -1))
        return flat.reshape(len(flat), *values.shape[1:])


def _dot(first: Floats, second: Floats) -> Floats:
    return np.asarray(np.einsum("tfk,tfk->fk", first, second))
