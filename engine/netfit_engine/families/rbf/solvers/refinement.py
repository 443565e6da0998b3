"""A Cholesky factorisation in float32, whose solution is refined to the accuracy of float64.

The factorisation takes half the time. Its float32 matrix, plus the float64 triangle that gives the
residuals, takes as much memory as one full float64 matrix.
"""

import numpy as np
from scipy.linalg import blas, lapack

from netfit_engine.common.arrays import Floats
from netfit_engine.families.rbf.basis import EPSILON, Basis
from netfit_engine.families.rbf.kernels import kernel_blocks
from netfit_engine.families.rbf.points import Points
from netfit_engine.families.rbf.polynomial import confine, without

# With fewer points, in total or per target, refinement costs as much as float32 saves.
FEWEST_POINTS, POINTS_PER_TARGET = 1000, 200
# A smoothing below this fraction of the matrix's entries is lost in float32 rounding error.
FAINTEST_SMOOTHING = 1e-4
# Refinement ends at the first step that does not reduce the error by this factor.
LEAST_GAIN = 4.0
# This fraction of the largest entry is added to every entry, so that products of tiny entries do
# not become subnormal.
FLOOR = 1e-12


def is_promising(basis: Basis, points: Points, smoothing: float) -> bool:
    """Return whether float32 with refinement is worth trying.

    Very weak smoothing suggests a nearly singular matrix. With no smoothing, only a try can tell.
    """
    is_faint = 0 < smoothing < FAINTEST_SMOOTHING * basis.magnitude * points.weights.mean()
    return not is_faint and len(points) >= max(FEWEST_POINTS, POINTS_PER_TARGET * points.y.shape[1])


@np.errstate(all="ignore")
def by_refinement(
    basis: Basis, roots: Floats, shift: float, span: Floats, targets: Floats
) -> tuple[Floats, Floats] | None:
    """Return the v with Uᵀv = 0 and Π(d − Av) = 0, and UᵀAv, or None if float32 is too coarse.

    A is Φ with rows and columns scaled by `roots`, plus `shift` on its diagonal. U is the `span`.
    """
    matrix = _Strips(basis, roots, shift)
    factor = matrix.in_float32(FLOOR * basis.magnitude * roots.max() ** 2)
    confine(factor, span, basis.magnitude + shift)
    factor, failed = lapack.spotrf(factor, lower=True, overwrite_a=True, clean=False)
    if failed:
        return None
    solution, residuals, error = np.zeros_like(targets), without(span, targets), np.inf
    while True:
        solution = without(span, solution + _substituted(factor, residuals))
        reached = matrix.times(solution)
        residuals = without(span, targets - reached)
        # The error is measured in units of the rounding error of a prediction from these weights.
        sizes = basis.magnitude * (roots @ np.abs(solution)) + np.abs(targets.T / roots).max(axis=1)
        misses = np.abs(residuals.T / roots).max(axis=1)
        earlier, error = error, (misses / (EPSILON * np.where(sizes > 0, sizes, 1))).max()
        if not LEAST_GAIN * error < earlier:
            return (solution, span.T @ reached) if error <= 1 else None


def _substituted(factor: Floats, right_side: Floats) -> Floats:
    # For a few columns, this is several times as fast as spotrs.
    halfway = (blas.strsv(factor, column, lower=True) for column in right_side.T)
    return np.column_stack([blas.strsv(factor, half, lower=True, trans=1) for half in halfway])


class _Strips:
    """A symmetric matrix as strips of a few rows, each from the diagonal rightwards."""

    def __init__(self, basis: Basis, roots: Floats, shift: float) -> None:
        self._count = count = len(roots)
        blocks = kernel_blocks(count, count)
        ends = np.cumsum([(block.stop - block.start) * (count - block.start) for block in blocks])
        # One large allocation goes back to the system when it is freed. Many small ones may not.
        stores = np.split(np.empty(ends[-1]), ends[:-1])
        self._strips: list[tuple[slice, Floats]] = []
        for store, (block, values) in zip(stores, basis.strips(roots), strict=True):
            values[np.diag_indices(len(values))] += shift
            store[:] = values.ravel()
            self._strips.append((block, store.reshape(values.shape)))

    def times(self, columns: Floats) -> Floats:
        product = np.zeros_like(columns)
        for block, strip in self._strips:
            product[block] += strip @ columns[block.start :]
            product[block.stop :] += strip[:, len(strip) :].T @ columns[block]
        return product

    def in_float32(self, floor: float) -> Floats:
        """Return the lower triangle in Fortran order, with `floor` added to each entry."""
        upper = np.zeros((self._count, self._count), np.float32)
        for block, strip in self._strips:
            np.add(strip, floor, out=upper[block, block.start :])
        return upper.T
