"""BFGS: an estimate of the inverse Hessian, corrected after every step."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.linalg import blas

from netfit_engine.common.arrays import Floats
from netfit_engine.optimize.line_search import search_downhill, search_line
from netfit_engine.optimize.method import Method, State
from netfit_engine.optimize.problem import Problem

NO_ESTIMATE = np.empty((0, 0))


@dataclass(frozen=True)
class BfgsState(State):
    """The estimated `inverse` Hessian (P, P), which is empty before the first step.

    Only its upper triangle is updated.
    """

    inverse: Floats


@dataclass(frozen=True, kw_only=True)
class Bfgs(Method[BfgsState]):
    type: Literal["bfgs"] = "bfgs"

    matrices = 4

    def start(self, problem: Problem, point: State, seed: int) -> BfgsState:
        return BfgsState(point.weights, point.cost, point.gradient, NO_ESTIMATE)

    def step(self, problem: Problem, state: BfgsState) -> BfgsState | None:
        if state.inverse.size:
            direction = blas.dsymv(-1.0, state.inverse, state.gradient)
            if found := search_line(problem, state, direction):
                return _corrected(state.inverse, state, found.point)
        found = search_downhill(problem, state)
        return _corrected(NO_ESTIMATE, state, found.point) if found else None


def _corrected(inverse: Floats, before: State, after: State) -> BfgsState:
    step, change = after.weights - before.weights, after.gradient - before.gradient
    # A step without positive curvature would make the estimate indefinite.
    if (curvature := step @ change) > 0:
        if not inverse.size:
            inverse = np.eye(len(step), order="F")
        mapped = blas.dsymv(1 / curvature, inverse, change)
        partner = (1 + change @ mapped) / (2 * curvature) * step - mapped
        inverse = blas.dsyr2(1.0, step, partner, a=inverse)
    return BfgsState(after.weights, after.cost, after.gradient, inverse)
