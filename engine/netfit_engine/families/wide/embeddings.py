"""The first layer of a wide network, which maps each input to a few learned numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from netfit_engine.common.arrays import Floats
from netfit_engine.common.program import last_at_most, lookup
from netfit_engine.table.document import Document, Section

# The smallest gap between knots, and the largest knot. Within these limits, laying the curves end
# to end on one axis loses no precision that matters.
LEAST_GAP, LARGEST_Z = 1e-5, 1e4


@dataclass(frozen=True)
class Number:
    """A numeric input, scaled to z = (x − center) / scale and smoothly clipped to ± its `limit`.

    With `knots`, which are ascending values of z, it is also embedded by E piecewise-linear curves.
    They take the `values` (knots, E) at the knots, and are constant beyond the ends.
    """

    input: int
    center: float = 0.0
    scale: float = 1.0
    knots: Floats | None = None
    values: Floats | None = None
    limit: float = 3.0

    def to_document(self) -> Document:
        line = {
            "input": self.input,
            "center": self.center,
            "scale": self.scale,
            "limit": self.limit,
        }
        if self.knots is None or self.values is None:
            return line
        return line | {"knots": self.knots.tolist(), "values": self.values.tolist()}

    @classmethod
    def from_document(cls, section: Section, inputs: int) -> "Number":
        section.allow_only(*cls.__dataclass_fields__)
        center, scale = section.number("center", 0.0), section.number("scale", 1.0, positive=True)
        limit = section.number("limit", cls.limit, positive=True)
        number = cls(section.position("input", inputs), center, scale, limit=limit)
        if not section.has("knots") and not section.has("values"):
            return number
        knots = section.array("knots", (None,))
        if (
            len(knots) < 2
            or np.diff(knots).min() < LEAST_GAP / 2
            or np.abs(knots).max() > LARGEST_Z
        ):
            raise section.error("knots", f"must be two or more, ascending, within ±{LARGEST_Z:g}.")
        return replace(number, knots=knots, values=section.array("values", (len(knots), None)))


@dataclass(frozen=True)
class Category:
    """A categorical input. It holds a code, and is embedded as that row of `values`."""

    input: int
    values: Floats

    def to_document(self) -> Document:
        return {"input": self.input, "values": self.values.tolist()}

    @classmethod
    def from_document(cls, section: Section, inputs: int) -> "Category":
        section.allow_only("input", "values")
        return cls(section.position("input", inputs), section.array("values", (None, None)))


class Embeddings:
    """Embeds the inputs as all numbers, then all their curves, then all categories.

    The curves lie end to end on one axis, so that a single search finds the current piece of each.
    """

    def __init__(self, numbers: Sequence[Number], categories: Sequence[Category]) -> None:
        self._inputs = np.array([number.input for number in numbers], np.intp)
        self._centers = np.array([number.center for number in numbers])
        self._scales = np.array([number.scale for number in numbers])
        self._bends = np.array([number.limit for number in numbers]) ** -2.0
        self.curved = np.flatnonzero([number.knots is not None for number in numbers])
        knots = [number.knots for number in numbers if number.knots is not None]
        values = [number.values for number in numbers if number.values is not None]
        self._lows, self._highs = (np.array([each[end] for each in knots]) for end in (0, -1))
        spans = self._highs - self._lows + 1
        self._shifts = np.cumsum(spans) - spans - self._lows
        self._repeats = np.repeat(np.arange(len(values)), [each.shape[1] for each in values])
        if knots:
            self._knots = np.concatenate([k + s for k, s in zip(knots, self._shifts, strict=True)])
            self._values = np.concatenate(values)
            # Each curve is constant from its last knot on.
            self._slopes = (
                np.diff(self._values, axis=0, append=0.0)
                / np.diff(self._knots, append=np.inf)[:, None]
            )
            self._slopes[np.cumsum(list(map(len, knots))) - 1] = 0
            self._knot_column = self._knots[:, None]
        self._coded = np.array([category.input for category in categories], np.intp)
        counts = np.array([len(category.values) for category in categories])
        self._lasts, self._firsts = counts - 1.0, np.cumsum(counts) - counts
        self._table = np.concatenate([one.values for one in categories] or [np.empty((0, 0))])
        self.width = len(numbers) + len(self._repeats) + len(categories) * self._table.shape[1]

    def parts(self, x: Floats) -> list[Floats]:
        z = self.scaled(x)
        parts = [self.limited(z)]
        if len(self.curved):
            pieces, offsets = self.pieces(z)
            parts.append(
                lookup(self._values, pieces)
                + lookup(self._slopes, pieces) * offsets[:, self._repeats]
            )
        if len(self._coded):
            parts.append(lookup(self._table, self.codes(x)))
        return parts

    def scaled(self, x: Floats) -> Floats:
        z: Floats = (x[:, self._inputs] - self._centers) / self._scales
        return np.minimum(np.maximum(z, -LARGEST_Z), LARGEST_Z)

    def limited(self, z: Floats) -> Floats:
        limited: Floats = z / np.sqrt(z * z * self._bends + 1)
        return limited

    def pieces(self, z: Floats) -> tuple[Floats, Floats]:
        """Return, for each curve, the knot before the value and the value's offset from it.

        Knots are numbered consecutively across all curves.
        """
        along = np.minimum(np.maximum(z[:, self.curved], self._lows), self._highs) + self._shifts
        pieces = last_at_most(self._knots, along)
        return pieces, along - lookup(self._knot_column, pieces)

    def codes(self, x: Floats) -> Floats:
        """Return each category's code as a row index into the joint table of all categories."""
        codes: Floats = np.minimum(np.maximum(x[:, self._coded], 0), self._lasts)
        codes += self._firsts
        return codes

    def input_gradients(self, x: Floats, gradients: Floats) -> Floats:
        """Convert gradients (N, K, width) for the embeddings to those (N, K, D) for the inputs."""
        z, count = self.scaled(x), len(self._inputs)
        by_z = gradients[:, :, :count] * ((z * z * self._bends + 1) ** -1.5)[:, None]
        if len(self.curved):
            slopes = lookup(self._slopes, self.pieces(z)[0])
            by_curves = gradients[:, :, count : count + len(self._repeats)] * slopes[:, None]
            is_within = (z[:, self.curved] >= self._lows)[:, None]
            by_z[:, :, self.curved] += is_within * np.add.reduceat(
                by_curves, np.searchsorted(self._repeats, range(len(self.curved))), axis=2
            )
        by_inputs = np.zeros((*by_z.shape[:2], x.shape[1]))
        np.add.at(by_inputs.T, self._inputs, (by_z / self._scales).T)
        return by_inputs
