"""The memory and time that an RBF fit takes, and how many centres those allow."""

import bisect
import math
from collections.abc import Callable
from dataclasses import dataclass

from netfit_engine.common.options import given
from netfit_engine.families.base import NetworkSpec
from netfit_engine.families.rbf.options import AutoCenters, OlsCenters, Rbf, Smoothness
from netfit_engine.families.rbf.pace import Work
from netfit_engine.families.rbf.solvers.least_squares import BLOCK_ROWS, SAMPLED_PER_CENTER
from netfit_engine.families.rbf.tuning.tuner import FEW_CENTERS, REFINING
from netfit_engine.objective.misfit import JACOBIAN_ROWS
from netfit_engine.objective.regularizers import Bayesian, NoRegularizer
from netfit_engine.optimize.method import Method

# The floating-point operations that a fit may take by default: about half a minute on one core.
USUAL_WORK = 1.3e12
# A longer table may take that much work for every this many points. Otherwise more rows would get
# fewer centres.
POINTS_PER_USUAL_WORK = 250_000
# With at least this many points per centre, a few conjugate-gradient passes over them cost less
# than a factorisation.
POINTS_FOR_STEPS, USUAL_PASSES = 60, 4
# A kernel evaluation counts as this many operations. It is fixed, so all machines choose alike.
KERNEL_WORK = 150
# Generalised cross-validation (GCV) needs a singular value decomposition, which costs more than the
# fit beyond this many centres.
MOST_FOR_GCV, SVD_WORK = 1200, 15
# Iterative methods get few centres, because each of their many steps visits all rows and centres.
MOST_ITERATIVE = 500
MOST_MOVING_NUMBERS = 600
USUAL_CANDIDATES = 2000
TUNING_NUMBERS = 8 * REFINING.size * REFINING.groups * FEW_CENTERS
VECTORS = 150


