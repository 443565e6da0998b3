"""Points along the Pareto front of two or more costs."""

from collections.abc import Callable

import numpy as np

from netfit_engine.analysis.design.goal import Goal, nondominated
from netfit_engine.common.arrays import Floats, Integers

# Finds the feasible point with the least of a cost of the outputs, from so many starts, and
# returns its outputs (K,).
Solve = Callable[[Callable[[Floats], Floats], int], Floats]

# In scaled units: goals that can all come this near their best at once do not conflict.
_NO_CONFLICT = 2e-3
# At an end of the front, the other costs have this weight, which only settles ties.
_TIE_BREAK = 1e-4
_SHARPNESS = 40.0
_STARTS_OF_ENDS, _STARTS_BETWEEN = 8, 3


def trace_front(goal: Goal, solve: Solve, count: int, random: np.random.Generator) -> Floats | None:
    """The costs (M, J) of about `count` points, evenly spread. None if the goals do not conflict.

    Between the ends, each is the best in its worst cost from a reference point (Wierzbicki's
    achievement function), which also reaches the hollows of a front that is not convex.
    """
    overall = goal.costs(solve(goal.total, _STARTS_OF_ENDS))
    weights = np.maximum(np.eye(len(goal)), _TIE_BREAK)
    ends = np.array([goal.costs(solve(_weighted(goal, one), _STARTS_OF_ENDS)) for one in weights])
    if (overall - ends.min(axis=0)).max() < _NO_CONFLICT:
        return None
    ranges = np.maximum(np.ptp(ends, axis=0), _NO_CONFLICT)
    # The closest match of all the values at once is what a caller of `match` wants first.
    found = [overall] if goal.is_match.all() else []
    found += list(ends) if count - len(found) >= len(goal) else []
    for shares in _shares(len(goal), count - len(found), random):
        found.append(goal.costs(solve(_worst(goal, shares @ ends, ranges), _STARTS_BETWEEN)))
    return np.array(found)


def pick_from_front(costs: Floats, traced: Floats, count: int) -> Integers:
    """Rows of `costs` that none beats: the nearest to those traced, then any that fill gaps."""
    front = nondominated(costs)
    ranges = np.maximum(np.ptp(costs[front], axis=0), _NO_CONFLICT)
    places, wanted = costs[front] / ranges, list(traced / ranges)
    gaps, picked = np.full(len(front), np.inf), list[int]()
    while len(picked) < count and gaps.max() > _NO_CONFLICT:
        at = np.linalg.norm(places - wanted.pop(0), axis=1).argmin() if wanted else gaps.argmax()
        if gaps[at] > _NO_CONFLICT:
            picked.append(int(at))
            gaps = np.minimum(gaps, np.linalg.norm(places - places[at], axis=1))
    return front[sorted(picked)]


def _weighted(goal: Goal, weights: Floats) -> Callable[[Floats], Floats]:
    return lambda outputs: goal.costs(outputs) @ weights


def _worst(goal: Goal, reference: Floats, ranges: Floats) -> Callable[[Floats], Floats]:
    """A smooth maximum, which rises with every cost."""

    def cost(outputs: Floats) -> Floats:
        excess = _SHARPNESS * (goal.costs(outputs) - reference) / ranges
        return np.asarray(np.logaddexp.reduce(excess, axis=1) / _SHARPNESS)

    return cost


def _shares(size: int, count: int, random: np.random.Generator) -> Floats:
    """`count` mixtures of the ends, far from those and from each other."""
    if size == 2:
        first = np.linspace(0, 1, count + 2)[1:-1]
        return np.column_stack([first, 1 - first])
    candidates = np.vstack([np.full(size, 1 / size), random.dirichlet(np.ones(size), 1000)])
    gaps = np.min([np.linalg.norm(candidates - end, axis=1) for end in np.eye(size)], axis=0)
    picked = []
    for _ in range(count):
        picked.append(candidates[gaps.argmax()])
        gaps = np.minimum(gaps, np.linalg.norm(candidates - picked[-1], axis=1))
    return np.array(picked)
