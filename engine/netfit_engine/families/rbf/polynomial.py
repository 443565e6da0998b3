"""The polynomial added to the radial functions, and its side condition Pᵀw = 0."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas

from netfit_engine.common.arrays import Floats
from netfit_engine.common.blocks import row_blocks

# The points are taken not to span a direction with at most this fraction of the largest variance.
FLAT = 1e-13
ROWS_AT_ONCE = 4096


@dataclass(frozen=True)
class Polynomial:
    """The p terms 1 and (x − origin) @ axes, linearly independent on the points that define them.

    Constant, collinear and one-hot inputs would make the plain terms singular.
    """

    degree: int
    origin: Floats
    axes: Floats

    @classmethod
    def over(cls, x: Floats, degree: int) -> "Polynomial":
        origin = x[0]
        if degree < 1:
            return cls(degree, origin, np.empty((len(origin), 0)))
        spans = np.ptp(x, axis=0)
        origin = np.where(spans > 0, x.mean(axis=0), origin)
        spans[spans == 0] = 1
        parts = ((x[block] - origin) / spans for block in row_blocks(len(x), ROWS_AT_ONCE))
        variances, axes = np.linalg.eigh(sum(part.T @ part for part in parts) / len(x))
        kept = variances > FLAT * variances[-1]
        return cls(degree, origin, axes[:, kept] / np.sqrt(variances[kept]) / spans[:, None])

    @property
    def size(self) -> int:
        return (self.degree >= 0) + int(self.axes.shape[1])

    def terms(self, x: Floats) -> Floats:
        constant = np.ones((len(x), int(self.degree >= 0)))
        return np.hstack([constant, (x - self.origin) @ self.axes])

    def biases_and_slopes(self, coefficients: Floats) -> tuple[Floats | None, Floats | None]:
        """Convert the terms' coefficients (p, K) to a network's biases and slopes."""
        if self.degree < 1:
            return (coefficients[0] if self.degree == 0 else None), None
        slopes = (self.axes @ coefficients[1:]).T
        return coefficients[0] - slopes @ self.origin, slopes


def spanned(x: Floats, degree: int, factors: Floats | None = None) -> Floats:
    """Return an orthonormal basis U (n, p) of the polynomials at x, with rows times `factors`."""
    terms = Polynomial.over(x, degree).terms(x)
    return np.linalg.qr(terms if factors is None else terms * factors[:, None])[0]


def without(span: Floats, values: Floats) -> Floats:
    """Return Π·values, where Π = I − UUᵀ projects out the span U."""
    return values - span @ (span.T @ values) if span.size else values


def confine(matrix: Floats, span: Floats, size: float) -> Floats:
    """Overwrite the lower triangle of a Fortran matrix A with ΠAΠ + size·UUᵀ. Return the old AU.

    The new matrix acts like A on weights with Uᵀw = 0, so it is positive definite if A is on those.
    """
    if not span.size:
        return span
    symv, syr2k = blas.get_blas_funcs(("symv", "syr2k"), (matrix,))
    pulled: Floats = np.column_stack([symv(1.0, matrix, u, lower=True) for u in span.T])
    half = pulled - 0.5 * span @ (span.T @ pulled + size * np.eye(span.shape[1]))
    syr2k(-1.0, span, half, beta=1.0, c=matrix, lower=True, overwrite_c=True)
    return pulled
