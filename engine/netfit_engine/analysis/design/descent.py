"""Local optimization from one starting point, by sequential quadratic programming."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from netfit_engine.analysis.design.axes import Span
from netfit_engine.analysis.design.region import Region
from netfit_engine.analysis.design.surface import Surface
from netfit_engine.common.arrays import Floats

# A criterion maps points (N, F) and their outputs (N, K) to costs (N,) and slacks (N, L). A point
# is feasible if all its slacks are ≥ 0.
Criterion = Callable[[Floats, Floats], tuple[Floats, Floats]]

_STEP = 1e-5
# The solver may stop just outside a constraint, so each constraint is tightened by this much.
_MARGIN = 1e-6
_ITERATIONS, _TOLERANCE = 60, 1e-10


def descend(
    criterion: Criterion,
    surface: Surface,
    spans: Mapping[int, Span],
    region: Region | None,
    start: Floats,
    is_late: Callable[[], bool],
) -> Floats:
    """Return a local optimum near `start`, varying the cells in `spans` as if they were continuous.

    The networks' gradients are exact. The criterion is differentiated by central differences.
    """
    from scipy.optimize import minimize  # Slow to import, and prediction does not need it.

    if not spans or is_late():
        return start
    size = len(spans)
    stencil = _STEP * np.vstack([np.zeros(size), np.eye(size), -np.eye(size)])

    def points_at(units: Floats) -> Floats:
        points = np.tile(start, (len(units), 1))
        for (at, span), unit in zip(spans.items(), units.T, strict=True):
            points[:, at] = span.at(unit)
        return points

    # The solver asks for the cost and the slacks of one point in separate calls.
    @lru_cache(maxsize=1)
    def values(unit: bytes) -> Floats:
        points = points_at(np.frombuffer(unit)[None])
        return np.asarray(np.column_stack(criterion(points, surface.outputs(points)))[0])

    @lru_cache(maxsize=1)
    def slopes(unit: bytes) -> Floats:
        points = points_at(np.frombuffer(unit) + stencil)
        around = np.column_stack(criterion(points, surface.tangent(points)))
        return np.ascontiguousarray((around[1 : 1 + size] - around[1 + size :]).T / (2 * _STEP))

    def stop_if_late(_: Floats) -> None:
        if is_late():
            raise StopIteration

    first = np.clip([float(span.unit(start[at])) for at, span in spans.items()], 0, 1)
    slacks = {
        "type": "ineq",
        "fun": lambda unit: values(unit.tobytes())[1:] - _MARGIN,
        "jac": lambda unit: slopes(unit.tobytes())[1:],
    }
    linear = _linear_constraints(region, list(spans), points_at, stencil) if region else []
    end = minimize(
        lambda unit: values(unit.tobytes())[0],
        first,
        jac=lambda unit: slopes(unit.tobytes())[0],
        method="SLSQP",
        bounds=[(0, 1)] * size,
        constraints=[slacks] * (len(values(first.tobytes())) > 1) + linear,
        callback=stop_if_late,
        options={"maxiter": _ITERATIONS, "ftol": _TOLERANCE},
    ).x
    return points_at(np.clip(end, 0, 1)[None])[0] if np.isfinite(end).all() else start


def _linear_constraints(
    region: Region, moving: list[int], points_at: Callable[[Floats], Floats], stencil: Floats
) -> list[dict[str, Any]]:
    """Return the constraints that the `moving` cells can change, with no equation repeated."""
    factors, (low, high) = region.factors[:, region.columns], region.ends.T
    is_moved = region.factors[:, moving].any(axis=1)
    is_equation = is_moved & (low == high)
    equations = np.eye(len(low))[is_equation]
    if len(equations):
        own = region.factors[is_equation][:, moving]
        equations = np.linalg.svd(own)[0].T[: np.linalg.matrix_rank(own)] @ equations
    above, below = (is_moved & ~is_equation & np.isfinite(end) for end in (low, high))

    def constraint(kind: str, matrix: Floats, ends: Floats) -> list[dict[str, Any]]:
        def slacks(units: Floats) -> Floats:
            return np.asarray(points_at(units)[:, region.columns] @ matrix.T - ends)

        def slopes(unit: Floats) -> Floats:
            ahead, behind = np.split(slacks(unit + stencil[1:]), 2)
            return np.ascontiguousarray((ahead - behind).T / (2 * _STEP))

        one = {"type": kind, "fun": lambda unit: slacks(unit[None])[0], "jac": slopes}
        return [one] if len(matrix) else []

    sides = np.vstack([factors[above], -factors[below]]), np.append(low[above], -high[below])
    sums = equations @ np.where(is_equation, low, 0)
    return constraint("eq", equations @ factors, sums) + constraint("ineq", *sides)
