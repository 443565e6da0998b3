"""The values that one input may take, stored as cells: numbers, seconds or category indices."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from netfit_engine.common.arrays import Floats, Mask
from netfit_engine.preprocess.transforms import Transform

# If a step is finer than this fraction of its span, values are still rounded to it, but the search
# does not try neighbouring steps one by one.
FINEST_STEP = 1e-3


@dataclass(frozen=True)
class Span:
    """The values from `low` to `high`, in multiples of `step` unless that is 0.

    `at` and `unit` map between the span and the unit interval, linearly on the `scale`.
    """

    low: float
    high: float
    step: float = 0.0
    scale: Transform = Transform()

    @property
    def size(self) -> float:
        return round((self.high - self.low) / self.step) + 1 if self.step else math.inf

    @property
    def ends(self) -> tuple[float, float]:
        return self.low, self.high

    def at(self, unit: Floats) -> Floats:
        start, end = self._ends
        return self.scale.invert(start + unit * (end - start))

    def unit(self, cells: Floats) -> Floats:
        start, end = self._ends
        return (self.scale.apply(cells) - start) / (end - start)

    def sample(self, unit: Floats) -> Floats:
        """Map uniform random numbers to values. On a linear scale all steps are equally likely."""
        if self.step and self.scale == Transform():
            return self.snapped(self.low + self.step * np.floor(unit * self.size))
        return self.snapped(self.at(unit))

    def snapped(self, cells: Floats) -> Floats:
        """Return the nearest allowed values. A value within rounding error of an end becomes it."""
        cells = np.round(cells / self.step) * self.step if self.step else cells
        unit = self.unit(cells)
        return np.where(unit < 1e-10, self.low, np.where(unit > 1 - 1e-10, self.high, cells))

    def neighbours(self, cell: float) -> list[float]:
        if self.step <= FINEST_STEP * (self.high - self.low):
            return []
        return [one for one in (cell - self.step, cell + self.step) if self.low <= one <= self.high]

    def holds(self, cells: Floats) -> Mask:
        return np.asarray(np.abs(self.unit(cells) - 0.5) <= 0.5 + 1e-6)

    @cached_property
    def _ends(self) -> tuple[float, float]:
        start, end = self.scale.apply(np.array([self.low, self.high])).tolist()
        return start, end


@dataclass(frozen=True)
class Levels:
    """A list of values. A fixed input has one, which is NaN if the input is left missing."""

    values: tuple[float, ...]

    @property
    def size(self) -> float:
        return len(self.values)

    @property
    def ends(self) -> tuple[float, float]:
        return min(self.values), max(self.values)

    def sample(self, unit: Floats) -> Floats:
        positions = np.minimum(unit * self.size, self.size - 1).astype(np.intp)
        return np.asarray(np.take(self.values, positions))

    def snapped(self, cells: Floats) -> Floats:
        ordered = np.sort(self.values)
        return np.asarray(ordered[np.searchsorted((ordered[1:] + ordered[:-1]) / 2, cells)])

    def neighbours(self, cell: float) -> list[float]:
        return [one for one in self.values if one != cell] if self.size > 1 else []

    def holds(self, cells: Floats) -> Mask:
        nearest = self.snapped(cells)
        return np.asarray(np.isclose(cells, nearest, rtol=1e-7, atol=1e-12) | np.isnan(nearest))


Axis = Span | Levels
