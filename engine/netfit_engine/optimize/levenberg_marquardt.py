"""Levenberg-Marquardt: Gauss-Newton steps, damped until they lower the cost."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from netfit_engine.common.arrays import Floats
from netfit_engine.common.options import option
from netfit_engine.optimize import cholesky
from netfit_engine.optimize.method import Method, State
from netfit_engine.optimize.problem import Problem

SMALLEST_MU = 1e-30
LARGEST_MU = 1e30
# Under `marquardt`, each weight's damping is at least this fraction of the largest. Small initial
# weights have little curvature, and with less damping their first step would saturate units.
DIAGONAL_FLOOR = 0.03


@dataclass(frozen=True)
class DampedState(State):
    """Under `marquardt`, `diagonal` holds the largest curvature that each weight has had so far."""

    mu: float
    diagonal: Floats = field(default_factory=lambda: np.empty(0))


@dataclass(frozen=True, kw_only=True)
class LevenbergMarquardt(Method[DampedState]):
    type: Literal["levenberg_marquardt"] = "levenberg_marquardt"
    damping: Literal["levenberg", "marquardt"] = option(
        "levenberg", "Add μI (`levenberg`) or μ·diag(G) (`marquardt`) to the Gauss-Newton matrix G."
    )
    mu: float = option(0.1, "The initial damping μ.", ge=SMALLEST_MU, le=1e12)
    factor: float | None = option(
        None,
        "Multiply μ by this after a failed step and divide it after a success. "
        "Without it, μ follows the ratio of actual to predicted gain.",
        ge=1.01,
        le=1e6,
    )
    sampling: bool = option(
        True,
        "On a long table, estimate a perceptron's G from as few rows as give good steps. "
        "The cost and the gradient always take all rows.",
    )

    curvature = "gauss_newton"
    matrices = 5
    usual_iterations = 300
    usual_patience = 30

    def start(self, problem: Problem, point: State, seed: int) -> DampedState:
        return DampedState(point.weights, point.cost, point.gradient, self.mu)

    def step(self, problem: Problem, state: DampedState) -> DampedState | None:
        matrix = problem.gauss_newton(state.weights, state.mu)
        scale = self._damping_scale(matrix, state.diagonal)
        mu, growth = state.mu, 2.0
        while mu < LARGEST_MU:
            if (lower := cholesky.factor(matrix, mu * scale)) is not None:
                step = cholesky.solve(lower, -state.gradient)
                predicted_gain = 0.5 * float(step @ (mu * scale * step - state.gradient))
                if state.cost - predicted_gain == state.cost:
                    return None
                weights = state.weights + step
                cost, gradient = problem.cost_and_gradient(weights)
                if cost < state.cost:
                    problem.observe_step(state.weights, step, -float(step @ state.gradient))
                    mu = self._after_success(mu, (state.cost - cost) / predicted_gain)
                    return DampedState(
                        weights, cost, gradient, max(mu, SMALLEST_MU), np.asarray(scale)
                    )
            mu *= self.factor or growth
            growth *= 2
        return None

    def _damping_scale(self, matrix: Floats, earlier: Floats) -> Floats | float:
        if self.damping == "levenberg":
            return 1.0
        # A saturating unit loses its curvature. If its damping fell too, it would take ever longer
        # steps and never recover. So the diagonal only grows, as in MINPACK (Moré, 1978).
        diagonal = matrix.diagonal().astype(np.float64)
        least = (
            earlier
            if np.size(earlier) == len(diagonal)
            else DIAGONAL_FLOOR * (diagonal.max() or 1.0)
        )
        return np.asarray(np.maximum(diagonal, least))

    def _after_success(self, mu: float, gain_ratio: float) -> float:
        if self.factor is not None:
            return mu / self.factor
        # Nielsen's rule: μ falls to a third after a well-predicted step, and at most doubles after
        # a poor one.
        return mu * max(1 / 3, 1 - (2 * min(gain_ratio, 1.0) - 1) ** 3)
