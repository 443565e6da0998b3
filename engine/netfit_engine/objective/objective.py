"""The cost E(w) that training minimises: the mean loss plus a penalty."""

from dataclasses import dataclass, replace

import numpy as np

from netfit_engine.common.arrays import Floats, Integers, Precision
from netfit_engine.objective.evidence import Evidence
from netfit_engine.objective.misfit import Misfit
from netfit_engine.objective.regularizers import Penalty
from netfit_engine.objective.sampling import Sample
from netfit_engine.optimize.cholesky import with_diagonal
from netfit_engine.optimize.problem import Problem

# Rounding in a float32 JᵀJ moves its eigenvalues by about this fraction of its trace.
FLOAT32_NOISE = 2e-8
# The evidence needs JᵀJ. If the method does not form it anyway, it is computed only this often.
STEPS_PER_EVIDENCE = 20
# How well the data determine each weight changes slowly, and computing it costs three times as much
# as a step's factorisation. So it is updated only this often.
STEPS_PER_INVERSE = 4
STEPS_PER_CHECK = 2
SETTLING_ROUNDS = 3


@dataclass
class _Point:
    """The cached results of the misfit at the latest weights."""

    weights: Floats | None = None
    cost_and_gradient: tuple[float, Floats] | None = None
    gauss_newton: Floats | None = None


