"""Points along the Pareto front of two or more costs."""

from collections.abc import Callable

import numpy as np

from netfit_engine.analysis.design.goal import Goal, nondominated
from netfit_engine.common.arrays import Floats, Integers

# A solver takes a cost function of the outputs and a number of starting points. It returns the
# outputs (K,) of the feasible point with the lowest cost.
Solve = Callable[[Callable[[Floats], Floats], int], Floats]

# Goals do not conflict if one point brings them all this close to their optima, in scaled units.
_NO_CONFLICT = 2e-3
# At each end of the front, the other costs get this small weight, which only breaks ties.
_TIE_BREAK = 1e-4
_SHARPNESS = 40.0
_STARTS_OF_ENDS, _STARTS_BETWEEN = 8, 3


def trace_front(goal: Goal, solve: Solve, count: int, random: np.random.Generator) -> Floats | None:
    """Return the costs (M, J) of about `count` points spread evenly along the Pareto front.

    Return None if the goals do not conflict. Each point between the ends minimizes its largest
    excess over a reference point (Wierzbicki's achievement function), which also reaches the
    non-convex parts of a front.
    """
    overall = goal.costs(solve(goal.total, _STARTS_OF_ENDS))
    weights = np.maximum(np.eye(len(goal)), _TIE_BREAK)
    ends = np.array([goal.costs(solve(_weighted(goal, one), _STARTS_OF_ENDS)) for one in weights])
    if (overall - ends.min(axis=0)).max() < _NO_CONFLICT:
        return None
    ranges = np.maximum(np.ptp(ends, axis=0), _NO_CONFLICT)
    # A caller of `match` wants the closest match of all the values together, so it comes first.
    found = [overall] if goal.is_match.all() else []
    found += list(ends) if count - len(found) >= len(goal) else []
    for shares in _shares(len(goal), count - len(found), random):
        found.append(goal.costs(solve(_worst(goal, shares @ ends, ranges), _STARTS_BETWEEN)))
    return np.array(found)


def pick_from_front(costs: Floats, traced: Floats, count: int) -> Integers:
    """Return the indices of up to `count` Pareto-optimal rows of `costs`.

    Those nearest to the `traced` points are picked first, and then those that fill the widest gaps.
    """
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
    """Return a smooth maximum of the excesses over `reference`, which rises with every cost."""

    def cost(outputs: Floats) -> Floats:
        excess = _SHARPNESS * (goal.costs(outputs) - reference) / ranges
        return np.asarray(np.logaddexp.reduce(excess, axis=1) / _SHARPNESS)

    return cost


def _shares(size: int, count: int, random: np.random.Generator) -> Floats:
    """Return `count` convex weightings of the front's ends, far from those and from each other."""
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
