"""Trains an RBF network's weights, and optionally its centres and widths, by any optimizer."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from netfit_engine.common.arrays import Floats, Integers, Precision
from netfit_engine.common.options import settled
from netfit_engine.families.base import Fit, Task
from netfit_engine.families.rbf.basis import Basis, Ridge
from netfit_engine.families.rbf.network import RbfNetwork
from netfit_engine.families.rbf.options import Rbf
from netfit_engine.families.rbf.polynomial import spanned, without
from netfit_engine.families.rbf.solvers.layout import Layout
from netfit_engine.families.rbf.units import input_columns
from netfit_engine.objective.architecture import UNPENALIZED
from netfit_engine.objective.evidence import Evidence
from netfit_engine.objective.losses import loss_named
from netfit_engine.objective.misfit import Misfit
from netfit_engine.objective.objective import Objective
from netfit_engine.objective.regularizers import (
    Bayesian,
    Decay,
    Elimination,
    Penalty,
    WeightElimination,
)
from netfit_engine.optimize.method import Method
from netfit_engine.optimize.run import Run


def iterate(
    task: Task[Rbf], run: Run, basis: Basis, ridge: Ridge, start: RbfNetwork | None
) -> Fit[Rbf]:
    """Train from `start`, which is a network on this basis, or from zero weights if it is None."""
    spec, rows = task.spec, task.train
    assert isinstance(spec.optimizer, Method)
    layout = Layout(
        basis,
        rows.y.shape[1],
        spanned(basis.centers, basis.kernel.least_degree if ridge.smoothness else -1),
        input_columns(task.encoding) if spec.model.train_centers else None,
    )
    loss = loss_named(settled(spec.loss), spec.huber_delta)
    is_quadratic = loss.is_plain and not spec.model.train_centers
    misfit = (_QuadraticMisfit if is_quadratic else Misfit)(
        layout, loss, rows, task.resources.threads
    )
    objective = _objective(task, misfit, layout, ridge)
    outcome = run.minimize(
        objective,
        spec.optimizer,
        layout.vector(start),
        task.rules(),
        seed=task.seed,
        validation_cost=replace(misfit, rows=task.validation).cost if task.validation else None,
    )
    determined = objective.determined(outcome.weights)
    details = {} if determined is None else {"effective_parameters": float(determined.sum())}
    network = layout.network(outcome.weights)
    return Fit(network, spec, outcome.stop_reason, outcome.best_iteration, details=details)


def _objective(task: Task[Rbf], misfit: Misfit, layout: Layout, ridge: Ridge) -> Objective:
    regularizer, rows, groups = task.spec.regularizer, task.train, layout.groups()
    penalized = (groups != UNPENALIZED).astype(np.float64)
    if ridge.smoothness:
        return _SmoothObjective(misfit, layout, ridge.strength / len(rows))
    penalty: Penalty = Decay(ridge.strength / (2 * len(rows)) * penalized)
    evidence = None
    if isinstance(regularizer, WeightElimination):
        scale = regularizer.scale * layout.basis.amplitude
        penalty = Elimination(regularizer.strength * penalized, scale)
    elif isinstance(regularizer, Bayesian):
        evidence = Evidence(groups, len(rows), None if misfit.loss.is_likelihood else rows.y.size)
    second_order = isinstance(task.spec.optimizer, Method) and bool(task.spec.optimizer.curvature)
    return Objective(misfit, penalty, second_order=second_order, evidence=evidence)


@dataclass(frozen=True)
class _QuadraticMisfit(Misfit):
    """Squared error on fixed centres. Its Hessian is constant, so it is cached."""

    def gauss_newton(self, weights: Floats, precision: Precision = np.float64) -> Floats:
        return self._matrix

    def hessian(self, weights: Floats) -> Floats:
        return self._matrix

    @cached_property
    def _matrix(self) -> Floats:
        return super().gauss_newton(np.zeros(self.architecture.size))


class _SmoothObjective(Objective):
    """The misfit plus (strength / 2)·wᵀΦw, where Φ is the kernel among the current centres."""

    def __init__(self, misfit: Misfit, layout: Layout, strength: float) -> None:
        super().__init__(misfit, Decay(np.zeros(layout.size)), second_order=True)
        self._layout, self._strength = layout, strength

    def cost_and_gradient(self, weights: Floats) -> tuple[float, Floats]:
        cost, gradient = super().cost_and_gradient(weights)
        roughness, its_gradient = self._roughness(weights)
        return cost + roughness, gradient + its_gradient

    def batch_gradient(self, weights: Floats, rows: Integers) -> Floats:
        return super().batch_gradient(weights, rows) + self._roughness(weights)[1]

    def gauss_newton(self, weights: Floats, damping: float = 0.0) -> Floats:
        return self._with_kernel(super().gauss_newton(weights, damping), weights)

    def hessian(self, weights: Floats) -> Floats:
        """Return the Hessian, which is exact only if the centres are fixed."""
        return self._with_kernel(super().hessian(weights), weights)

    def _roughness(self, weights: Floats) -> tuple[float, Floats]:
        layout, count = self._layout, len(self._layout.basis.centers)
        basis, coefficients = layout.parts(weights)
        radial = coefficients[:, :count]
        gradient: Floats = np.zeros(layout.size)
        if layout.columns is None:
            pulled: Floats = radial @ self._fixed_kernel
        else:
            # wᵀΦw is the radial part of the outputs at the centres, summed with the weights w.
            trace = layout.forward(weights, basis.centers.T)
            gradient = trace.gradient(radial)
            gradient[layout.linear_size + basis.centers.size :] /= 2
            pulled = radial @ trace.design[:count].T
        linear = gradient[: layout.linear_size].reshape(layout.outputs, -1)
        linear[:, :count], linear[:, count:] = pulled, 0
        return 0.5 * self._strength * float(np.vdot(radial, pulled)), self._strength * gradient

    def _with_kernel(self, matrix: Floats, weights: Floats) -> Floats:
        layout = self._layout
        moves = layout.columns is not None
        kernel = self._kernel(layout.parts(weights)[0]) if moves else self._fixed_kernel
        for first in range(0, layout.linear_size, layout.terms):
            radial = slice(first, first + len(kernel))
            matrix[radial, radial] += self._strength * kernel
        return matrix

    @cached_property
    def _fixed_kernel(self) -> Floats:
        return self._kernel(self._layout.basis)

    def _kernel(self, basis: Basis) -> Floats:
        tied = self._layout.tied
        return without(tied, without(tied, basis.values(basis.centers)).T)
