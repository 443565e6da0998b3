"""Conjugate gradients: each direction is the negative gradient plus β times the last direction."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from netfit_engine.common.arrays import Floats
from netfit_engine.common.options import option
from netfit_engine.optimize.line_search import search_downhill, search_line
from netfit_engine.optimize.method import Method, State
from netfit_engine.optimize.problem import Problem

# Powell's restart test: conjugacy is lost if successive gradients overlap by more than this.
LOST_CONJUGACY = 0.2
# Møller's σ. Gradients in float32 need a longer probe than his 1e-4.
PROBE_LENGTH = 1e-3
FIRST_DAMPING = 1e-6
SMALLEST_DAMPING = 1e-30
LARGEST_DAMPING = 1e30


@dataclass(frozen=True)
class ConjugateState(State):
    """The last direction, the gradient where it began, and the steps since a restart."""

    direction: Floats
    last_gradient: Floats
    streak: int


@dataclass(frozen=True)
class LineSearchState(ConjugateState):
    """`linear_gain` is the last step's first-order gain, which the next is expected to match."""

    linear_gain: float


@dataclass(frozen=True)
class ScaledState(ConjugateState):
    damping: float


@dataclass(frozen=True, kw_only=True)
class ConjugateGradient(Method[LineSearchState]):
    type: Literal["conjugate_gradient"] = "conjugate_gradient"
    beta: Literal["polak_ribiere", "fletcher_reeves", "hestenes_stiefel"] = option(
        "polak_ribiere", "The formula for β, the weight of the previous direction."
    )
    restart_every: int | None = option(
        None,
        "Restart from the negative gradient after this many steps. By default it is the number of "
        "weights.",
        ge=1,
    )
    line_tolerance: float = option(
        0.1,
        "A line search ends once the slope is at most this fraction of the initial slope.",
        gt=0,
        lt=0.5,
    )

    usual_iterations = 2000

    def start(self, problem: Problem, point: State, seed: int) -> LineSearchState:
        weights, gradient = point.weights, point.gradient
        return LineSearchState(weights, point.cost, gradient, -gradient, gradient, 0, 0.0)

    def step(self, problem: Problem, state: LineSearchState) -> LineSearchState | None:
        direction, streak = _next_direction(state, self.beta, self.restart_every)
        slope, found = float(state.gradient @ direction), None
        if state.linear_gain and slope:
            length = state.linear_gain / -slope
            found = search_line(problem, state, direction, length, self.line_tolerance)
        if found is None:
            direction, streak = -state.gradient, 1
            if (found := search_downhill(problem, state, self.line_tolerance)) is None:
                return None
        point, gain = found.point, -found.length * float(state.gradient @ direction)
        return LineSearchState(
            point.weights, point.cost, point.gradient, direction, state.gradient, streak, gain
        )


@dataclass(frozen=True, kw_only=True)
class ScaledConjugateGradient(Method[ScaledState]):
    """Møller's method: the step's length comes from a damped curvature, with no line search."""

    type: Literal["scaled_conjugate_gradient"] = "scaled_conjugate_gradient"

    usual_iterations = 2000

    def start(self, problem: Problem, point: State, seed: int) -> ScaledState:
        weights, gradient = point.weights, point.gradient
        return ScaledState(weights, point.cost, gradient, -gradient, gradient, 0, FIRST_DAMPING)

    def step(self, problem: Problem, state: ScaledState) -> ScaledState | None:
        direction, streak = _next_direction(state, "polak_ribiere", None)
        advanced = _damped_step(problem, state, direction, streak)
        if advanced is None and streak > 1:
            return _damped_step(problem, state, -state.gradient, 1)
        return advanced


def _next_direction(
    state: ConjugateState, rule: str, restart_every: int | None
) -> tuple[Floats, int]:
    """Return a descent direction, and the number of steps since the last restart, this included."""
    if 0 < state.streak < (restart_every or len(state.weights)):
        share = _share_of_last(state, rule)
        direction = share * state.direction - state.gradient
        if share and state.gradient @ direction < 0:
            return direction, state.streak + 1
    return -state.gradient, 1


def _share_of_last(state: ConjugateState, rule: str) -> float:
    gradient, last = state.gradient, state.last_gradient
    if rule == "fletcher_reeves":
        # After a poor step the other rules give a β near zero, but this one would stall.
        is_lost = abs(gradient @ last) > LOST_CONJUGACY * (gradient @ gradient)
        above, below = 0.0 if is_lost else gradient @ gradient, last @ last
    elif rule == "polak_ribiere":
        above, below = max(0.0, float(gradient @ (gradient - last))), last @ last
    else:
        above, below = gradient @ (gradient - last), state.direction @ (gradient - last)
    return float(above / below) if below else 0.0


def _damped_step(
    problem: Problem, state: ScaledState, direction: Floats, streak: int
) -> ScaledState | None:
    if not (size := float(np.linalg.norm(direction))) > 0:
        return None
    unit = direction / size
    slope = float(state.gradient @ unit)
    _, probed = problem.cost_and_gradient(state.weights + PROBE_LENGTH * unit)
    curvature = float((probed - state.gradient) @ unit) / PROBE_LENGTH
    damping = max(state.damping, -2 * curvature)
    while damping < LARGEST_DAMPING:
        length = -slope / (curvature + damping)
        predicted_gain = -0.5 * length * slope
        if state.cost - predicted_gain == state.cost:
            return None
        weights = state.weights + length * unit
        cost, gradient = problem.cost_and_gradient(weights)
        # The ratio is bounded below, so that one overflow does not freeze the steps that follow.
        ratio = max(-9.0, (state.cost - cost) / predicted_gain)
        if ratio >= 0.75:
            damping = max(damping / 4, SMALLEST_DAMPING)
        elif ratio < 0.25:
            damping += (curvature + damping) * (1 - ratio)
        if cost < state.cost:
            return ScaledState(weights, cost, gradient, direction, state.gradient, streak, damping)
    return None
