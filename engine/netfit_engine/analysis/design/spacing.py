"""Distances between designs, used to keep them apart."""

import numpy as np

from netfit_engine.analysis.design.search import SAMPLES
from netfit_engine.analysis.design.space import Space
from netfit_engine.common.arrays import Floats

# Two points closer than this fraction of the inputs' ranges count as the same run.
SAME = 5e-4


class Nearest:
    """Measures the distance to the nearest of the given points, capped at the space's diameter."""

    def __init__(self, space: Space, points: Floats) -> None:
        from scipy.spatial import KDTree  # Slow to import, and prediction does not need it.

        self._space = space
        self._tree = KDTree(np.unique(space.coordinates(points), axis=0)) if len(points) else None

    def __call__(self, points: Floats) -> Floats:
        if self._tree is None:
            return np.full(len(points), self._space.diameter)
        distances, _ = self._tree.query(np.nan_to_num(self._space.coordinates(points)))
        return np.asarray(np.minimum(distances, self._space.diameter))


def spacings(space: Space, widest: float) -> tuple[float, ...]:
    """Return the minimum distances between designs to try, widest first.

    In a space with few possible designs, they only have to differ.
    """
    least = least_spacing(space)
    return (widest, widest / 8, least) if space.size > SAMPLES else (least,)


def least_spacing(space: Space) -> float:
    return SAME if space.size > 1e6 else 1e-9


def clearances(space: Space, points: Floats, others: Floats, spacing: float) -> Floats:
    """Return slacks (N, M) that are ≥ 0 where a point is at least `spacing` from another."""
    from scipy.spatial.distance import cdist

    if not len(others):
        return np.empty((len(points), 0))
    places = space.coordinates(np.vstack([points, others]))
    return np.asarray(cdist(places[: len(points)], places[len(points) :]) - spacing)
