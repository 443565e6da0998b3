"""Trains one RBF network to a planned spec."""

import math
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass, replace

import numpy as np

from netfit_engine.common.notices import Notice
from netfit_engine.common.options import given
from netfit_engine.families.base import Fit, NetworkSpec, Task
from netfit_engine.families.rbf.basis import Basis, Ridge, Solution
from netfit_engine.families.rbf.network import RbfNetwork
from netfit_engine.families.rbf.options import (
    AllCenters,
    AnyCenters,
    AutoCenters,
    CountedCenters,
    Direct,
    KMeansCenters,
    Rbf,
    Smoothness,
)
from netfit_engine.families.rbf.placement import Placed, Placer
from netfit_engine.families.rbf.points import Points, check_interpolable
from netfit_engine.families.rbf.sizing import MOST_FOR_GCV
from netfit_engine.families.rbf.solvers.interpolation import interpolate
from netfit_engine.families.rbf.solvers.iterative import iterate
from netfit_engine.families.rbf.solvers.least_squares import LeastSquares
from netfit_engine.families.rbf.solvers.selection import select_centers
from netfit_engine.families.rbf.tuning.tuner import FEW_CENTERS
from netfit_engine.families.rbf.units import column_widths
from netfit_engine.objective.regularizers import Bayesian, WeightDecay
from netfit_engine.optimize.run import Run
from netfit_engine.optimize.stopping import StopReason

# The weight decay, as 2Nλ, that gives trainable centres their initial weights and that Bayesian
# regularization starts from.
LIGHT_RIDGE = 1e-4
# The smoothing is chosen on targets from 0 to 1. Logits span about ten times that range, so their
# smoothing is multiplied by this.
LOGIT_SMOOTHING = 0.1
NARROWING, MOST_NARROWINGS = 0.6, 12
# BLAS gets several threads only if points × centres² reaches this. Its threads synchronize at every
# call, so while a core is busy they make the many small calls of tuning tens of times slower.
LEAST_THREADED_WORK = 2e10


def fit(task: Task[Rbf], run: Run) -> Fit[Rbf]:
    if task.earlier is not None:
        task = replace(task, spec=_as_chosen(task.spec, task.earlier.spec))
    model = task.spec.model
    placer = Placer(task, run, model, Points.of(task.train), np.random.default_rng(task.seed))
    return _Fitter(task, run, model, placer).fit()


def _as_chosen(spec: NetworkSpec[Rbf], earlier: NetworkSpec[Rbf]) -> NetworkSpec[Rbf]:
    """Return a refit's spec: the earlier fit's choices, except for the centres.

    The centres are placed anew because a refit has more points.
    """
    model = replace(earlier.model, centers=spec.model.centers)
    return replace(spec, model=model, regularizer=earlier.regularizer)