@dataclass(frozen=True)
class Sizes:
    """Size estimates for a job on at most `points` distinct inputs.

    The spec's optimizer and regularizer must already be chosen.
    """

    spec: NetworkSpec[Rbf]
    points: int
    inputs: int
    outputs: int

    @property
    def model(self) -> Rbf:
        return self.spec.model

    @property
    def is_iterative(self) -> bool:
        return isinstance(self.spec.optimizer, Method)

    def interpolates(self, count: int) -> bool:
        """Return whether the weights come from one (n, n) system rather than from least squares."""
        suits = isinstance(self.spec.regularizer, Smoothness | NoRegularizer)
        return suits and count >= self.points and not isinstance(self.model.centers, OlsCenters)

    def solves_by_steps(self, count: int) -> bool:
        """Return whether least squares uses conjugate gradients, which need a known smoothing."""
        is_plain = isinstance(self.spec.regularizer, Smoothness) and self._terms == 1
        suits = is_plain and self.spec.precision == "mixed" and not self.is_iterative
        is_long = MOST_FOR_GCV < count <= self.points / POINTS_FOR_STEPS
        return suits and is_long and not isinstance(self.model.centers, OlsCenters)

    def candidates(self, count: int) -> int:
        """Return the number of candidates from which orthogonal least squares selects `count`."""
        affordable = math.isqrt(int(USUAL_WORK / 4 / self.points))
        return min(self.points, max(2 * count, min(USUAL_CANDIDATES, affordable)))

    def parameters(self, count: int) -> int:
        moving = (count + 1) * self.inputs if self.model.train_centers else 0
        return self.outputs * (count + self._terms) + moving

    def memory_bytes(self, count: int) -> int:
        columns = self._solved(count) + self._terms + self.outputs
        if self.interpolates(count):
            numbers = count**2 + 8 * count * (self._terms + self.outputs)
        else:
            numbers = (5 + self.solves_by_steps(count)) * columns**2 + BLOCK_ROWS * columns
        if isinstance(method := self.spec.optimizer, Method):
            size = self.parameters(count)
            is_bayesian = isinstance(self.spec.regularizer, Bayesian)
            stepping = VECTORS * size + 8 * JACOBIAN_ROWS * columns + 4 * count**2
            stepping += (max(method.matrices, 4 * is_bayesian)) * size**2
            if method.curvature or is_bayesian:
                blocks = 7 if self.model.train_centers else 2
                stepping += 4 * size**2 + blocks * JACOBIAN_ROWS * size
            numbers = max(numbers, stepping)
        # Merging equal rows takes a copy of them and some indices; samples take copies too.
        per_point = 2 * self.inputs + 2 * self.outputs + 8
        sampled = 4 * self.inputs * min(self.points, 10 * count + 10_000)
        return 8 * (max(numbers, TUNING_NUMBERS) + self.points * per_point + sampled)

    def work(self, count: int) -> Work:
        """Return the work of placing the centres, solving directly and scoring all rows."""
        per_value = 2 * (self.inputs + self.outputs)
        if self.interpolates(count):
            return Work(count**3 / 3 + 2 * per_value * count**2, 2 * count**2)
        solved = self._solved(count)
        by_qr = count <= FEW_CENTERS or not isinstance(self.spec.regularizer, Smoothness)
        factorised, passes = self.points, 1
        if self.solves_by_steps(count):
            factorised, passes = SAMPLED_PER_CENTER * count, USUAL_PASSES
        products = (3 if by_qr else 1) * factorised * solved**2 + self.factorising(solved)
        values = solved * ((passes + 1.5) * self.points + 20 * count)
        return Work(products + per_value * values, values)

    def factorising(self, count: int) -> float:
        """Return the operations that least squares needs after its pass over the rows."""
        by_gcv = self.spec.regularizer == Smoothness() and count <= MOST_FOR_GCV
        return (2.5 + SVD_WORK * by_gcv) * count**3

    def usual_count(
        self, memory_bytes: int, is_in_time: Callable[[Work], bool] = lambda _: True
    ) -> int:
        """Return as many centres as are useful, within the limits on memory, time and work."""

        def allows(count: int) -> bool:
            work = self.work(count)
            most = USUAL_WORK
            if self.solves_by_steps(count):
                most *= max(1, self.points / POINTS_PER_USUAL_WORK)
            is_usual = work.operations + KERNEL_WORK * work.values <= most
            return is_usual and is_in_time(work) and self.memory_bytes(count) <= memory_bytes

        wanted = self._wanted()
        return wanted if allows(wanted) else largest(allows, min(wanted, self.points // 2)) or 1

    @property
    def _terms(self) -> int:
        return 1 + self.inputs * (given(self.model.degree, 0) == 1)

    def _solved(self, count: int) -> int:
        return self.candidates(count) if isinstance(self.model.centers, OlsCenters) else count

    def _wanted(self) -> int:
        few = min(self.points, math.ceil(2 * math.sqrt(self.points)))
        if isinstance(self.model.centers, OlsCenters):
            most = MOST_ITERATIVE if self.spec.stopping.cost is None else USUAL_CANDIDATES // 2
            return min(self.points, most)
        if self.model.train_centers:
            return min(few, max(8, MOST_MOVING_NUMBERS // (self.inputs + self.outputs)))
        # With no penalty, only a small number of centres keeps the network from fitting noise.
        if isinstance(self.spec.regularizer, NoRegularizer):
            return min(few, MOST_ITERATIVE) if self.is_iterative else few
        takes_all = isinstance(self.spec.regularizer, Smoothness) and isinstance(
            self.model.centers, AutoCenters
        )
        wanted = self.points if takes_all else max(few, self.points // 2)
        if self.is_iterative:
            return min(wanted, MOST_ITERATIVE, max(50, 5 * MOST_ITERATIVE // self.outputs))
        return wanted


def largest(allows: Callable[[int], bool], most: int) -> int:
    """Return the largest allowed count up to `most`, or 0 if there is none."""
    return bisect.bisect_left(range(1, most + 1), True, key=lambda count: not allows(count))
