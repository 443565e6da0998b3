"""Gradient descent and Adam: steps set by a learning rate, taken even if they raise the cost."""

import math
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal

import numpy as np

from netfit_engine.common.arrays import Floats, Integers
from netfit_engine.common.options import option
from netfit_engine.optimize.batches import batches
from netfit_engine.optimize.method import JITTER, Method, State
from netfit_engine.optimize.problem import Problem

BATCH_SIZE = (
    "The number of rows for each update. Null uses all rows (batch mode), and 1 is incremental "
    "mode."
)
# Keeps Adam from dividing by zero where a weight has had no gradient.
ADAM_FLOOR = 1e-8
# Smaller values are set to 0. A dead unit's would decay into the slow subnormal range.
NEGLIGIBLE = 1e-20
# The default learning rate comes from the largest curvature found on this many batches.
PROBED_BATCHES = 8
PROBE_STEPS = 8
PROBE_LENGTH = 1e-3
# If a step averages fewer rows than this, the default learning rate shrinks in proportion.
QUIET_ROWS = 10
MOST_HALVINGS = 60


@dataclass(frozen=True)
class Epoch(State):
    """The `seed` and the number of the next `epoch` determine the order of that epoch's rows."""

    seed: int
    epoch: int


@dataclass(frozen=True)
class DescentState(Epoch):
    """A default rate is halved whenever an epoch would raise the cost past `ceiling`."""

    rate: float
    ceiling: float
    velocity: Floats


@dataclass(frozen=True)
class Moments(Epoch):
    """Adam's running means of the gradient and of its square, after this many `updates`.

    The updates move `latest`. With `averaging`, `weights` is the running mean of `latest`.
    """

    updates: int
    latest: Floats
    mean: Floats
    square: Floats


@dataclass(frozen=True, kw_only=True)
class GradientDescent(Method[DescentState]):
    type: Literal["gradient_descent"] = "gradient_descent"
    learning_rate: float | None = option(
        None, "The step size η. By default a stable rate is found from the cost's curvature.", gt=0
    )
    momentum: float = option(0.9, "The share of each update that the next one keeps.", ge=0, lt=1)
    batch_size: int | None = option(None, BATCH_SIZE, ge=1)

    descends = False

    def start(self, problem: Problem, point: State, seed: int) -> DescentState:
        rate = self.learning_rate or self._stable_rate(problem, point, seed)
        ceiling, still = point.cost + JITTER, np.zeros_like(point.weights)
        return DescentState(
            point.weights, point.cost, point.gradient, seed, 0, rate, ceiling, still
        )

    def step(self, problem: Problem, state: DescentState) -> DescentState | None:
        for _ in range(MOST_HALVINGS):
            after = self._epoch(problem, state)
            if after is None or self.learning_rate or after.cost <= max(state.cost, state.ceiling):
                return after
            state = replace(state, rate=state.rate / 2, velocity=np.zeros_like(state.weights))
        return None

    def _epoch(self, problem: Problem, state: DescentState) -> DescentState | None:
        weights, velocity = state.weights, state.velocity
        for rows in batches(problem, self.batch_size, state.seed, state.epoch):
            gradient = state.gradient if rows is None else problem.batch_gradient(weights, rows)
            velocity = self.momentum * velocity - state.rate * gradient
            weights = weights + velocity
        if np.array_equal(weights, state.weights):
            return None
        cost, gradient = problem.cost_and_gradient(weights)
        return DescentState(
            weights,
            cost,
            gradient,
            state.seed,
            state.epoch + 1,
            state.rate,
            state.ceiling,
            velocity,
        )

    def _stable_rate(self, problem: Problem, point: State, seed: int) -> float:
        probed = islice(batches(problem, self.batch_size, seed, 0), PROBED_BATCHES)
        # Scaled data has curvatures of 1 or more once training is under way.
        steepest = max(1.0, *(_steepest_curvature(problem, point, rows) for rows in probed))
        if self.batch_size is None or self.batch_size >= problem.rows:
            return 1 / steepest
        # Momentum repeats each batch's noise 1 / (1 - momentum) times.
        return min(1.0, self.batch_size * (1 - self.momentum) / QUIET_ROWS) / steepest


@dataclass(frozen=True, kw_only=True)
class Adam(Method[Moments]):
    type: Literal["adam"] = "adam"
    learning_rate: float = option(
        0.005, "The step size, which is roughly the most that one update moves a weight.", gt=0
    )
    beta1: float = option(0.9, "The decay rate of the gradient's running mean.", ge=0, lt=1)
    beta2: float = option(
        0.999, "The decay rate of the squared gradient's running mean.", ge=0, lt=1
    )
    batch_size: int | None = option(128, BATCH_SIZE, ge=1)
    averaging: float = option(
        0.0,
        "If above 0, the result is an exponential moving average of the weights, with this decay "
        "rate. 0.99 or more smooths away the noise of the batches.",
        ge=0,
        lt=1,
    )

    descends = False

    def start(self, problem: Problem, point: State, seed: int) -> Moments:
        weights, zeros = point.weights, np.zeros_like(point.weights)
        return Moments(weights, point.cost, point.gradient, seed, 0, 0, weights, zeros, zeros)

    def step(self, problem: Problem, state: Moments) -> Moments | None:
        vectors = np.array([state.latest, state.mean, state.square], problem.precision)
        vectors[np.abs(vectors) < NEGLIGIBLE] = 0
        latest, mean, square = vectors
        before, average, updates = latest.copy(), state.weights.astype(latest.dtype), state.updates
        for rows in batches(problem, self.batch_size, state.seed, state.epoch):
            if rows is not None:
                gradient = problem.batch_gradient(latest, rows)
            elif self.averaging:
                gradient = problem.cost_and_gradient(state.latest.astype(np.float64))[1]
            else:
                gradient = state.gradient
            updates += 1
            latest -= self._update(gradient, mean, square, updates)
            if self.averaging:
                _blend(average, latest, (1 - self.averaging) / (1 - self.averaging**updates))
        if np.array_equal(latest, before):
            return None
        weights = (average if self.averaging else latest).astype(np.float64)
        cost, gradient = problem.cost_and_gradient(weights)
        epoch = state.epoch + 1
        return Moments(weights, cost, gradient, state.seed, epoch, updates, latest, mean, square)

    def _update(self, gradient: Floats, mean: Floats, square: Floats, updates: int) -> Floats:
        """Update both moments in place, and return the amount to subtract from the weights."""
        _blend(mean, gradient, 1 - self.beta1)
        _blend(square, gradient * gradient, 1 - self.beta2)
        unbiased = math.sqrt(1 - self.beta2**updates)
        update: Floats = np.sqrt(square)
        update += ADAM_FLOOR * unbiased
        np.divide(mean, update, out=update)
        update *= self.learning_rate * unbiased / (1 - self.beta1**updates)
        return update


def _blend(mean: Floats, newest: Floats, share: float) -> None:
    change = newest - mean
    change *= share
    mean += change


def _steepest_curvature(problem: Problem, point: State, rows: Integers | None) -> float:
    """Return the Hessian's largest absolute eigenvalue, by power iteration on gradients."""

    def gradient_at(weights: Floats) -> Floats:
        if rows is None:
            return problem.cost_and_gradient(weights)[1]
        return problem.batch_gradient(weights, rows)

    here = change = gradient_at(point.weights)
    for _ in range(PROBE_STEPS):
        if not (size := np.linalg.norm(change)) > 0:
            return 0.0
        change = gradient_at(point.weights + PROBE_LENGTH / size * change) - here
    return float(np.linalg.norm(change)) / PROBE_LENGTH