@dataclass(frozen=True)
class _Fitter:
    task: Task[Rbf]
    run: Run
    model: Rbf
    placer: Placer

    def fit(self) -> Fit[Rbf]:
        spec = self.task.spec
        is_direct = isinstance(spec.optimizer, Direct)
        if is_direct and isinstance(self.model.centers, AllCenters) and self._is_unpenalized:
            check_interpolable(self.task.train)
        placed, selection_end = self.placer.place(), None
        if placed.to_select:
            problem = self._least_squares(placed.basis, self._ridge(placed.basis), exact=True)
            basis, selection_end = select_centers(problem, placed.to_select, spec, self.run)
            placed = replace(placed, basis=basis)
        fit, strength = self._solve(placed, selection_end) if is_direct else self._iterate(placed)
        network = fit.network
        assert isinstance(network, RbfNetwork)
        return replace(
            fit,
            spec=self._chosen(placed, network, strength),
            codes=np.eye(network.outputs) if spec.task == "classification" else None,
            warnings=(*fit.warnings, *self._count_warnings(network)),
            details={"centers": len(network.centers), **fit.details},
        )

    @property
    def _chooses_strength(self) -> bool:
        return self.task.spec.regularizer == Smoothness()

    @property
    def _is_unpenalized(self) -> bool:
        return getattr(self.task.spec.regularizer, "strength", 0) == 0

    def _ridge(self, basis: Basis) -> Ridge:
        """Return the spec's penalty for this basis. A strength that is yet to be chosen is 0."""
        match self.task.spec.regularizer:
            case Smoothness(strength=strength):
                return Ridge(given(strength, 0.0) / basis.amplitude)
            case WeightDecay(strength=float() | int() as strength):
                return Ridge(2 * len(self.task.train) * strength / basis.amplitude**2, False)
            case Bayesian():
                return Ridge(LIGHT_RIDGE, False)
        return Ridge(0.0, False)

    def _least_squares(self, basis: Basis, ridge: Ridge, *, exact: bool) -> LeastSquares:
        ends_pass = self.placer.end_of_pass(len(basis.centers))
        return LeastSquares(basis, self.placer.points, ridge, exact, ends_pass)

    def _solution(self, placed: Placed, ridge: Ridge) -> tuple[Solution, bool]:
        """Solve for the weights, and also return whether there was time to use all rows."""
        is_large = len(self.placer.points) * len(placed.basis.centers) ** 2 >= LEAST_THREADED_WORK
        with self.task.resources.threaded_blas() if is_large else nullcontext():
            return self._factorised(placed, ridge)

    def _factorised(self, placed: Placed, ridge: Ridge) -> tuple[Solution, bool]:
        basis, count = placed.basis, len(placed.basis.centers)
        if self._chooses_strength and placed.smoothing is not None:
            ridge = Ridge(placed.smoothing)
        is_known = not self._chooses_strength or placed.smoothing is not None
        if placed.is_on_all_points and is_known and (ridge.smoothness or ridge.strength == 0):
            return self._interpolation(basis, ridge.strength), True
        exact = count <= FEW_CENTERS or self.task.spec.precision == "double"
        problem = self._least_squares(basis, ridge, exact=exact)
        if is_known and ridge.strength and self.placer.sizes.solves_by_steps(count):
            return problem.solve_by_steps(), problem.share_seen == 1
        if is_known and not (self._chooses_strength and count <= MOST_FOR_GCV):
            return problem.solve(), problem.share_seen == 1
        # GCV tries every strength, so the pass cannot rely on a penalty to hide its rounding error.
        problem.ridge = replace(ridge, strength=0.0)
        return problem.solve_by_gcv(), problem.share_seen == 1

    def _interpolation(self, basis: Basis, smoothing: float) -> Solution:
        """Interpolate all points, narrowing learned widths while the system is ill-conditioned.

        The widths were learned on neighbourhoods, and all points together may need narrower ones.
        """
        is_learned = self.model.width == "auto" and self.placer.parent is None
        mixed = self.task.spec.precision == "mixed"
        first = solution = interpolate(basis, self.placer.points, smoothing, mixed=mixed)
        for _ in range(MOST_NARROWINGS if is_learned and smoothing == 0 else 0):
            if not solution.stabilized or self.placer.is_out_of_time():
                break
            basis = replace(basis, widths=NARROWING * basis.widths)
            solution = interpolate(basis, self.placer.points, smoothing, mixed=mixed)
        return first if solution.stabilized else solution

    def _solve(self, placed: Placed, selection_end: StopReason | None) -> tuple[Fit[Rbf], float]:
        if selection_end is None:
            self._report(None)
        solution, saw_all_rows = self._solution(placed, self._ridge(placed.basis))
        if selection_end is None or self._chooses_strength:
            self._report(solution)
        reason: StopReason = selection_end or "solved"
        if reason == "cost" and solution.cost > (1 + 1e-9) * (self.task.spec.stopping.cost or 0):
            reason = "no_progress"
        if not saw_all_rows or self.run.stopped:
            reason = "stopped" if self.run.stopped else "max_seconds"
        found = {"effective_parameters": solution.effective_parameters}
        details = {name: value for name, value in found.items() if value is not None}
        warnings: tuple[Notice, ...] = ()
        if solution.stabilized and not self._chooses_strength:
            warnings = (self._stabilized(solution.network),)
        fit = Fit(solution.network, self.task.spec, reason, warnings=warnings, details=details)
        return fit, solution.strength

    def _iterate(self, placed: Placed) -> tuple[Fit[Rbf], float]:
        basis, parent = placed.basis, self.placer.parent
        ridge, start = self._ridge(basis), None
        if self._chooses_strength:
            solution = self._solution(placed, ridge)[0]
            is_logit = self.task.spec.loss == "cross_entropy"
            ridge = Ridge(solution.strength * (LOGIT_SMOOTHING if is_logit else 1))
            start = solution.network if self.model.train_centers else None
        elif self.model.train_centers:
            # With zero weights, the gradient with respect to the centres and widths would be zero.
            light = replace(ridge, strength=max(ridge.strength, LIGHT_RIDGE))
            start = self._least_squares(basis, light, exact=True).solve().network
        if parent is not None and basis.centers is parent.centers:
            start = parent
        return iterate(self.task, self.run, basis, ridge, start), ridge.strength

    def _report(self, solution: Solution | None) -> None:
        """Report the costs of the solution or, given None, of the zero weights that precede it."""
        points, rows, validation_cost = self.placer.points, self.task.validation, None
        if rows is not None and self.run.stage is not None:
            errors = rows.y - (0 if solution is None else solution.network.predict(rows.x))
            validation_cost = float(np.average((errors**2).sum(axis=1), weights=rows.weights)) / 2
        cost = points.cost_of(float(points.weights @ (points.y**2).sum(axis=1)))
        self.run.report(cost if solution is None else solution.cost, validation_cost)

    def _chosen(self, placed: Placed, network: RbfNetwork, strength: float) -> NetworkSpec[Rbf]:
        spec, model = self.task.spec, replace(self.model, centers=self._chosen_centers(placed))
        # Each member of a parent ensemble keeps its own kernel and widths, which a single spec
        # cannot record.
        if self.placer.parent is None or spec.ensemble == 1:
            width = given(model.width, column_widths(network.widths, self.task.encoding))
            model = replace(model, kernel=network.kernel, width=width)
        spec = replace(spec, model=model)
        if self._chooses_strength:
            strength = float(strength * placed.basis.amplitude)
            return replace(spec, regularizer=Smoothness(strength=strength))
        return spec

    def _chosen_centers(self, placed: Placed) -> AnyCenters:
        centers, count = self.model.centers, len(placed.basis.centers)
        if isinstance(centers, KMeansCenters) and centers.least_rows > 1:
            # Small clusters are dropped, so asking for the remaining count would give even fewer.
            return centers
        if isinstance(centers, CountedCenters):
            return replace(centers, count=count)
        if not isinstance(centers, AutoCenters) or self.placer.parent is not None:
            return centers
        # Record `all` only if it could be submitted again: its memory is estimated from the number
        # of rows, and without a penalty it refuses rows with equal inputs and different targets.
        has_few_equals = 2 * count > len(self.task.train) and not self._is_unpenalized
        if placed.is_on_all_points and has_few_equals:
            return AllCenters()
        return KMeansCenters(count=count)

    def _count_warnings(self, network: RbfNetwork) -> Iterator[Notice]:
        centers, points = self.model.centers, len(self.placer.points)
        asked = given(centers.count, 0) if isinstance(centers, CountedCenters) else 0
        if asked > points >= len(network.centers):
            message = (
                f"The training rows have only {points:,} distinct inputs for {asked:,} centres."
            )
            yield Notice("fewer_centers", message)

    def _stabilized(self, network: RbfNetwork) -> Notice:
        width = math.exp(np.log(network.widths).mean())
        return Notice(
            "ill_conditioned",
            f"At a width of {width:.3g} in scaled units, these centres are too alike to solve for "
            "their weights as asked. Just enough damping was added to keep numerical noise out, "
            "so the fit is not exact. Use a smaller width, or the regularizer smoothness.",
        )