class Objective(Problem):
    """The misfit plus a penalty, as a problem for an optimizer.

    With `mixed`, all work is in float32 until `raise_precision` switches to float64 for good. JᵀJ
    alone switches sooner, once the damping and the penalty no longer outweigh its rounding error.
    With `sampling`, JᵀJ is estimated from a sample of the rows. With `free`, the vector holds only
    the weights at those indices, and the others stay 0.
    """

    def __init__(
        self,
        misfit: Misfit,
        penalty: Penalty,
        *,
        second_order: bool,
        mixed: bool = False,
        evidence: Evidence | None = None,
        free: Integers | None = None,
        sampling: bool = False,
    ) -> None:
        self.misfit = misfit
        self.penalty = penalty
        self.rows = len(misfit.rows)
        self.matrices = misfit.architecture.layers if free is None else ()
        self._second_order = second_order
        self._single = self._single_matrix = mixed
        self._evidence = evidence
        self._determined: Floats = np.empty(0)
        self._free = free
        self._sample = Sample.first(self.rows, misfit.architecture.size if sampling else self.rows)
        self._point = _Point()
        # These are the matrix and the damping that produced the current step.
        self._latest: tuple[Floats, float] = np.empty((0, 0)), 0.0

    @property
    def precision(self) -> Precision:
        return np.float32 if self._single else np.float64

    def all_weights(self, weights: Floats) -> Floats:
        if self._free is None:
            return weights
        full = np.zeros(self.misfit.architecture.size)
        full[self._free] = weights
        return full

    def cost_and_gradient(self, weights: Floats) -> tuple[float, Floats]:
        cost, gradient = self._misfit_at(weights)
        return cost + self.penalty.cost(weights), self._with_penalty(gradient, weights)

    def batch_gradient(self, weights: Floats, rows: Integers) -> Floats:
        gradient = self.misfit.on_rows(rows).gradient(self.all_weights(weights), self.precision)
        return self._with_penalty(self._free_part(gradient), weights)

    def gauss_newton(self, weights: Floats, damping: float = 0.0) -> Floats:
        self._latest = self._curvature_at(weights, damping), damping
        return with_diagonal(self._latest[0], self.penalty.stiffness(weights))

    def hessian(self, weights: Floats) -> Floats:
        matrix = self._free_part(self.misfit.hessian(self.all_weights(weights)))
        return with_diagonal(matrix, self.penalty.curvature(weights))

    def observe_step(self, weights: Floats, step: Floats, curvature: float) -> None:
        if self._sample.is_whole:
            return
        matrix, self._sample = self._latest[0], replace(self._sample, draws=self._sample.draws + 1)
        if self._sample.draws % STEPS_PER_CHECK:
            full, move = self.all_weights(weights), self.all_weights(step)
            missed = self.misfit.curvature_along(full, move, self.precision) - step @ matrix @ step
            self._sample = self._sample.resized(1 + float(missed) / curvature)

    def update_penalty(self, weights: Floats, iteration: int) -> bool:
        if self._evidence is None or (not self._second_order and iteration % STEPS_PER_EVIDENCE):
            return False
        if not (self._second_order and len(self._determined) and iteration % STEPS_PER_INVERSE):
            if (determined := self.determined(weights, self._latest[1])) is None:
                return False
            self._determined = determined
        misfit = self._misfit_at(weights)[0]
        strengths = self._evidence.next_strengths(
            self.penalty.strengths, weights, misfit, self._determined
        )
        self.penalty = replace(self.penalty, strengths=strengths)
        return True

    def settle(self, weights: Floats) -> None:
        """Under Bayesian decay, set the strengths to suit weights that are already trained."""
        for _ in range(SETTLING_ROUNDS):
            if self._evidence is None or (determined := self.determined(weights)) is None:
                return
            misfit = self._misfit_at(weights)[0]
            strengths = self._evidence.best_strengths(weights, misfit, determined)
            self.penalty = replace(self.penalty, strengths=strengths)

    def determined(self, weights: Floats, damping: float = 0.0) -> Floats | None:
        """Return each weight's share of the effective parameters, if the decay is Bayesian."""
        if self._evidence is None:
            return None
        matrix, strengths = self._curvature_at(weights, damping), self.penalty.strengths
        if self._single_matrix:
            # A float32 matrix has spurious eigenvalues of about this size. Under a weaker penalty
            # they would count as directions that the data determine.
            strengths = np.maximum(strengths, FLOAT32_NOISE / 2 * float(matrix.trace()))
        return self._evidence.determined(strengths, matrix)

    def raise_precision(self) -> bool:
        was_single, self._single, self._single_matrix = self._single, False, False
        if was_single:
            self._point = _Point()
        return was_single

    def save(self) -> dict[str, Floats]:
        return {
            "strengths": self.penalty.strengths,
            "determined": self._determined,
            "sample": np.array([self._sample.size, self._sample.draws], dtype=np.float64),
            "single": np.array([self._single, self._single_matrix], dtype=np.float64),
        }

    def restore(self, saved: dict[str, Floats]) -> None:
        self.penalty = replace(self.penalty, strengths=saved["strengths"])
        self._determined = saved["determined"]
        self._sample = Sample(self.rows, *map(int, saved["sample"]))
        self._single, self._single_matrix = map(bool, saved["single"])
        self._point = _Point()

    def _known_at(self, weights: Floats) -> _Point:
        if self._point.weights is not weights:
            self._point = _Point(weights)
        return self._point

    def _misfit_at(self, weights: Floats) -> tuple[float, Floats]:
        point = self._known_at(weights)
        if point.cost_and_gradient is None:
            full = self.all_weights(weights)
            cost, gradient = self.misfit.cost_and_gradient(full, self.precision)
            if self._single and not np.isfinite(cost + gradient.sum()):
                cost, gradient = self.misfit.cost_and_gradient(full)
            point.cost_and_gradient = cost, self._free_part(gradient)
        return point.cost_and_gradient

    def _curvature_at(self, weights: Floats, damping: float) -> Floats:
        point = self._known_at(weights)
        if point.gauss_newton is None:
            precision = np.float32 if self._single_matrix else np.float64
            whole = self._sample.is_whole
            misfit = self.misfit if whole else self.misfit.on_rows(self._sample.draw())
            matrix = misfit.gauss_newton(self.all_weights(weights), precision)
            point.gauss_newton = self._free_part(matrix)
        if self._single_matrix and not self._outweighs_rounding(
            point.gauss_newton, weights, damping
        ):
            self._single_matrix, point.gauss_newton = False, None
            return self._curvature_at(weights, damping)
        return point.gauss_newton

    def _outweighs_rounding(self, matrix: Floats, weights: Floats, damping: float) -> bool:
        stiffness = self.penalty.stiffness(weights)[self.penalty.strengths > 0]
        added = damping + (stiffness.min() if len(stiffness) else 0.0)
        return bool(added > FLOAT32_NOISE * matrix.trace())

    def _with_penalty(self, gradient: Floats, weights: Floats) -> Floats:
        total: Floats = np.multiply(self.penalty.stiffness(weights), weights, dtype=gradient.dtype)
        total += gradient
        return total

    def _free_part(self, array: Floats) -> Floats:
        return array if self._free is None else array[np.ix_(*[self._free] * array.ndim)]
