"""Functions that reshape a column of numbers before it is scaled."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from netfit_engine.common.arrays import Floats, Mask
from netfit_engine.table.document import Document, Section

MARGIN = 0.05


@dataclass(frozen=True)
class Transform:
    """The identity, clipped to [`low`, `high`]. Every subclass clips to those bounds too.

    Each method also works on a whole matrix, once `stack` has made each field a row of numbers.
    """

    name: ClassVar[str] = "none"

    low: float = -math.inf
    high: float = math.inf

    @classmethod
    def fit(cls, values: Floats) -> Self:
        return cls()

    def apply(self, x: Floats) -> Floats:
        return self._forward(self.bounded(x))

    def invert(self, u: Floats) -> Floats:
        return self.bounded(self._backward(u))

    def derivative(self, x: Floats) -> Floats:
        return self._slope(self.bounded(x)) * self._is_free(x)

    def inverse_derivative(self, u: Floats) -> Floats:
        x = self._backward(u)
        return self._is_free(x) / self._slope(self.bounded(x))

    def size(self, u: Floats) -> Floats:
        """Return the derivative of the inverse at u, ignoring the bounds."""
        return 1 / self._slope(self._backward(u))

    def bounded(self, x: Floats) -> Floats:
        return np.minimum(np.maximum(x, self.low), self.high) if self._has_bounds else x

    def within(self, low: float, high: float) -> Self:
        """Return a copy whose bounds are narrowed to lie within these."""
        return replace(self, low=max(self.low, low), high=min(self.high, high))

    def including(self, low: float, high: float) -> Self:
        """Return a copy whose bounds are widened to these, as far as the function is defined."""
        return replace(self, low=min(self.low, max(low, type(self).low)), high=max(self.high, high))

    @np.errstate(over="ignore")
    def around(self, low: float, high: float, margin: float = MARGIN) -> tuple[float, float]:
        """Return this range, widened at each end by a share `margin` on the transformed scale.

        New rows often fall just outside the range of a sample.
        """
        ends = self.apply(np.array([low, high]))
        low, high = self._backward(ends + margin * (ends - ends[::-1])).tolist()
        return low, high

    @property
    def is_constant(self) -> bool:
        return self.low == self.high

    def to_document(self) -> Document:
        numbers = {one.name: getattr(self, one.name) for one in fields(self)}
        return {"type": self.name} | {key: n for key, n in numbers.items() if math.isfinite(n)}

    @classmethod
    def from_document(cls, section: Section) -> Self:
        section.allow_only("type", *(one.name for one in fields(cls)))
        given = {one.name: section.number(one.name) for one in fields(cls) if section.has(one.name)}
        transform = cls(**given)
        if transform.low > transform.high:
            raise section.error("low", "must not be above high.")
        return transform

    @classmethod
    def stack(cls, transforms: Sequence[Self]) -> Self:
        """Return one transform that applies each of these to its own column of a matrix."""
        rows: Any = [np.array([getattr(t, one.name) for t in transforms]) for one in fields(cls)]
        return cls(*rows)

    @cached_property
    def _has_bounds(self) -> bool:
        return bool(np.isfinite([self.low, self.high]).any())

    def _is_free(self, x: Floats) -> Mask:
        return (x >= self.low) & (x <= self.high) & (self.low < self.high)

    def _forward(self, x: Floats) -> Floats:
        return x

    def _backward(self, u: Floats) -> Floats:
        return u

    def _slope(self, x: Floats) -> Floats:
        return np.ones_like(x)


@dataclass(frozen=True)
class Log(Transform):
    """The logarithm, for positive values. `low` is above 0, so that no cell gives an infinity."""

    name = "log"

    low: float = 1e-300

    @classmethod
    def fit(cls, values: Floats) -> Self:
        return cls(low=max(float(values[values > 0].min(initial=1e300)) / 1e6, cls.low))

    @classmethod
    def from_document(cls, section: Section) -> Self:
        section.number("low", cls.low, positive=True)
        return super().from_document(section)

    def _forward(self, x: Floats) -> Floats:
        return np.log(x)

    def _backward(self, u: Floats) -> Floats:
        return np.exp(u)

    def _slope(self, x: Floats) -> Floats:
        return 1 / x


@dataclass(frozen=True)
class Asinh(Transform):
    """The inverse hyperbolic sine, for long tails of either sign.

    It is about linear within `knee` of `origin`, and logarithmic beyond.
    """

    name = "asinh"

    origin: float = 0.0
    knee: float = 1.0

    @classmethod
    def fit(cls, values: Floats) -> Self:
        """Put the origin opposite a single long tail, and otherwise at the median of the values."""
        first, median, last = np.quantile(values, [0.01, 0.5, 0.99], method="nearest")
        below, above = median - first, last - median
        origin = first if above > 4 * below else last if below > 4 * above else median
        distances = np.abs(values[values != origin] - origin)
        return cls(
            origin=float(origin), knee=float(np.quantile(distances, 0.2)) if len(distances) else 1.0
        )

    @classmethod
    def warp(cls, values: Floats, curvature: float) -> Self:
        """Return a transform e^curvature times as steep at the lowest value as at the highest.

        Within the values' range it is nearly a logarithm. Unlike a logarithm, it is also defined at
        its origin, which lies outside that range.
        """
        low, high = float(values.min()), float(values.max())
        gap = (high - low) / math.expm1(abs(curvature))
        return cls(origin=low - gap if curvature > 0 else high + gap, knee=gap / 10)

    @classmethod
    def from_document(cls, section: Section) -> Self:
        section.number("knee", cls.knee, positive=True)
        return super().from_document(section)

    def _forward(self, x: Floats) -> Floats:
        # ONNX Runtime has no asinh for doubles, hence the formula. The cap keeps the square finite.
        z = (x - self.origin) / self.knee
        size = np.minimum(np.maximum(z, -z), 1e150)
        u: Floats = np.log(size + np.sqrt(size * size + 1))
        return np.where(z >= 0, u, -u)

    def _backward(self, u: Floats) -> Floats:
        doubled_sinh: Floats = np.exp(u) - np.exp(-u)
        return self.origin + self.knee / 2 * doubled_sinh

    def _slope(self, x: Floats) -> Floats:
        return np.asarray(1 / np.hypot(x - self.origin, self.knee))


@dataclass(frozen=True)
class Angle(Transform):
    """Marks a target as a direction, which runs from `low` through one `period` to `high`."""

    name = "angle"

    period: float = 360.0

    @classmethod
    def fit(cls, values: Floats) -> Self:
        """Take radians if the values allow it, and a turn around 0 if any is negative."""
        period = math.tau if np.nanmax(np.abs(values)) < 1.01 * math.tau else 360.0
        low = -period / 2 if np.nanmin(values) < 0 else 0.0
        return cls(low, low + period, period)

    @classmethod
    def from_document(cls, section: Section) -> Self:
        section.number("low"), section.number("period", cls.period, positive=True)
        return super().from_document(section)

    def components(self, angles: Floats) -> Floats:
        """Return the cosines and sines (N, 2) of the angles (N,)."""
        radians = angles * (math.tau / self.period)
        return np.column_stack([np.cos(radians), np.sin(radians)])

    def of_components(self, components: Floats) -> Floats:
        """Return the directions (N, 1) of these vectors (N, 2).

        ONNX Runtime has no arctangent for doubles. Adding the sine of the remaining error converges
        cubically from within a quarter turn.
        """
        squares = (components * components).sum(axis=1, keepdims=True)
        unit = components / np.sqrt(np.maximum(squares, 1e-200))
        cosine, sine = unit[:, [0]], unit[:, [1]]
        radians = np.where(sine >= 0, math.pi / 2, -math.pi / 2)
        for _ in range(4):
            radians = radians + sine * np.sin(radians + math.pi / 2) - cosine * np.sin(radians)
        turns = radians / math.tau - self.low / self.period
        angles: Floats = self.low + self.period * (turns - np.floor(turns))
        return angles

    def nearest(self, angles: Floats, to: Floats) -> Floats:
        """Return the angles, each moved by whole turns to lie as near as it can `to` another."""
        return np.asarray(angles + self.period * np.round((to - angles) / self.period))


TRANSFORMS = {kind.name: kind for kind in (Transform, Log, Asinh, Angle)}


def read_transform(column: Section) -> Transform:
    if not column.has("transform"):
        return Transform()
    section = column.section("transform")
    return TRANSFORMS[section.one_of("type", TRANSFORMS)].from_document(section)


def transform_field(transform: Transform) -> Document:
    """Return the `transform` field of a column's document.

    The identity has no such field, so that a release without transforms can read the model.
    """
    return {} if transform == Transform() else {"transform": transform.to_document()}


class ColumnTransforms:
    """The transforms of a matrix's columns, with those of one kind stacked into one."""

    def __init__(self, transforms: Sequence[Transform]) -> None:
        kinds = dict.fromkeys(type(transform) for transform in transforms)
        self._columns = [np.flatnonzero([type(t) is kind for t in transforms]) for kind in kinds]
        self._stacks = [
            kind.stack([transforms[i] for i in columns.tolist()])
            for kind, columns in zip(kinds, self._columns, strict=True)
        ]
        self._order = np.argsort([column for columns in self._columns for column in columns])

    def map(self, method: Callable[[Transform, Floats], Floats], x: Floats) -> Floats:
        """Return the result of a method of Transform, such as `apply`, on each column of x."""
        if len(self._stacks) == 1:
            return method(self._stacks[0], x)
        parts = [method(t, x[:, at]) for t, at in zip(self._stacks, self._columns, strict=True)]
        return np.concatenate(parts, axis=1)[:, self._order]
