"""Newton and Gauss-Newton: solve for the minimum of a quadratic model, then search that line."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Literal

import numpy as np

from netfit_engine.common.arrays import Floats
from netfit_engine.optimize import cholesky
from netfit_engine.optimize.line_search import search_line
from netfit_engine.optimize.method import Method, State
from netfit_engine.optimize.problem import Problem

# The shifts of the diagonal are fractions of the matrix's largest entry.
SMALLEST_SHIFT = 1e-14
FIRST_SHIFT = 1e-3
LARGEST_SHIFT = 1e6
SHIFT_FACTOR = 4.0
# A direction longer than the weight vector must achieve this fraction of its predicted gain.
LEAP_GAIN = 0.9


@dataclass(frozen=True)
class ShiftedState(State):
    """`shift` is added to the diagonal. It is 0 until the matrix or its steps prove unreliable."""

    shift: float


@dataclass(frozen=True, kw_only=True)
class _SecondOrder(Method[ShiftedState]):
    matrices = 5
    usual_iterations = 300
    usual_patience = 30

    @abstractmethod
    def _matrix(self, problem: Problem, state: ShiftedState) -> Floats: ...

    def start(self, problem: Problem, point: State, seed: int) -> ShiftedState:
        return ShiftedState(point.weights, point.cost, point.gradient, 0.0)

    def step(self, problem: Problem, state: ShiftedState) -> ShiftedState | None:
        matrix = self._matrix(problem, state)
        scale = float(max(matrix.max(), -matrix.min())) or 1.0
        shift = state.shift if state.shift > SMALLEST_SHIFT * scale else 0.0
        while shift < LARGEST_SHIFT * scale < np.inf:
            if (lower := cholesky.factor(matrix, shift)) is not None:
                direction = cholesky.solve(lower, -state.gradient)
                found = search_line(problem, state, direction)
                if found and _is_sound(state, direction, found.point):
                    point = found.point
                    shift = _next_shift(shift, state.gradient, direction, found.length)
                    return ShiftedState(point.weights, point.cost, point.gradient, shift)
            shift = SHIFT_FACTOR * shift or FIRST_SHIFT * scale
        return None


@dataclass(frozen=True, kw_only=True)
class Newton(_SecondOrder):
    type: Literal["newton"] = "newton"

    curvature = "hessian"

    def _matrix(self, problem: Problem, state: ShiftedState) -> Floats:
        return problem.hessian(state.weights)


@dataclass(frozen=True, kw_only=True)
class GaussNewton(_SecondOrder):
    type: Literal["gauss_newton"] = "gauss_newton"

    curvature = "gauss_newton"

    def _matrix(self, problem: Problem, state: ShiftedState) -> Floats:
        return problem.gauss_newton(state.weights, state.shift)


def _is_sound(before: State, direction: Floats, after: State) -> bool:
    """Return whether a step is short, or else gains nearly as much as was predicted.

    A nearly singular matrix gives long steps that gain little and saturate units permanently.
    """
    if np.linalg.norm(direction) <= 1 + np.linalg.norm(before.weights):
        return True
    return before.cost - after.cost >= LEAP_GAIN * -0.5 * float(before.gradient @ direction)


def _next_shift(shift: float, gradient: Floats, direction: Floats, length: float) -> float:
    """Return a smaller shift after a full step, or the one that would have given a shorter step."""
    if length >= 1:
        return shift / SHIFT_FACTOR
    curvature = -float(gradient @ direction / (direction @ direction))
    return shift + curvature * (1 / length - 1)
