"""Chooses an RBF network's kernel, widths and centres, from the spec, a parent or the data."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from netfit_engine.common.arrays import Floats
from netfit_engine.common.options import given, settled
from netfit_engine.families.base import Task
from netfit_engine.families.rbf.basis import Basis, Ridge
from netfit_engine.families.rbf.network import RbfNetwork
from netfit_engine.families.rbf.options import (
    AllCenters,
    CountedCenters,
    GivenCenters,
    KMeansCenters,
    OlsCenters,
    RandomCenters,
    Rbf,
    Smoothness,
)
from netfit_engine.families.rbf.pace import Pace, Work
from netfit_engine.families.rbf.points import Points
from netfit_engine.families.rbf.sizing import POINTS_FOR_STEPS, Sizes
from netfit_engine.families.rbf.solvers.least_squares import SAMPLED_PER_CENTER, LeastSquares
from netfit_engine.families.rbf.tuning.clustering import k_means, shared_centers
from netfit_engine.families.rbf.tuning.tuner import FEW_CENTERS, USUAL_KERNELS, Tuned, Tuner
from netfit_engine.families.rbf.units import encoded_points, input_columns, input_widths
from netfit_engine.objective.regularizers import NoRegularizer
from netfit_engine.optimize.run import Run

# The fraction of the remaining time that the solve may plan to take, before and after the widths
# are learned.
SHARE_BEFORE_TUNING, SHARE_AFTER_TUNING = 0.55, 0.8
# The later rounds of k-means gain little, so it stops after this fraction of the remaining time.
CLUSTERING_SHARE = 0.12
LEAST_SECONDS, SECONDS_ONCE_STOPPED = 0.05, 0.5
RETRIES, TRIAL_CENTERS = 2, 1000


@dataclass(frozen=True)
class Placed:
    """A basis whose weights are still to be found.

    `smoothing` is the best value by leave-one-out validation, if there were enough centres to use
    that. If `to_select` is above 0, the basis holds candidates, of which at most that many are
    kept.
    """

    basis: Basis
    smoothing: float | None
    is_on_all_points: bool
    to_select: int = 0


@dataclass(frozen=True)
class Placer:
    task: Task[Rbf]
    run: Run
    model: Rbf
    points: Points
    random: np.random.Generator
    pace: Pace = field(default_factory=Pace)

    def place(self) -> Placed:
        tuned, smoothing = self._tune()
        centers, to_select = self._known_centers, 0
        if centers is None:
            count = self._count(SHARE_AFTER_TUNING)
            if isinstance(self.model.centers, OlsCenters):
                to_select, count = count, self.sizes.candidates(count)
            if isinstance(self.model.centers, RandomCenters | OlsCenters):
                centers = self.points.sample(count, self.random).x
            else:
                ends = self._once_spent(1.0 if self.sizes.is_iterative else CLUSTERING_SHARE)
                centers = k_means(self.points, tuned.widths, count, self.random, ends)
                if self._least_rows > 1:
                    centers = shared_centers(self.points, centers, tuned.widths, self._least_rows)
        basis = Basis(tuned.kernel, centers, tuned.widths, settled(self.model.degree))
        return Placed(basis, smoothing, centers is self.points.x and not to_select, to_select)

    def is_out_of_time(self) -> bool:
        return self.run.should_stop() or self.run.seconds_left <= 0

    def end_of_pass(self, count: int) -> Callable[[], bool]:
        """Return a test of whether a pass over the rows must end to leave time for factorising."""
        if not 0 < (left := self.run.seconds_left) < math.inf:
            return self.is_out_of_time
        needed = self.pace.timer()(Work(self.sizes.factorising(count)))
        return self._once_spent(max(0.5, 1 - needed / left))

    @property
    def parent(self) -> RbfNetwork | None:
        return self.task.start if isinstance(self.task.start, RbfNetwork) else None

    @cached_property
    def sizes(self) -> Sizes:
        points = self.points
        return Sizes(self.task.spec, len(points), points.x.shape[1], points.y.shape[1])

    @cached_property
    def _known_centers(self) -> Floats | None:
        centers, task = self.model.centers, self.task
        if isinstance(centers, GivenCenters):
            return encoded_points(centers.points, task.encoding)
        if isinstance(centers, AllCenters):
            return self.points.x
        return None if self.parent is None else self.parent.centers

    @property
    def _least_rows(self) -> int:
        return self.model.centers.least_rows if isinstance(self.model.centers, KMeansCenters) else 1

    def _count(self, time_share: float) -> int:
        if self._known_centers is not None:
            return len(self._known_centers)
        most = max(1, len(self.points) // self._least_rows)
        if isinstance(self.model.centers, CountedCenters) and self.model.centers.count != "auto":
            return min(self.model.centers.count, most)
        memory_bytes = self.task.resources.memory_bytes
        return min(self.sizes.usual_count(memory_bytes, self._allowance(time_share)), most)

    def _once_spent(self, time_share: float) -> Callable[[], bool]:
        """Return a test of whether the run is stopped or has used this share of its time left."""
        deadline = self.run.seconds + time_share * self.run.seconds_left
        return lambda: self.run.should_stop() or self.run.seconds >= deadline

    def _allowance(self, time_share: float) -> Callable[[Work], bool]:
        """Return a test of whether some work fits in this share of the time now left."""
        seconds = max(time_share * self.run.seconds_left, LEAST_SECONDS)
        # A resumed fit must place the same centres for its checkpoint's weights, so iterative fits
        # ignore the clock.
        if self.sizes.is_iterative:
            seconds = math.inf
        if self.run.stopped:
            seconds = min(seconds, SECONDS_ONCE_STOPPED)
        if math.isinf(seconds):
            return lambda _: True
        seconds_for = self.pace.timer()
        return lambda work: seconds_for(work) <= seconds

    def _tune(self) -> tuple[Tuned, float | None]:
        model, regularizer = self.model, self.task.spec.regularizer
        kernels = USUAL_KERNELS if model.kernel == "auto" else (model.kernel,)
        widths = None if model.width == "auto" else input_widths(model.width, self.task.encoding)
        if self.parent is not None:
            kernels, widths = (
                (self.parent.kernel,),
                self.parent.widths if widths is None else widths,
            )
        smoothing = None
        if isinstance(regularizer, Smoothness):
            smoothing = given(regularizer.strength, None)
        count, known = self._count(SHARE_BEFORE_TUNING), self._known_centers
        if isinstance(regularizer, NoRegularizer) and count == len(self.points):
            smoothing = 0.0
        if isinstance(model.centers, OlsCenters) and known is None:
            count = min(count, FEW_CENTERS, max(1, len(self.points) // 2))
        tuner = Tuner(
            self.points,
            input_columns(self.task.encoding),
            settled(model.degree),
            count,
            None if known is self.points.x else known,
            widths,
            smoothing,
            self.run,
            self.random,
            self._allowance,
        )
        needs_smoothing = isinstance(regularizer, Smoothness) and smoothing is None
        if widths is not None and (tuner.has_few_centers or not needs_smoothing):
            return Tuned(kernels[0], widths, 0.0), None
        tuned = tuner.tune(kernels)
        has_time = math.isinf(self.run.seconds_left) and not self.run.stopped
        is_long = count > TRIAL_CENTERS and len(self.points) >= POINTS_FOR_STEPS * TRIAL_CENTERS
        if widths is None and needs_smoothing and has_time and is_long:
            # A few neighbourhoods can misrepresent a long table, and retries add little cost.
            others = [replace(tuner, count=TRIAL_CENTERS).tune(kernels) for _ in range(RETRIES)]
            trial = self.points.sample(2 * SAMPLED_PER_CENTER * TRIAL_CENTERS, self.random)
            tuned = min(tuned, *others, key=partial(self._trial_error, trial))
        return tuned, None if tuner.has_few_centers else tuned.smoothing

    def _trial_error(self, points: Points, tuned: Tuned) -> float:
        """Fit a smaller network to half of the points, and return its error on the other half."""
        known, fresh = points[::2], points[1::2]
        centers = k_means(known, tuned.widths, TRIAL_CENTERS, np.random.default_rng(0))
        basis = Basis(tuned.kernel, centers, tuned.widths, settled(self.model.degree))
        network = LeastSquares(basis, known, Ridge(tuned.smoothing), exact=False).solve().network
        return float(fresh.weights @ ((network.predict(fresh.x) - fresh.y) ** 2).sum(axis=1))
