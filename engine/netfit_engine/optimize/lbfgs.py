"""L-BFGS: the quasi-Newton direction from the last few steps, with no (P, P) matrix."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.linalg import blas

from netfit_engine.common.arrays import Floats, Precision
from netfit_engine.common.options import option
from netfit_engine.optimize.line_search import search_downhill, search_line
from netfit_engine.optimize.method import Method, State
from netfit_engine.optimize.problem import Problem


@dataclass(frozen=True)
class RecentSteps(State):
    """The last m `steps` and the `changes` that they made to the gradient, (m, P) and oldest first.

    `products` (m, m) is the upper triangle of steps @ changes.T.
    """

    steps: Floats
    changes: Floats
    products: Floats


@dataclass(frozen=True, kw_only=True)
class Lbfgs(Method[RecentSteps]):
    type: Literal["lbfgs"] = "lbfgs"
    memory: int = option(30, "How many past steps estimate the curvature.", ge=1, le=200)

    usual_iterations = 2000

    def start(self, problem: Problem, point: State, seed: int) -> RecentSteps:
        return _forgetting(point)

    def step(self, problem: Problem, state: RecentSteps) -> RecentSteps | None:
        if len(state.steps) and (found := search_line(problem, state, _direction(state))):
            return self._remembering(state, found.point, problem.precision)
        if (found := search_downhill(problem, state)) is None:
            return None
        return self._remembering(_forgetting(state), found.point, problem.precision)

    def _remembering(self, state: RecentSteps, point: State, precision: Precision) -> RecentSteps:
        step = (point.weights - state.weights).astype(precision)
        change = (point.gradient - state.gradient).astype(precision)
        steps, changes, products = state.steps, state.changes, state.products
        # A step without positive curvature would make the estimate indefinite.
        if step @ change > 0 and change @ change > 0:
            dropped = int(len(steps) == self.memory)
            steps = np.concatenate([steps[dropped:], step[None]], dtype=precision)
            changes = np.concatenate([changes[dropped:], change[None]], dtype=precision)
            products = np.zeros((len(steps), len(steps)))
            products[:-1, :-1] = state.products[dropped:, dropped:]
            products[:, -1] = steps @ change
        return RecentSteps(point.weights, point.cost, point.gradient, steps, changes, products)


def _forgetting(point: State) -> RecentSteps:
    none = np.empty((0, len(point.weights)))
    return RecentSteps(point.weights, point.cost, point.gradient, none, none, np.empty((0, 0)))


def _direction(state: RecentSteps) -> Floats:
    """Return the direction by Nocedal's two-loop recursion, with each loop a triangular solve."""
    steps, changes, lower = state.steps, state.changes, state.products.T
    # With a vector of another precision, each product would convert all the stored steps.
    gradient = state.gradient.astype(steps.dtype)
    first = blas.dtrsv(lower, steps @ gradient, lower=True, trans=True)
    scale = float(lower[-1, -1] / (changes[-1] @ changes[-1]))
    uphill = scale * (gradient - first.astype(steps.dtype) @ changes)
    second = blas.dtrsv(lower, lower.diagonal() * first - changes @ uphill, lower=True)
    return np.asarray(-(uphill + second.astype(steps.dtype) @ steps), dtype=np.float64)
