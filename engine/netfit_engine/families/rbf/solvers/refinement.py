"""A Cholesky factorisation in float32, whose solution is refined to the accuracy of float64.

The factorisation takes half the time. Its square of float32 and the triangle of float64 that gives
the residuals together take the memory of one square of float64.
"""

import numpy as np
from scipy.linalg import blas, lapack

from netfit_engine.common.arrays import Floats
from netfit_engine.families.rbf.basis import EPSILON, Basis
from netfit_engine.families.rbf.kernels import kernel_blocks
from netfit_engine.families.rbf.points import Points
from netfit_engine.families.rbf.polynomial import confine, without

# With fewer points, in all or for each target, refining costs what the factorisation saves.
FEWEST_POINTS, POINTS_PER_TARGET = 1000, 200
# A smoothing below this share of the matrix's entries drowns in the rounding of float32.
FAINTEST_SMOOTHING = 1e-4
# Refinement ends at the first step that does not divide the error by this.
LEAST_GAIN = 4.0
# This share of the largest entry, added to all, keeps products of tiny ones from being subnormal.
FLOOR = 1e-12


def is_promising(basis: Basis, points: Points, smoothing: float) -> bool:
    """Faint smoothing is a sign of a matrix near to singular. With none, only trying tells."""
    is_faint = 0 < smoothing < FAINTEST_SMOOTHING * basis.magnitude * points.weights.mean()
    return not is_faint and len(points) >= max(FEWEST_POINTS, POINTS_PER_TARGET * points.y.shape[1])


@np.errstate(all="ignore")
def by_refinement(
    basis: Basis, roots: Floats, shift: float, span: Floats, targets: Floats
) -> tuple[Floats, Floats] | None:
    """The v with Uᵀv = 0 and Π(d − Av) = 0, and UᵀAv; or None if float32 is too coarse for A.

    A is Φ with rows and columns times `roots`, plus `shift` on its diagonal. U is the `span`.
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
        # In units of what rounding does to a prediction from these weights.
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
        # One allocation goes back to the system when it is freed; many small ones may not.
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
        """The lower triangle in Fortran order, with `floor` added to each entry."""
        upper = np.zeros((self._count, self._count), np.float32)
        for block, strip in self._strips:
            np.add(strip, floor, out=upper[block, block.start :])
        return upper.T
