"""The points that meet some linear constraints, within the bounds and steps of their inputs.

Each constraint gets a variable for its sum, bounded as the sum is. The region is then a box cut by
equations alone, and one way of sampling and mending serves equalities and inequalities alike.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from netfit_engine.analysis.design.axes import Axis, Levels, Span
from netfit_engine.common.arrays import Floats, Integers, Mask

# Relative to the largest change that one input can make to a sum.
TOLERANCE = 1e-9
MOVES_PER_VARIABLE = 25
# In mending a point, a sum gives way this much more readily than an input does.
SLACKNESS = 1e4
SECONDS_TO_SOLVE = 5.0


class Region:
    """`factors` (L, F) times a point must lie within the `ends` (L, 2)."""

    def __init__(self, axes: Sequence[Axis], factors: Floats, ends: Floats) -> None:
        self.columns = np.flatnonzero(factors.any(axis=0))
        self._axes = [axes[at] for at in self.columns.tolist()]
        low, high = np.array([axis.ends for axis in self._axes]).T
        own = factors[:, self.columns]
        sizes = np.abs(own * np.maximum(high - low, 1e-4 * np.abs(high))).max(axis=1, keepdims=True)
        sizes[sizes == 0] = 1
        self.factors, self.ends, own = factors / sizes, ends / sizes, own / sizes
        reach = np.sort([own * low, own * high], axis=0).sum(axis=2)
        self._low = np.append(low, np.maximum(self.ends[:, 0], reach[0]))
        self._high = np.append(high, np.minimum(self.ends[:, 1], reach[1]))
        self._widths = np.maximum(self._high - self._low, 0)
        self._equations = np.hstack([own, -np.eye(len(own))])

    def holds(self, points: Floats) -> Mask:
        sums = points[:, self.columns] @ self.factors[:, self.columns].T
        is_met = (sums >= self.ends[:, 0] - TOLERANCE) & (sums <= self.ends[:, 1] + TOLERANCE)
        return np.asarray(is_met.all(axis=1))

    def filled(self, points: Floats, random: np.random.Generator) -> Floats:
        """Return those of the points that could be moved to even places within the region.

        Each walks at random, a few variables at a time, along lines that keep the equations.
        """
        if (center := self._center) is None:
            return points[:0]
        walkers = np.tile(center, (len(points), 1)).T.copy()
        moving = np.flatnonzero(self._widths > 0)
        scaled = self._equations * self._widths
        rank = np.linalg.matrix_rank(scaled)
        for _ in range(MOVES_PER_VARIABLE * len(moving) * (rank < len(moving))):
            some = random.choice(moving, rank + 1, replace=False)
            direction = np.linalg.svd(scaled[:, some])[2][-1]
            some, direction = some[kept := np.abs(direction) > 1e-12], direction[kept]
            direction = (direction * self._widths[some])[:, None]
            to_ends = [(end[some, None] - walkers[some]) / direction for end in self._box]
            back, forth = np.minimum(*to_ends).max(axis=0), np.maximum(*to_ends).min(axis=0)
            moved = walkers[some] + direction * (back + (forth - back) * random.random(len(points)))
            odds = self._density(some, moved) / self._density(some, walkers[some])
            walkers[some] = np.where(random.random(len(points)) < odds, moved, walkers[some])
        points = points.copy()
        points[:, self.columns] = walkers[: len(self.columns)].T
        points = self.mended(points)
        if not (is_held := self.holds(points)).any() and (lone := self._whole_point()) is not None:
            points[:, self.columns] = lone
            is_held = self.holds(points)
        return points[is_held]

    def mended(self, points: Floats, held: Mask | None = None) -> Floats:
        """Return the points moved a short way into the region, without changing `held` cells.

        Inputs with steps are rounded one by one, and the others then make up for it. Where that
        fails, a point is left outside.
        """
        own = points[:, self.columns]
        z = np.clip(np.hstack([own, own @ self._equations[:, : own.shape[1]].T]), *self._box)
        ease = np.tile(self._widths**2, (len(z), 1))
        ease[:, own.shape[1] :] *= SLACKNESS
        if held is not None:
            ease[:, : own.shape[1]] *= ~held[:, self.columns]
        z = self._projected(z, ease)
        for at, axis in enumerate(self._axes):
            if 1 < axis.size < np.inf:
                z[:, at], ease[:, at] = axis.snapped(z[:, at]), 0
                z = self._projected(z, ease)
        points = points.copy()
        points[:, self.columns] = z[:, : own.shape[1]]
        return points

    @property
    def _box(self) -> tuple[Floats, Floats]:
        return self._low, self._low + self._widths

    def _projected(self, z: Floats, ease: Floats) -> Floats:
        """Move each variable in proportion to its `ease`, and hold those that reach a bound."""
        z, ease, rows = z.copy(), ease.copy(), np.arange(len(z))
        for _ in range(z.shape[1]):
            errors = z[rows] @ self._equations.T
            is_off = np.abs(errors).max(axis=1) > TOLERANCE / 1000
            if not len(rows := rows[is_off]):
                break
            pulls = ease[rows, None] * self._equations
            inverses = np.linalg.pinv(pulls @ self._equations.T, rcond=1e-12, hermitian=True)
            moved = z[rows] - np.einsum(
                "nlv,nlm,nm->nv", pulls, inverses, errors[is_off], optimize=True
            )
            z[rows] = np.clip(moved, *self._box)
            ease[rows] *= z[rows] == moved
        return z

    def _density(self, variables: Integers, values: Floats) -> Floats:
        """Return the density of points that are even on each axis's own scale."""
        density = np.ones(values.shape[1])
        for at, own in zip(variables.tolist(), values, strict=True):
            if at < len(self._axes) and isinstance(span := self._axes[at], Span):
                density *= span.scale.derivative(own) + 1e-300
        return density

    @cached_property
    def _center(self) -> Floats | None:
        """The point that is furthest from the bounds, ignoring steps. None if there is none."""
        from scipy.optimize import linprog  # Slow to import, and prediction does not need it.

        if (self._low > self._high + TOLERANCE).any():
            return None
        count = len(self._low)
        margins = np.block(
            [[-np.eye(count), np.ones((count, 1))], [np.eye(count), np.ones((count, 1))]]
        )
        solved = linprog(
            np.append(np.zeros(count), -1),
            A_ub=margins,
            b_ub=np.repeat([0.0, 1.0], count),
            A_eq=np.pad(self._equations * self._widths, ((0, 0), (0, 1))),
            b_eq=-self._equations @ self._low,
            bounds=(0, 1),
        )
        return self._low + self._widths * solved.x[:-1] if solved.success else None

    def _whole_point(self) -> Floats | None:
        """Return one point on the steps, for a region in which rounding finds none."""
        from scipy.optimize import Bounds, LinearConstraint, milp

        steps = np.array([0.0 if isinstance(one, Levels) else one.step for one in self._axes])
        units, count = np.where(steps > 0, steps, 1), len(steps)
        solved = milp(
            np.zeros(count),
            integrality=steps > 0,
            bounds=Bounds(self._low[:count] / units, self._high[:count] / units),
            constraints=LinearConstraint(self.factors[:, self.columns] * units, *self.ends.T),
            options={"time_limit": SECONDS_TO_SOLVE},
        )
        if solved.x is None:
            return None
        cells = zip(self._axes, solved.x * units, strict=True)
        return np.array([axis.snapped(np.array([cell]))[0] for axis, cell in cells])
