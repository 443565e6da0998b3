"""Solves for the weights when every point is a centre: (Φ + sI)w + Pc = d, with Pᵀw = 0."""

import numpy as np
from scipy.linalg import lapack

from netfit_engine.common.arrays import Floats
from netfit_engine.families.rbf.basis import Basis, Solution, stabilize
from netfit_engine.families.rbf.points import Points
from netfit_engine.families.rbf.polynomial import Polynomial, confine, without
from netfit_engine.families.rbf.solvers.refinement import by_refinement, is_promising


def interpolate(basis: Basis, points: Points, smoothing: float, *, mixed: bool = True) -> Solution:
    """Solve the system in the memory of one (n, n) matrix. A point of weight ω is smoothed by s/ω.

    With `mixed`, the factorisation uses float32 where that leads to the same accuracy.
    """
    roots = np.sqrt(points.weights)
    polynomial = Polynomial.over(points.x, basis.degree)
    span, triangle = np.linalg.qr(polynomial.terms(points.x) * roots[:, None])
    targets = points.y * roots[:, None]
    is_definite = basis.degree >= basis.kernel.least_degree
    norm = basis.magnitude * points.weights.sum()
    may_refine = mixed and is_definite and is_promising(basis, points, smoothing)

    def in_float64(shift: float) -> tuple[Floats, Floats] | None:
        matrix = basis.among_centers(roots)
        matrix[np.diag_indices(len(points))] += shift
        pulled = confine(matrix, span, basis.magnitude + shift)
        scaled = (_by_cholesky if is_definite else _by_ldl)(matrix, without(span, targets))
        if scaled is None:
            return None
        scaled = without(span, scaled)
        return scaled, pulled.T @ scaled

    def solve(damping: float) -> tuple[Floats, tuple[Floats, float]] | None:
        shift = smoothing + damping * norm
        refines = may_refine and not damping
        refined = by_refinement(basis, roots, shift, span, targets) if refines else None
        if (solved := refined or in_float64(shift)) is None:
            return None
        scaled, along_span = solved
        coefficients = np.linalg.solve(triangle, span.T @ targets - along_span)
        return scaled * roots[:, None], (coefficients, shift)

    share = smoothing / norm if is_definite else 0.0
    weights, (coefficients, shift), stabilized = stabilize(solve, basis, points.y, share)
    # The errors are s·w, so their squares and the penalty s·wᵀΦw sum to s·wᵀd.
    cost = points.cost_of(max(0.0, shift * np.vdot(weights, points.y)))
    return Solution(basis.network(weights, polynomial, coefficients), cost, shift, stabilized)


def _by_cholesky(matrix: Floats, right_side: Floats) -> Floats | None:
    _, solution, failed = lapack.dposv(matrix, right_side, lower=True, overwrite_a=True)
    return None if failed else solution


def _by_ldl(matrix: Floats, right_side: Floats) -> Floats | None:
    *_, solution, failed = lapack.dsysv(
        matrix, right_side, lwork=64 * len(matrix), lower=True, overwrite_a=True
    )
    return None if failed else solution
