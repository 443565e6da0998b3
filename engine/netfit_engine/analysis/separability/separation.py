"""Whether a hyperplane through the origin splits labelled points, and how likely that is."""

import time

import numpy as np
from scipy import linalg

from netfit_engine.common.arrays import Floats, Mask

# A singular value of at most this fraction of the largest is treated as rounding error.
NEGLIGIBLE = 1e-13
# A narrower margin is within the solver's tolerance, given unit points and weights of at most 1.
LEAST_MARGIN = 1e-9
_TOLERANCES = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}


def chance(points: int, dimension: int) -> float:
    """Return the separable fraction of all labellings of points in general position (Cover)."""
    from scipy import special  # Slow to import, and seldom needed.

    return 1.0 if points <= dimension else float(special.bdtr(dimension - 1, points - 1, 0.5))


def orthonormal(mapped: Floats) -> Floats:
    """Return independent columns (N, rank) that separate the same labellings as `mapped` (N, m)."""
    columns = mapped / _or_one(np.abs(mapped).max(axis=0))
    columns /= _or_one(np.abs(columns).max(axis=1))[:, None]
    _, singular, right = linalg.svd(np.linalg.qr(columns, mode="r"), full_matrices=False)
    kept = singular > NEGLIGIBLE * singular[0]
    return np.asarray(columns @ (right[kept].T / singular[kept]))


def is_separable(columns: Floats, is_positive: Mask, deadline: float) -> bool | None:
    """Return whether the points are separable. `columns` must be orthonormal.

    Return None if the `time.perf_counter` deadline passes first. Only a few points decide the
    answer, so the linear programme starts with those that a least-squares plane fits worst, and
    adds others only while its plane leaves some on the wrong side.
    """
    signs = np.where(is_positive, 1.0, -1.0)
    points = columns * (signs / _or_one(np.linalg.norm(columns, axis=1)))[:, None]
    weights = columns.T @ signs
    weights /= np.abs(weights).max(initial=0.0) or 1.0
    is_taken, batch = np.zeros(len(points), dtype=bool), 2 * len(weights) + 20
    while (margins := points @ weights).min() < LEAST_MARGIN / 2:
        others = np.flatnonzero(~is_taken)
        is_taken[others[np.argsort(margins[others])[:batch]]] = True
        if not len(others) or (widest := _widest_margin(points[is_taken], deadline)) is None:
            return None
        weights, margin = widest
        if margin < LEAST_MARGIN:
            return False
    return True


def _widest_margin(points: Floats, deadline: float) -> tuple[Floats, float] | None:
    """Maximise t under points·w ≥ t and |w| ≤ 1, which is always feasible and bounded."""
    from scipy.optimize import linprog  # Slow to import, and seldom needed.

    count, size = points.shape
    if (seconds := deadline - time.perf_counter()) <= 0:
        return None
    solved = linprog(
        c=np.append(np.zeros(size), -1),
        A_ub=np.column_stack([-points, np.ones(count)]),
        b_ub=np.zeros(count),
        bounds=(-1, 1),
        options={"time_limit": seconds, "presolve": False, **_TOLERANCES},
    )
    return (solved.x[:-1], float(solved.x[-1])) if solved.success else None


def _or_one(sizes: Floats) -> Floats:
    return np.where(sizes > 0, sizes, 1.0)
