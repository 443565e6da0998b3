"""Estimates of the error on new rows, and their gradients for the widths and the smoothing."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy.linalg import blas, lapack

from netfit_engine.common.arrays import Floats
from netfit_engine.families.rbf.basis import Basis
from netfit_engine.families.rbf.kernels import KernelName
from netfit_engine.families.rbf.points import Points
from netfit_engine.families.rbf.polynomial import confine, spanned, without
from netfit_engine.optimize import cholesky

# Less smoothing than this, or an equally ill-conditioned matrix, leaves too few accurate digits.
LEAST_SMOOTHING = 1e-10
# The error mixes two kinds of leave-one-out: of a single row and, with this weight, of all rows
# with the same inputs. Otherwise a table that repeats each row would be validated only on its
# repeats.
WITH_EQUALS = 0.05
# Squared errors below this fraction of the squared targets are rounding error.
NEGLIGIBLE = 1e-24


@dataclass(frozen=True)
class Score:
    """A log error, with its derivatives with respect to the log widths (D,) and log smoothing."""

    value: float
    by_widths: Floats
    by_smoothing: float


class Criterion(Protocol):
    @property
    def size(self) -> int:
        """The number of points that the estimate is based on."""

    def score(self, kernel: KernelName, widths: Floats, smoothing: float) -> Score | None:
        """Return the score, or None if the computation is numerically unreliable."""


@dataclass(frozen=True)
class LeaveOneOut:
    """The error of predicting each row with all other points of its neighbourhood as centres.

    Distant points add little once near ones are known. So a few neighbourhoods validate the widths
    at the full density of the data, at a cost that does not grow with the data's size.
    """

    neighbourhoods: list[Points]
    degree: int

    @property
    def size(self) -> int:
        return sum(map(len, self.neighbourhoods))

    def score(self, kernel: KernelName, widths: Floats, smoothing: float) -> Score | None:
        error, by_widths, by_smoothing = _least_error(self.neighbourhoods), 0 * widths, 0.0
        for points, span in zip(self.neighbourhoods, self._spans, strict=True):
            part = _left_out(Basis(kernel, points.x, widths, self.degree), points, span, smoothing)
            if part is None:
                return None
            error += part.value
            by_widths += part.by_widths
            by_smoothing += part.by_smoothing
        return Score(0.5 * np.log(error), 0.5 * by_widths / error, 0.5 * by_smoothing / error)

    @cached_property
    def _spans(self) -> list[Floats]:
        return [spanned(p.x, self.degree, np.sqrt(p.weights)) for p in self.neighbourhoods]


@dataclass(frozen=True)
class FewCenters:
    """The negative log evidence per target value, for weights on these centres with weight decay.

    A few centres need wider functions than a centre on every point would.
    """

    points: Points
    centers: Floats
    degree: int

    @property
    def size(self) -> int:
        return len(self.points)

    def score(self, kernel: KernelName, widths: Floats, smoothing: float) -> Score | None:
        basis, points = Basis(kernel, self.centers, widths, self.degree), self.points
        roots = np.sqrt(points.weights)[:, None]
        values, slopes = basis.values_and_slopes(points.x)
        design, targets = without(self._span, values * roots), without(self._span, points.y * roots)
        if (lower := cholesky.factor(design.T @ design, smoothing)) is None:
            return None
        rows = max(1, points.counts.sum() - self._span.shape[1])
        log_determinant = np.log(lower.diagonal() ** 2 / smoothing).sum()
        weights = cholesky.solve(lower, design.T @ targets)
        inverse, errors = _inverse(lower), targets - design @ weights
        penalty = smoothing * (weights**2).sum()
        total = (errors**2).sum() + penalty + points.scatter.sum() + _least_error([points])
        pulls = design @ (inverse / rows) - errors @ (weights.T / total)
        pulls *= roots * slopes
        determined = len(inverse) - smoothing * inverse.trace()
        return Score(
            0.5 * (np.log(total) + log_determinant / rows),
            basis.width_gradient(points.x, pulls),
            0.5 * (penalty / total - determined / rows),
        )

    @cached_property
    def _span(self) -> Floats:
        return spanned(self.points.x, self.degree, np.sqrt(self.points.weights))


def _left_out(basis: Basis, points: Points, span: Floats, smoothing: float) -> Score | None:
    """Return the sum of squared leave-one-out errors, not its log, with its derivatives.

    With H the inverse of Φ + sI under Pᵀw = 0 and w = Hd, a left-out point has the error wᵢ / Hᵢᵢ.
    Each of m equal rows has 1/m of its point's leverage 1 − sHᵢᵢ.
    """
    roots = np.sqrt(points.weights)
    matrix, slopes = basis.values_and_slopes(points.x)
    if (roots != 1).any():
        matrix *= (factors := np.outer(roots, roots))
        slopes *= factors
    matrix[np.diag_indices(len(points))] += smoothing
    size = float(np.abs(matrix[0]).max()) or 1.0
    confine(matrix.T, span, size)
    lower, failed = lapack.dpotrf(matrix.T, lower=True, overwrite_a=True)
    if failed:
        return None
    inverse = _inverse(lower)
    inverse -= span @ (span.T / size)
    if not inverse.diagonal().max() * LEAST_SMOOTHING <= 1:
        return None
    weights = inverse @ (points.y * roots[:, None])

    # A point that alone determines a term of the polynomial cannot be left out.
    is_judged = (span**2).sum(axis=1) < 1 - 1e-9
    shares = np.outer([1 - WITH_EQUALS, WITH_EQUALS], is_judged)
    counts = np.vstack([points.counts, np.ones(len(points))])
    others, scatter = (counts - 1) / smoothing, np.outer([1, 0], points.scatter) / smoothing**2
    divisors = np.where(is_judged, inverse.diagonal() + others, 1) / counts
    gains = shares / divisors**2
    errors = gains * ((weights**2).sum(axis=1) + scatter)
    by_diagonal = 2 * errors / (divisors * counts)

    # The derivative with respect to the matrix follows from dH = −H·dΦ·H.
    pulled = inverse @ (weights * gains.sum(axis=0)[:, None])
    inverse *= np.sqrt(np.abs(by_diagonal.sum(axis=0)))
    pulls = (inverse @ inverse.T).T
    blas.dgemm(-2.0, pulled, weights, beta=1.0, c=pulls, trans_b=True, overwrite_c=True)
    by_smoothing = smoothing * pulls.trace() + (by_diagonal * others - 2 * gains * scatter).sum()
    slopes *= pulls.T
    return Score(errors.sum(), basis.width_gradient(points.x, slopes), by_smoothing)


def _inverse(lower: Floats) -> Floats:
    """Return a matrix's inverse from its Cholesky factor, which is overwritten."""
    root: Floats = lapack.dtrtri(lower, lower=True, overwrite_c=True)[0]
    return root.T @ root


def _least_error(groups: list[Points]) -> float:
    return NEGLIGIBLE * sum(float((points.y**2).sum()) for points in groups) or NEGLIGIBLE
