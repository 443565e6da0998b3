"""SOAP (Vyas and others, 2024): Adam, run in the eigenbases of each layer's gradients.

For a layer's gradient G, running means of GGᵀ and GᵀG are the two Kronecker factors of an estimate
of its curvature. Adam scales each coordinate separately, which works far better along their
eigenvectors than along the weights themselves. Parameters outside the matrices get plain Adam.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
from scipy.linalg import eigh

from netfit_engine.common.arrays import Floats
from netfit_engine.common.options import Auto, given, option
from netfit_engine.common.threads import in_order
from netfit_engine.optimize.batches import batches
from netfit_engine.optimize.cholesky import with_diagonal
from netfit_engine.optimize.method import Method, State
from netfit_engine.optimize.problem import Problem

# The steps between updates of the factors, and between those of their eigenvectors. The
# eigenvectors change fast at first, so they are also updated at the steps in EARLY_BASES.
FACTOR_STEPS, BASIS_STEPS, EARLY_BASES = 4, 32, (1, 4, 12)
FACTOR_MEMORY = 0.95
# A longer side of a matrix is left unrotated, since its eigenvectors cost the cube of its length.
LONGEST_SIDE = 600
# As fractions of the run: the rate rises until WARM_UP, and falls to zero from FALL_FROM on.
WARM_UP, FALL_FROM = 0.05, 0.3
FLOOR = 1e-9
# Rotations with fewer multiply-adds than this finish before another thread could wake up.
THREADED_WORK = 20_000_000


@dataclass(frozen=True)
class SoapState(State):
    """The updates move `latest`, and `weights` is its running mean.

    `mean` and `square` are Adam's moments in the eigenbases, kept as decaying sums. `factors` and
    `bases` hold the square matrices of all layers, flattened and concatenated.
    """

    seed: int
    epoch: int
    updates: int
    latest: Floats
    mean: Floats
    square: Floats
    factors: Floats
    bases: Floats


@dataclass(frozen=True, kw_only=True)
class Soap(Method[SoapState]):
    type: Literal["soap"] = "soap"
    learning_rate: float = option(
        0.02,
        "The peak learning rate. The rate falls to zero at `stopping.max_iterations`, if that is "
        "set.",
        gt=0,
    )
    beta1: float = option(0.9, "The decay rate of the gradient's running mean.", ge=0, lt=1)
    beta2: float = option(
        0.95, "The decay rate of the squared gradient's running mean.", ge=0, lt=1
    )
    batch_size: int = option(256, "Rows for each update.", ge=1)
    decay: float | Auto = option(
        "auto",
        "Decoupled weight decay: each update shrinks the layers' weights by this times the "
        "learning rate. By default 0, except in a `wide` model.",
        ge=0,
        le=10,
    )
    averaging: float = option(
        0.1,
        "The result is a running mean of the weights over about this share of the updates.",
        ge=0,
        le=1,
    )

    descends = False
    usual_iterations = 300

    def over(self, iterations: int | None) -> "Soap":
        return _Scheduled(**vars(self), epochs=iterations)

    def start(self, problem: Problem, point: State, seed: int) -> SoapState:
        sides = [side for _, shape in problem.matrices for side in shape if side <= LONGEST_SIDE]
        bases = np.concatenate([np.empty(0), *(np.eye(side).ravel() for side in sides)])
        weights, zeros = point.weights, np.zeros_like(point.weights)
        return SoapState(
            weights, point.cost, point.gradient, seed, 0, 0, weights, zeros, zeros, 0 * bases, bases
        )

    def step(self, problem: Problem, state: SoapState) -> SoapState | None:
        if not state.gradient.any():
            return None
        held = state.weights, state.latest, state.mean, state.square, state.factors, state.bases
        average, latest, mean, square, factors, bases = (
            np.array(one, problem.precision) for one in held
        )
        layers = _layers(problem, factors, bases)
        is_large = (
            sum(sum(layer.shape) * math.prod(layer.shape) for layer in layers) > THREADED_WORK
        )
        each = partial(_for_each, layers, problem.threads if is_large else 1)
        epoch = list(batches(problem, self.batch_size, state.seed, state.epoch))
        for index, rows in enumerate(epoch):
            updates = state.updates + index + 1
            rate = self.learning_rate * self._rate_share(state.epoch + (index + 0.5) / len(epoch))
            gradient = problem.batch_gradient(
                latest, np.arange(problem.rows) if rows is None else rows
            )
            move = self._direction(gradient.astype(latest.dtype), mean, square, each, updates)
            for layer in layers:
                latest[layer.span] *= 1 - rate * given(self.decay, 0.0)
            move *= rate * math.sqrt(_terms(self.beta2, updates)) / _terms(self.beta1, updates)
            latest -= move
            move = np.subtract(latest, average, out=move)
            move *= 1 / (1 + self.averaging * (updates - 1))
            average += move
        weights = average.astype(np.float64)
        cost, gradient = problem.cost_and_gradient(weights)
        counts = state.seed, state.epoch + 1, updates
        return SoapState(weights, cost, gradient, *counts, latest, mean, square, factors, bases)

    def _rate_share(self, epochs_done: float) -> float:
        return 1.0

    def _direction(
        self, gradient: Floats, mean: Floats, square: Floats, each: "_ForEach", updates: int
    ) -> Floats:
        """Update the moments and the layers, and return the direction in place of `gradient`."""
        renews = updates % BASIS_STEPS == 0 or updates in EARLY_BASES

        def into_basis(layer: _Layer) -> None:
            if renews or updates % FACTOR_STEPS == 0:
                layer.observe(gradient)
            if renews:
                layer.renew(mean, square)
            layer.rotate(gradient)

        each(into_basis)
        mean *= self.beta1
        mean += gradient
        gradient *= gradient
        # The floor also keeps an idle weight's moments from the slow subnormal range.
        gradient += FLOOR**2 / (1 - self.beta2)
        square *= self.beta2
        square += gradient
        direction: Floats = np.divide(mean, np.sqrt(square, out=gradient), out=gradient)
        each(lambda layer: layer.rotate(direction, back=True))
        return direction


@dataclass(frozen=True, kw_only=True)
class _Scheduled(Soap):
    epochs: int | None

    def _rate_share(self, epochs_done: float) -> float:
        done = epochs_done / self.epochs if self.epochs else FALL_FROM
        return min(done / WARM_UP, 1.0, (1 - done) / (1 - FALL_FROM))


@dataclass(frozen=True)
class _Layer:
    """`sides` has, for each axis that is rotated, views of its factor and its eigenvectors."""

    span: slice
    shape: tuple[int, int]
    sides: dict[int, tuple[Floats, Floats]]

    def observe(self, gradient: Floats) -> None:
        for axis, (factor, _) in self.sides.items():
            along = self._along(axis, gradient)
            factor *= FACTOR_MEMORY
            factor += along @ along.T

    def renew(self, mean: Floats, square: Floats) -> None:
        """Recompute the eigenvectors, and transform both moments to the new basis."""
        for axis, (factor, basis) in self.sides.items():
            if not 0 < (size := float(factor.trace())) < math.inf:
                continue
            shifted = with_diagonal(factor / size, 1e-8)
            vectors = eigh(shifted, driver="evd", overwrite_a=True, check_finite=False)[1]
            change = vectors.T @ basis
            for moment, carry in (mean, change), (square, change * change):
                along = self._along(axis, moment)
                along[:] = carry @ along
            basis[:] = vectors

    def rotate(self, vector: Floats, *, back: bool = False) -> None:
        matrix = result = self._along(0, vector)
        for axis, (_, basis) in self.sides.items():
            into = matrix if result is not matrix else None
            basis = basis.T if back else basis
            result = np.matmul(*((result, basis) if axis else (basis.T, result)), out=into)
        if result is not matrix:
            matrix[:] = result

    def _along(self, axis: int, vector: Floats) -> Floats:
        matrix = vector[self.span].reshape(self.shape)
        return matrix.T if axis else matrix


def _terms(memory: float, updates: int) -> float:
    """Return the total weight of a decaying sum's terms. Dividing by it gives the mean."""
    return (1 - memory**updates) / (1 - memory)


_ForEach = Callable[[Callable[[_Layer], None]], None]


def _for_each(layers: list[_Layer], threads: int, work: Callable[[_Layer], None]) -> None:
    list(in_order(work, layers, threads))


def _layers(problem: Problem, factors: Floats, bases: Floats) -> list[_Layer]:
    layers, at = [], 0
    for start, shape in problem.matrices:
        sides = {}
        for axis, side in enumerate(shape):
            if side <= LONGEST_SIDE:
                factor, basis = (
                    one[at : at + side**2].reshape(side, side) for one in (factors, bases)
                )
                sides[axis], at = (factor, basis), at + side**2
        layers.append(_Layer(slice(start, start + math.prod(shape)), shape, sides))
    return layers
