"""Distances between designs, which keep them apart."""

import numpy as np

from netfit_engine.analysis.design.search import SAMPLES
from netfit_engine.analysis.design.space import Space
from netfit_engine.common.arrays import Floats

# As a share of the ranges: a point nearer than this to another is the same run.
SAME = 5e-4


class Nearest:
    """The distance to the nearest of some points, or the space's diameter if that is less."""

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
    """The distances to try keeping between items. Among a few designs, any difference will do."""
    least = least_spacing(space)
    return (widest, widest / 8, least) if space.size > SAMPLES else (least,)


def least_spacing(space: Space) -> float:
    return SAME if space.size > 1e6 else 1e-9


def clearances(space: Space, points: Floats, others: Floats, spacing: float) -> Floats:
    """Slacks (N, M) that keep the points this far from each of a few others."""
    from scipy.spatial.distance import cdist

    if not len(others):
        return np.empty((len(points), 0))
    places = space.coordinates(np.vstack([points, others]))
    return np.asarray(cdist(places[: len(points)], places[len(points) :]) - spacing)
