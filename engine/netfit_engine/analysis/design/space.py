"""The designs that may be chosen. Each point is a row of cells, one for each feature."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from netfit_engine.analysis.design.axes import Axis, Levels, Span
from netfit_engine.analysis.design.domains import axis_of, scalar_features, seen_range, value_of
from netfit_engine.analysis.design.problem import (
    MOST_LINEAR,
    Domain,
    LinearConstraint,
    Range,
    Value,
)
from netfit_engine.analysis.design.region import Region
from netfit_engine.common.arrays import Floats, Mask
from netfit_engine.common.errors import SpecError
from netfit_engine.common.notices import Notice, listing
from netfit_engine.preprocess.features import (
    CategoricalFeature,
    Feature,
    NumericFeature,
    ScalarFeature,
)

MOST_VARYING, TRIAL_POINTS = 500, 2048


@dataclass(frozen=True)
class Space:
    features: tuple[ScalarFeature, ...]
    axes: tuple[Axis, ...]
    warnings: tuple[Notice, ...] = ()
    linear: tuple[LinearConstraint, ...] = ()

    @classmethod
    def of(cls, all_features: Sequence[Feature], domains: Mapping[str, Domain]) -> "Space":
        """Raises SpecError."""
        features = scalar_features(all_features)
        names = [feature.name for feature in features]
        if unknown := [name for name in domains if name not in names]:
            message = f"The model has no such input. It takes {listing(names)}."
            raise SpecError(f"inputs.{unknown[0]}", message)
        given = [domains.get(name, Range()) for name in names]
        guessed = [f.name for f, one in zip(features, given, strict=True) if _is_guessed(f, one)]
        message = (
            f"The model does not record the range of {listing(guessed)}, so its scaling stands in. "
            "Give min and max under `inputs`."
        )
        warnings = (Notice("assumed_range", message),) if guessed else ()
        space = cls(tuple(features), tuple(map(axis_of, features, given)), warnings)
        if len(space.varying) > MOST_VARYING:
            raise SpecError("inputs", f"At most {MOST_VARYING} inputs may vary. Fix the others.")
        return space

    def within(self, linear: Sequence[LinearConstraint]) -> "Space":
        """Return the space with these further constraints. Raises SpecError."""
        if len(linear) > MOST_LINEAR:
            raise SpecError("linear", f"Give at most {MOST_LINEAR} constraints.")
        for at, constraint in enumerate(linear):
            if unfit := [name for name in constraint.terms if name not in self.numbers]:
                message = f"{listing(unfit)} must be a numeric input that is not left missing."
                raise SpecError(f"linear[{at}].terms", message)
        space = replace(self, linear=(*self.linear, *linear))
        if linear and space.is_empty:
            message = "No design meets these constraints within the bounds of `inputs`."
            raise SpecError("linear", message)
        return space

    @cached_property
    def numbers(self) -> set[str]:
        """The inputs that a linear constraint may name."""
        pairs = zip(self.features, self.axes, strict=True)
        return {f.name for f, axis in pairs if f.type == "numeric" and not math.isnan(axis.ends[0])}

    @cached_property
    def region(self) -> Region | None:
        factors = [[one.terms.get(f.name, 0.0) for f in self.features] for one in self.linear]
        ends = [one.ends for one in self.linear]
        return Region(self.axes, np.array(factors), np.array(ends)) if self.linear else None

    @property
    def is_empty(self) -> bool:
        return not len(self.sample(TRIAL_POINTS, np.random.default_rng(0)))

    @cached_property
    def varying(self) -> list[int]:
        return [at for at, axis in enumerate(self.axes) if axis.size > 1]

    @cached_property
    def spans(self) -> dict[int, Span]:
        return {at: axis for at, axis in enumerate(self.axes) if isinstance(axis, Span)}

    @cached_property
    def size(self) -> float:
        return math.prod(float(axis.size) for axis in self.axes)

    @cached_property
    def diameter(self) -> float:
        return math.sqrt(max(len(self.varying), 1))

    def at(self, unit: Floats) -> Floats:
        """The points for uniform numbers (N, V), a column for each input that varies."""
        columns, none = dict(zip(self.varying, unit.T, strict=True)), np.zeros(len(unit))
        return np.array([a.sample(columns.get(at, none)) for at, a in enumerate(self.axes)]).T

    def sample(self, count: int, random: np.random.Generator) -> Floats:
        """`count` points, a power of two, spread evenly; or all, if there are no more than that.

        Under linear constraints there may be fewer.
        """
        from scipy.stats import qmc  # Slow to import, and prediction does not need it.

        if self.size <= count:
            sizes = [int(self.axes[at].size) for at in self.varying]
            levels = [self._levels(at, size) for at, size in zip(self.varying, sizes, strict=True)]
            points = self.at(np.zeros((int(self.size), len(sizes))))
            points[:, self.varying] = list(itertools.product(*levels))
            return points[self.allows(points)]
        points = self.at(qmc.Sobol(len(self.varying), rng=random).random(count))
        return self.region.filled(points, random) if self.region else points

    def snapped(self, points: Floats) -> Floats:
        """Return nearby points on the axes. Most of them meet the linear constraints."""
        on_axes = np.array([a.snapped(own) for a, own in zip(self.axes, points.T, strict=True)]).T
        return self.region.mended(on_axes) if self.region else on_axes

    def allows(self, points: Floats) -> Mask:
        """Return whether each point meets the linear constraints."""
        return self.region.holds(points) if self.region else np.ones(len(points), bool)

    def jittered(self, points: Floats, sizes: Floats, random: np.random.Generator) -> Floats:
        """Each point moved at random, by about its share `sizes` (N,) of each span."""
        points = points.copy()
        for at, span in self.spans.items():
            unit = span.unit(points[:, at]) + sizes * random.normal(size=len(points))
            points[:, at] = span.snapped(span.at(np.clip(unit, 0, 1)))
        return self.region.mended(points) if self.region else points

    def neighbours(self, point: Floats) -> Floats:
        """The points that differ by one step or one listed value, and by what makes up for that."""
        moves = [(at, one) for at in self.varying for one in self.axes[at].neighbours(point[at])]
        points = np.tile(point, (len(moves), 1))
        for row, (at, cell) in enumerate(moves):
            points[row, at] = cell
        points = self.region.mended(points, points != point) if self.region and moves else points
        return points[self.allows(points)]

    def holds(self, points: Floats) -> Mask:
        within = [axis.holds(cells) for axis, cells in zip(self.axes, points.T, strict=True)]
        return np.asarray(np.all(within, axis=0))

    def coordinates(self, points: Floats) -> Floats:
        """For distances: each range has length 1, and categories are a diameter or more apart."""
        return np.array([self._coordinate(at, cells) for at, cells in enumerate(points.T)]).T

    def named(self, point: Floats) -> dict[str, Value]:
        cells = zip(self.features, self.axes, point.tolist(), strict=True)
        return {feature.name: value_of(feature, axis, cell) for feature, axis, cell in cells}

    def responsive(self) -> "Space":
        """Less the ends of spans over which the model is level, where no value beats another."""
        axes, cut = list(self.axes), []
        for at, span in self.spans.items():
            feature = self.features[at]
            assert isinstance(feature, NumericFeature)
            ends = feature.transform.bounded(np.array([span.low, span.high]))
            low, high = span.snapped(ends).tolist()
            if low < high and (low, high) != (span.low, span.high) and not feature.periods:
                axes[at] = replace(span, low=low, high=high)
                cut.append(feature.name)
        message = (
            f"The model levels off within the bounds of {listing(cut)}, so the search stopped "
            "there. Make runs further out to learn what lies beyond."
        )
        warnings = (Notice("levels_off", message),) if cut else ()
        narrowed = replace(self, axes=tuple(axes), warnings=self.warnings + warnings)
        return self if cut and self.linear and narrowed.is_empty else narrowed

    def _levels(self, at: int, size: int) -> Sequence[float]:
        axis = self.axes[at]
        if isinstance(axis, Levels):
            return axis.values
        return [axis.low + axis.step * steps for steps in range(size)]

    def _coordinate(self, at: int, cells: Floats) -> Floats:
        feature, axis = self.features[at], self.axes[at]
        if isinstance(axis, Levels) and math.isnan(axis.values[0]):
            return np.zeros(len(cells))
        if isinstance(feature, CategoricalFeature):
            return np.where(np.isnan(cells), feature.position_of_missing, cells) * self.diameter
        cells = np.where(np.isnan(cells), feature.fill, cells)
        if isinstance(axis, Span):
            return np.clip(axis.unit(cells), -1e6, 1e6)
        return np.clip((cells - axis.values[0]) / self._widths[at], -1e6, 1e6)

    @cached_property
    def _widths(self) -> dict[int, float]:
        """Of the numeric inputs that are fixed or listed."""
        return {
            at: float(np.ptp(axis.values) or np.ptp(seen_range(feature)) or 1.0)
            for at, (feature, axis) in enumerate(zip(self.features, self.axes, strict=True))
            if isinstance(feature, NumericFeature) and isinstance(axis, Levels)
        }


def _is_guessed(feature: ScalarFeature, domain: Domain) -> bool:
    if not isinstance(feature, NumericFeature) or not isinstance(domain, Range):
        return False
    return (feature.min, domain.min) == (None, None) or (feature.max, domain.max) == (None, None)
