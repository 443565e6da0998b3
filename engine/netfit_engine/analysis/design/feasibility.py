"""Finding a first point that meets the constraints, or the nearest miss."""

import numpy as np

from netfit_engine.analysis.design.descent import Criterion
from netfit_engine.analysis.design.search import Search, judged
from netfit_engine.common.arrays import Floats
from netfit_engine.common.errors import SpecError

_STARTS = 8
# The descent aims this far inside the constraints, so that it does not stop just short of them.
_INSIDE = 1e-4


def nearest_if_infeasible(search: Search, criterion: Criterion, soft: int) -> Floats | None:
    """Return the point nearest to feasibility, or None once `search` holds a feasible point.

    Only the first `soft` slacks may be violated.
    """

    def shortfall(points: Floats, outputs: Floats) -> tuple[Floats, Floats]:
        _, slacks = criterion(points, outputs)
        return np.linalg.norm(np.minimum(slacks[:, :soft] - _INSIDE, 0), axis=1), slacks[:, soft:]

    def least_violation() -> float:
        return float(judged(criterion, search.points, search.outputs)[0].min())

    if least_violation() == 0:
        return None
    if least_violation() == np.inf:
        raise SpecError("inputs", "The model overflows within these bounds. Narrow them.")
    nearest = search.best(shortfall, _STARTS)
    return None if least_violation() == 0 else nearest.point
