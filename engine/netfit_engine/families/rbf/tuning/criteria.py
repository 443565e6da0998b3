"""Estimates of the error on new rows, with their derivatives by the widths and the smoothing."""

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

# Less smoothing than this, or a matrix as near to singular, leaves too few digits.
LEAST_SMOOTHING = 1e-10
# A row is left out alone, and with this weight together with all rows of equal inputs. Otherwise a
# table that repeats each row would be judged by nothing but its repeats.
WITH_EQUALS = 0.05
# Errors below this share of the targets' own size are rounding.
NEGLIGIBLE = 1e-24


@dataclass(frozen=True)
class Score:
    """The log of an error, and its derivatives by the log widths (D,) and the log smoothing."""

    value: float
    by_widths: Floats
    by_smoothing: float


class Criterion(Protocol):
    @property
    def size(self) -> int:
        """How many points it rests on."""

    def score(self, kernel: KernelName, widths: Floats, smoothing: float) -> Score | None:
        """None where the numbers cannot be trusted."""


@dataclass(frozen=True)
class LeaveOneOut:
    """The error of each row's prediction from all other points of its neighbourhood, as centres.

    Distant points say little once near ones are known. So a few neighbourhoods judge the widths at
    the full density of the data, at a cost that does not grow with its size.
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
    """Minus the log evidence, per target value, for weights on these centres under weight decay.

    Few centres need wider functions than the points themselves would.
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
    """The summed squared errors, not their log.

    With H the inverse of Φ + sI under Pᵀw = 0 and w = Hd, a point left out errs by wᵢ / Hᵢᵢ.
    One of m equal rows has 1/m of its point's leverage 1 − sHᵢᵢ.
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

    # A point that alone fixes a term of the polynomial cannot be predicted without itself.
    is_judged = (span**2).sum(axis=1) < 1 - 1e-9
    shares = np.outer([1 - WITH_EQUALS, WITH_EQUALS], is_judged)
    counts = np.vstack([points.counts, np.ones(len(points))])
    others, scatter = (counts - 1) / smoothing, np.outer([1, 0], points.scatter) / smoothing**2
    divisors = np.where(is_judged, inverse.diagonal() + others, 1) / counts
    gains = shares / divisors**2
    errors = gains * ((weights**2).sum(axis=1) + scatter)
    by_diagonal = 2 * errors / (divisors * counts)

    # The derivative by the matrix, since dH = −H·dΦ·H.
    pulled = inverse @ (weights * gains.sum(axis=0)[:, None])
    inverse *= np.sqrt(np.abs(by_diagonal.sum(axis=0)))
    pulls = (inverse @ inverse.T).T
    blas.dgemm(-2.0, pulled, weights, beta=1.0, c=pulls, trans_b=True, overwrite_c=True)
    by_smoothing = smoothing * pulls.trace() + (by_diagonal * others - 2 * gains * scatter).sum()
    slopes *= pulls.T
    return Score(errors.sum(), basis.width_gradient(points.x, slopes), by_smoothing)


def _inverse(lower: Floats) -> Floats:
    """From a Cholesky factor, which is overwritten."""
    root: Floats = lapack.dtrtri(lower, lower=True, overwrite_c=True)[0]
    return root.T @ root


def _least_error(groups: list[Points]) -> float:
    return NEGLIGIBLE * sum(float((points.y**2).sum()) for points in groups) or NEGLIGIBLE
