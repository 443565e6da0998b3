"""Learns the kernel, one width for each column, and the smoothing."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from netfit_engine.common.arrays import Floats, Integers
from netfit_engine.families.rbf.kernels import KERNELS, KernelName
from netfit_engine.families.rbf.pace import Work
from netfit_engine.families.rbf.points import Points
from netfit_engine.families.rbf.tuning.clustering import k_means, neighbourhoods
from netfit_engine.families.rbf.tuning.criteria import (
    LEAST_SMOOTHING,
    Criterion,
    FewCenters,
    LeaveOneOut,
)
from netfit_engine.optimize.lbfgs import Lbfgs
from netfit_engine.optimize.problem import Problem
from netfit_engine.optimize.run import Run
from netfit_engine.optimize.stopping import Rules

# These kernels go from rough to smooth, to cover both noisy measurements and exact simulations.
USUAL_KERNELS: tuple[KernelName, ...] = ("exponential", "matern32", "gaussian")
FEW_CENTERS = 300
# M centres resolve about as much detail as an interpolation of this many times M points.
POINTS_PER_CENTER = 4
FIRST_SMOOTHING = 0.05
# Standard deviations of the priors on the logs of: each width about their mean, that mean, and the
# smoothing. They keep the widths from overfitting a small table, and do not affect a large one.
WIDTH_SPREAD, COMMON_SPREAD, SMOOTHING_SPREAD = 1.5, 3.0, 6.0
FARTHEST = 30.0
# Tuning ends once a factor of e in the widths would change the error by only about this fraction.
FAINT_GAIN = 1e-3
# When time is short, this many evaluations on a few points are worth more than one or two on many.
FEWEST_SCORES = 8


@dataclass(frozen=True)
class Stage:
    """A tuning stage on `groups` neighbourhoods of `size` points, in a share of the time left."""

    size: int
    groups: int
    iterations: int
    time_share: float

    def within(self, is_in_time: Callable[[Work], bool]) -> "Stage":
        """Return the stage with as many groups as there is time for, and at least one."""
        for groups in range(self.groups, 1, -1):
            pairs = FEWEST_SCORES * groups * self.size**2
            if is_in_time(Work(3 * self.size * pairs, 4 * pairs)):
                return replace(self, groups=groups)
        return replace(self, groups=1)


# With 20 iterations in each stage, the errors on the tuning tables were no lower.
CHOOSING = Stage(size=320, groups=5, iterations=10, time_share=0.1)
REFINING = Stage(size=520, groups=8, iterations=14, time_share=0.3)


@dataclass(frozen=True)
class Tuned:
    kernel: KernelName
    widths: Floats
    smoothing: float


@dataclass(frozen=True)
class Tuner:
    """Learns the `widths` and the `smoothing` where they are None, and keeps them where given.

    `columns` (D,) gives each input's column. `count` is the number of centres that the network will
    have, and `centers` holds them if they are known. `allowance` takes a share of the time left,
    and returns a test of whether some work fits in it.
    """

    points: Points
    columns: Integers
    degree: int
    count: int
    centers: Floats | None
    widths: Floats | None
    smoothing: float | None
    run: Run
    random: np.random.Generator
    allowance: Callable[[float], Callable[[Work], bool]]

    @property
    def has_few_centers(self) -> bool:
        return self.count <= FEW_CENTERS and (
            self.centers is not None or self.count < len(self.points)
        )

    def tune(self, kernels: Sequence[KernelName]) -> Tuned:
        """Tune briefly with each kernel, then further with the best. The history omits this."""
        stage, self.run.stage = self.run.stage, None
        base = self._usual_widths() if self.widths is None else self.widths
        criterion = self._criterion(CHOOSING, base)
        trials = []
        for kernel in kernels:
            search = _Search(self, criterion, kernel, base)
            trials.append((self._minimize(search, search.first_point(), CHOOSING), search))
        best, search = min(trials, key=lambda trial: trial[1].cost(trial[0]))
        search = replace(search, criterion=self._criterion(REFINING, search.tuned(best).widths))
        best = self._minimize(search, best, REFINING)
        self.run.stage = stage
        return search.tuned(best)

    def _usual_widths(self) -> Floats:
        """Return widths at which two typical points are √2 apart and all columns count equally."""
        x = self.points.sample(10_000, self.random).x
        sizes = np.abs(x - x[0]).max(axis=0).clip(min=np.finfo(np.float64).tiny)
        deviations = sizes * ((x - x[0]) / sizes).std(axis=0)
        spreads = np.hypot.reduceat(deviations, np.unique(self.columns, return_index=True)[1])
        return np.asarray(np.where(spreads > 0, spreads, 1)[self.columns] * np.sqrt(len(spreads)))

    def _criterion(self, stage: Stage, widths: Floats) -> Criterion:
        stage = stage.within(self.allowance(stage.time_share))
        if self.has_few_centers:
            points = self.points.sample(stage.size * stage.groups, self.random)
            centers = self.centers
            if centers is None:
                centers = k_means(points, widths, self.count, self.random)
            return FewCenters(points, centers, self.degree)
        points = self.points.sample(POINTS_PER_CENTER * self.count, self.random)
        groups = neighbourhoods(points.x, widths, stage.size, stage.groups, self.random)
        return LeaveOneOut([points[group] for group in groups], self.degree)

    def _minimize(self, search: "_Search", start: Floats, stage: Stage) -> Floats:
        if self.run.stopped or not math.isfinite(search.cost(start)):
            return start
        rules = Rules(gradient_norm=FAINT_GAIN, max_iterations=stage.iterations)
        return self.run.minimize(search, Lbfgs(), start, rules, time_share=stage.time_share).weights


@dataclass
class _Search(Problem):
    """The criterion plus the priors, as a function of the log widths and the log smoothing.

    There is one width for each column. Each value is relative to its default, so that the origin is
    a reasonable guess.
    """

    tuner: Tuner
    criterion: Criterion
    kernel: KernelName
    base: Floats

    def __post_init__(self) -> None:
        self._known: dict[bytes, tuple[float, Floats]] = {}

    def first_point(self) -> Floats:
        """Return the best point of a coarse scan, since wide kernels mistake signal for noise."""
        along = np.ones(self.tuner.columns[-1] + 2)
        along[-1] = 0
        steps = [0.0, -1.5, -3.0]
        if self.tuner.widths is not None:
            along, steps = 1 - along, [0.0, 4.0, -4.0, -9.0, -14.0]
        step = min(steps, key=lambda step: self.cost(step * along))
        # Strict interpolation of close points is only possible with narrow functions.
        while math.isinf(self.cost(step * along)) and step > -FARTHEST / 2:
            step -= 1.5
        return step * along

    def tuned(self, point: Floats) -> Tuned:
        widths = self.base * np.exp(point[self.tuner.columns])
        smoothing = LEAST_SMOOTHING + FIRST_SMOOTHING * np.exp(point[-1])
        if self._holds_smoothing:
            smoothing = (self.tuner.smoothing or 0.0) / np.exp(self._power * np.log(widths).mean())
        return Tuned(self.kernel, widths, float(smoothing))

    def cost_and_gradient(self, weights: Floats) -> tuple[float, Floats]:
        key = weights.tobytes()
        if key not in self._known:
            self._known[key] = self._evaluate(weights)
        return self._known[key]

    @property
    def _holds_smoothing(self) -> bool:
        return self.tuner.smoothing is not None and not self.tuner.has_few_centers

    @property
    def _power(self) -> int:
        return KERNELS[self.kernel].power

    def _evaluate(self, point: Floats) -> tuple[float, Floats]:
        if not np.abs(point).max() <= FARTHEST:
            return math.inf, 0 * point
        tuned = self.tuned(point)
        smoothing = max(tuned.smoothing, 1e-6 * LEAST_SMOOTHING)
        score = self.criterion.score(self.kernel, tuned.widths, smoothing)
        if score is None or not np.isfinite([score.value, *score.by_widths]).all():
            return math.inf, 0 * point
        by_widths, by_smoothing = score.by_widths, score.by_smoothing
        if self._holds_smoothing:
            by_widths, by_smoothing = by_widths - self._power * by_smoothing / len(by_widths), 0.0
        gradient = np.append(
            np.bincount(self.tuner.columns, by_widths) * (self.tuner.widths is None),
            by_smoothing * (1 - LEAST_SMOOTHING / smoothing),
        )
        common = point[:-1].mean()
        pull = (point[:-1] - common) / WIDTH_SPREAD**2 + common / COMMON_SPREAD**2 / (
            len(point) - 1
        )
        pull = np.append(pull, point[-1] / SMOOTHING_SPREAD**2) / self.criterion.size
        return score.value + 0.5 * float(point @ pull), gradient + pull
