"""Fits a linear model under one strength of its penalty after another, each from the last fit.

The cost is the mean loss plus ½λ‖W‖² under a ridge penalty, or plus λ times the sum of each
input's norm of weights under a sparse one, which is the group lasso. Both are minimised by FISTA
(Beck and Teboulle, 2009) with adaptive restarts. A ridge fit works in the principal components of
the inputs, where each weight has its own step, so a least-squares fit takes a single one.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from netfit_engine.common.arrays import Floats
from netfit_engine.families.linear.options import Penalty
from netfit_engine.families.mlp.network import Layer
from netfit_engine.objective.activations import softmax
from netfit_engine.preprocess.rows import Rows

# A fit ends once a step would lower the cost by less than this, in scaled units.
TOLERANCE, MOST_STEPS = 1e-6, 100
# A component with less than this share of the largest one's variance is rounding error.
LEAST_VARIANCE = 1e-12


@dataclass(frozen=True)
class Problem:
    """The rows in the coordinates of the fit. The first column of `z` is the constant 1.

    `shares` (N, 1) sum to 1, `curvatures` bound the loss's along each coordinate, and `basis`
    leads from the other coordinates back to the inputs, whose mean is `origin`.
    """

    z: Floats
    y: Floats
    shares: Floats
    curvatures: Floats
    origin: Floats
    basis: Floats | None
    is_classifier: bool
    _solved: dict[float, Floats] = field(default_factory=dict)

    @classmethod
    def of(cls, rows: Rows, penalty: Penalty, *, is_classifier: bool) -> "Problem":
        weights = np.ones(len(rows)) if rows.weights is None else rows.weights
        shares = (weights / weights.sum())[:, None]
        origin = shares[:, 0] @ rows.x
        centred = rows.x - origin
        variances, basis = _components(np.sqrt(shares) * centred)
        if penalty == "ridge":
            centred = centred @ basis
        else:
            variances = np.full(len(origin), variances.max(initial=LEAST_VARIANCE))
        # The curvature of the cross-entropy is at most half that of the squared error.
        curvatures = np.append(1.0, variances)[:, None] * (0.5 if is_classifier else 1.0)
        # A classifier takes many steps, and its probabilities need few digits.
        z = np.column_stack([np.ones(len(rows)), centred]).astype("f4" if is_classifier else "f8")
        kept_basis = basis if penalty == "ridge" else None
        return cls(z, rows.y, shares, curvatures, origin, kept_basis, is_classifier)

    @property
    def greatest_strength(self) -> float:
        """Under a stronger penalty than this, the model is all but constant."""
        if self.basis is not None:
            return 10 * float(self.curvatures.max())
        deviations = self.y - self.shares[:, 0] @ self.y
        pulls = np.linalg.norm(self.z[:, 1:].T @ (self.shares * deviations), axis=1)
        return float(pulls.max(initial=LEAST_VARIANCE))

    def path(self, strengths: Iterable[float]) -> Iterator[Layer]:
        weights: Floats = np.zeros((self.z.shape[1], self.y.shape[1]))
        for strength in strengths:
            if strength not in self._solved:
                self._solved[strength] = self._minimize(weights, strength)
            weights = self._solved[strength]
            slopes = weights[1:] if self.basis is None else self.basis @ weights[1:]
            activation = "softmax" if self.is_classifier else "linear"
            yield Layer(slopes.T, weights[0] - self.origin @ slopes, activation)

    def _minimize(self, weights: Floats, strength: float) -> Floats:
        ahead, steps_since_restart = weights, 0
        for _ in range(MOST_STEPS):
            outputs = (ahead.T.astype(self.z.dtype) @ self.z.T).T
            errors = (softmax(outputs) if self.is_classifier else outputs) - self.y
            gradient = ((self.shares * errors).T.astype(self.z.dtype) @ self.z).T
            stepped = self._shrunk(ahead - gradient / self.curvatures, strength)
            pull = self.curvatures * (stepped - ahead)
            if np.vdot(pull, stepped - ahead) < TOLERANCE * min(1.0, strength * 100):
                return stepped
            is_uphill = np.vdot(pull, stepped - weights) < 0
            steps_since_restart = 0 if is_uphill else steps_since_restart + 1
            momentum = max(steps_since_restart - 1, 0) / (steps_since_restart + 2)
            ahead, weights = stepped + momentum * (stepped - weights), stepped
        return weights

    def _shrunk(self, weights: Floats, strength: float) -> Floats:
        """Apply the penalty's proximal operator to all but the biases."""
        reach = strength / self.curvatures[1:]
        if self.basis is not None:
            weights[1:] /= 1 + reach
        else:
            norms = np.linalg.norm(weights[1:], axis=1, keepdims=True)
            weights[1:] *= 1 - reach / np.maximum(norms, reach)
        return weights


def _components(x: Floats) -> tuple[Floats, Floats]:
    """Return the eigenvalues (R,) and eigenvectors (D, R) of xᵀx, by the smaller Gram matrix."""
    is_wide = x.shape[1] > len(x)
    variances, vectors = np.linalg.eigh(x @ x.T if is_wide else x.T @ x)
    is_kept = variances > LEAST_VARIANCE * max(variances[-1], LEAST_VARIANCE)
    variances, vectors = variances[is_kept], vectors[:, is_kept]
    return variances, x.T @ vectors / np.sqrt(variances) if is_wide else vectors
