"""A wide network as one vector for the optimizers, with its cost and gradient.

The vector holds what training adds to the curves, then what it adds to the category embeddings,
then each layer as a matrix (inputs + 1, units) whose last row is the bias. A curve is trained as a
sum of cosines over its slots. High frequencies are damped, so that the curve is smooth unless many
rows support a kink.

A unit is trained as a·logistic(steepness·a), which is SiLU(steepness·a) / steepness. Those factors
are folded into the final network's weights, so that its units are plain SiLU.
"""

import math
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import accumulate
from typing import Any, cast

import numpy as np
from scipy import sparse

from netfit_engine.common.arrays import Floats, Integers, Precision, rounded
from netfit_engine.common.blocks import row_blocks
from netfit_engine.common.errors import SpecError
from netfit_engine.families.wide.initial import SAMPLED_ROWS, SLOTS, slots_of
from netfit_engine.families.wide.network import WideNetwork, silu_and_slope
from netfit_engine.families.wide.options import Wide
from netfit_engine.objective.architecture import UNPENALIZED
from netfit_engine.objective.losses import Slopes
from netfit_engine.preprocess.rows import Rows

# Embeddings learn at this fraction of the layers' rate, and start with this standard deviation.
EMBEDDING_RATE, FIRST_SIZE = 0.5, 0.1
# Levels with fewer rows share one embedding, which also serves for levels that were never seen.
FEWEST_ROWS_OF_LEVEL = 3
BLOCK_ROWS, MOST_UNPACKED = 1024, 2**14


@dataclass(frozen=True)
class Batch:
    """Rows, with everything precomputed that training does not change.

    A curve's value interpolates between the two `knots` (N, F, 2) around the row, weighted by their
    `shares`.
    """

    numbers: Floats
    knots: Integers
    shares: Floats
    codes: Integers
    y: Floats
    weights: Floats

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Integers) -> "Batch":
        return Batch(*(array.take(rows, axis=0) for array in vars(self).values()))

    def blocks(self) -> Iterator["Batch"]:
        for block in row_blocks(len(self), BLOCK_ROWS):
            yield Batch(*(array[block] for array in vars(self).values()))

    def mixing(self, knots: int, *, transposed: bool = False) -> Any:
        """Return the sparse matrix (N·F, knots) that interpolates the curves from their knots."""
        # Copy a cached matrix, as SciPy's checks of a new one take longer than the product does.
        matrix = copy(_blank_mixing(self.knots.size // 2, knots, transposed))
        matrix.data, matrix.indices = self.shares.ravel(), self.knots.ravel()
        return matrix


@lru_cache(16)
def _blank_mixing(values: int, knots: int, transposed: bool) -> Any:
    starts = np.arange(0, 2 * values + 1, 2, dtype=np.int32)
    entries = np.zeros(2 * values, np.int8), np.zeros(2 * values, np.int32), starts
    matrix = sparse.csr_array(entries, shape=(values, knots))
    return matrix.T if transposed else matrix


@dataclass(frozen=True)
class PackedBatch:
    """A large batch, stored in two fifths of the memory.

    Each curve's knots and shares are packed into one number in `places` (N, F): a fractional index,
    counted from that curve's first knot in `firsts`.
    """

    numbers: Floats
    places: Floats
    codes: Integers
    y: Floats
    weights: Floats
    firsts: Integers
    last_knot: int

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Integers) -> Batch:
        arrays: tuple[Any, ...] = self.numbers, self.places, self.codes, self.y, self.weights
        numbers, places, *others = (array.take(rows, axis=0) for array in arrays)
        whole = np.floor(places)
        mixing = _mixing(whole.astype(np.int32) + self.firsts, places - whole, self.last_knot)
        return Batch(numbers, *mixing, *others)

    def blocks(self) -> Iterator[Batch]:
        for block in row_blocks(len(self), BLOCK_ROWS):
            yield self.take(np.arange(block.start, block.stop))


def _mixing(before: Integers, after: Floats, last_knot: int) -> tuple[Integers, Floats]:
    knots = np.stack([before, np.minimum(before + 1, last_knot)], axis=2)
    return knots, np.stack([1 - after, after], axis=2)


@dataclass(frozen=True)
class Dropout:
    """The fractions of the embedded inputs and of the hidden units that an update drops."""

    of_inputs: float
    of_units: float
    random: np.random.Generator

    def thin(self, units: Floats, share: float) -> Floats:
        """Apply dropout in place, preserving the units' mean, and return the factors used."""
        is_kept = self.random.random(units.shape, np.float32) >= share
        factors: Floats = is_kept * units.dtype.type(1 / (1 - share))
        units *= factors
        return factors


class WideLayout:
    """Maps between a vector and a wide network, for training from `start` on rows like `rows`."""

    def __init__(
        self,
        start: WideNetwork,
        rows: Rows,
        precision: Precision,
        damping: float = Wide.curve_damping,
        steepness: float = 1.0,
    ) -> None:
        self._start, self.precision = start, precision
        curves = [
            (n.knots, n.values)
            for n in start.numbers
            if n.knots is not None and n.values is not None
        ]
        self._curves, self._depth = len(curves), curves[0][1].shape[1] if curves else 0
        self._gaps = np.concatenate(
            [np.empty(0), *(np.diff(knots, append=np.inf) for knots, _ in curves)]
        )
        self._slots = self._slots_of_knots([knots for knots, _ in curves], rows)
        orders = np.arange(1, SLOTS)
        cosines = np.cos(np.pi * np.outer((np.arange(SLOTS) + 0.5) / SLOTS, orders))
        self._cosines = (EMBEDDING_RATE * cosines / orders**damping).astype(precision)
        self._first_curves = np.concatenate(
            [values for _, values in curves] or [np.empty((0, 0))]
        ).astype(precision)
        self._first_tables = np.concatenate(
            [one.values for one in start.categories] or [np.empty((0, 0))]
        ).astype(precision)
        self._trained_codes = self._merged_codes(rows)
        shapes = [(SLOTS - 1, self._curves * self._depth), self._first_tables.shape]
        shapes += [(weights.shape[1] + 1, len(weights)) for weights, _ in start.layers]
        ends = list(accumulate(map(math.prod, shapes)))
        self.blocks = [
            (first, (shape[0], shape[1])) for first, shape in zip([0, *ends], shapes, strict=False)
        ]
        self.size = ends[-1]
        self._factors = np.ones(self.size, precision)
        first, *middle, last = self._matrices(self._factors)[2:]
        first[:], last[:-1] = steepness, 1 / steepness
        for matrix in middle:
            matrix[-1] = steepness

    def vector(self, random: np.random.Generator | None) -> Floats:
        """Return the vector of `start`.

        Pass `random` if `start` is untrained, to draw its initial embeddings.
        """
        count = self.blocks[2][0]
        added = (
            np.zeros(count)
            if random is None
            else random.normal(0, FIRST_SIZE / EMBEDDING_RATE, count)
        )
        layers = (np.vstack([w.T, b]).ravel() for w, b in self._start.layers)
        vector = np.concatenate([added, *layers])
        return vector / self._factors if random is None else vector

    def layer_of_weights(self) -> Integers:
        """Return each weight's layer. Embeddings and biases are marked as unpenalized."""
        layers = np.full(self.size, float(UNPENALIZED))
        for index, matrix in enumerate(self._matrices(layers)[2:]):
            matrix[:-1] = index
        return layers.astype(np.intp)

    def network(self, vector: Floats, factor: float = 1.0) -> WideNetwork:
        """Return the network of a vector, with its outputs multiplied by the `factor`."""
        vector = np.where(np.arange(self.size) < self.blocks[-1][0], vector, factor * vector)
        curves, tables, layers = self._parts(vector.astype(self.precision))
        of_curves, of_tables, numbers, categories = 0, 0, [], []
        for number in self._start.numbers:
            if number.knots is not None:
                number = replace(number, values=rounded(curves[of_curves:][: len(number.knots)]))
                of_curves += len(cast(Floats, number.knots))
            numbers.append(number)
        for category in self._start.categories:
            categories.append(
                replace(category, values=rounded(tables[of_tables:][: len(category.values)]))
            )
            of_tables += len(category.values)
        trained = tuple((np.ascontiguousarray(rounded(m[:-1].T)), rounded(m[-1])) for m in layers)
        return replace(
            self._start, numbers=tuple(numbers), categories=tuple(categories), layers=trained
        )

    def batch(self, rows: Rows) -> Batch | PackedBatch:
        count, last, start = len(rows), len(self._gaps) - 1, self._start
        y = np.ascontiguousarray(rows.y, self.precision)
        weights = np.full(count, 1 if rows.weights is None else rows.weights, self.precision)
        if count <= MOST_UNPACKED:
            numbers, before, after, codes = self._fixed_parts(rows.x)
            knots, shares = _mixing(before, after, last)
            return Batch(numbers, knots, shares.astype(self.precision), codes, y, weights)
        numbers = np.empty((count, len(start.numbers)), self.precision)
        places = np.empty((count, self._curves), self.precision)
        codes = np.empty((count, len(start.categories)), np.int32)
        # Each curve's last gap is infinite, which marks where the next curve starts.
        firsts = np.flatnonzero(np.isinf(np.roll(self._gaps, 1))).astype(np.int32)
        for block in row_blocks(count, 4 * BLOCK_ROWS):
            numbers[block], before, after, codes[block] = self._fixed_parts(rows.inputs[block])
            places[block] = before - firsts + after
        return PackedBatch(numbers, places, codes, y, weights, firsts, last)

    def outputs(self, vector: Floats, batch: Batch | PackedBatch) -> Floats:
        parts = self._parts(vector.astype(self.precision, copy=False))
        return np.concatenate([self._forward(*parts, block, None)[0] for block in batch.blocks()])

    def cost_and_gradient(
        self, vector: Floats, batch: Batch, loss: Slopes, dropout: Dropout | None = None
    ) -> tuple[float, Floats]:
        """Return the cost and its gradient, both summed over the rows."""
        curves, tables, layers = self._parts(vector.astype(self.precision, copy=False))
        outputs, inputs, slopes = self._forward(curves, tables, layers, batch, dropout)
        values, pulls = loss(outputs.T, batch.y.T)
        deltas = pulls.T * batch.weights[:, None]
        gradient = np.empty(self.size, self.precision)
        by_curves, by_tables, *by_layers = self._matrices(gradient)
        for index in reversed(range(len(layers))):
            np.matmul(inputs[index].T, deltas, out=by_layers[index])
            if index:
                # With one output this is an outer product, at which BLAS is slow.
                back = layers[index][:-1].T
                deltas = deltas * back if len(back) == 1 else deltas @ back
                deltas *= slopes[index]
        first, last = batch.numbers.shape[1], batch.numbers.shape[1] + by_curves.shape[1]

        def by_inputs(span: slice) -> Floats:
            pulls: Floats = deltas @ layers[0][:-1][span].T
            return pulls if slopes[0] is None else pulls * slopes[0][:, span]

        if by_curves.size:
            by_slots = np.zeros((SLOTS * self._curves, self._depth), self.precision)
            by_values = by_inputs(slice(first, last)).reshape(-1, self._depth)
            by_slots[self._slots] = batch.mixing(len(curves), transposed=True) @ by_values
            np.matmul(self._cosines.T, by_slots.reshape(SLOTS, -1), out=by_curves)
        if by_tables.size:
            width = by_tables.shape[1]
            places = self._trained_codes[batch.codes][:, :, None] * width + np.arange(width)
            by_rows = EMBEDDING_RATE * by_inputs(slice(last, None))
            by_tables[:] = np.bincount(places.ravel(), by_rows.ravel(), by_tables.size).reshape(
                -1, width
            )
        gradient *= self._factors
        return float(values @ batch.weights), gradient

    def _forward(
        self,
        curves: Floats,
        tables: Floats,
        layers: list[Floats],
        batch: Batch,
        dropout: Dropout | None,
    ) -> tuple[Floats, list[Floats], list[Any]]:
        """Return the outputs, each layer's inputs, and the slopes of those inputs.

        The first layer's slopes are None unless dropout is applied to the embeddings.
        """
        rows = len(batch)
        parts, ones = [batch.numbers], np.ones((rows, 1), self.precision)
        if self._curves:
            parts.append((batch.mixing(len(curves)) @ curves).reshape(rows, -1))
        if tables.size:
            parts.append(tables.take(batch.codes, axis=0).reshape(rows, -1))
        inputs = [np.concatenate([*parts, ones], axis=1)]
        slopes: list[Any] = [None]
        if dropout and dropout.of_inputs:
            slopes[0] = dropout.thin(inputs[0][:, :-1], dropout.of_inputs)
        for matrix in layers[:-1]:
            units, slope = silu_and_slope(inputs[-1] @ matrix)
            if dropout and dropout.of_units:
                slope *= dropout.thin(units, dropout.of_units)
            inputs.append(np.concatenate([units, ones], axis=1))
            slopes.append(slope)
        return inputs[-1] @ layers[-1], inputs, slopes

    def _matrices(self, vector: Floats) -> list[Floats]:
        return [vector[at : at + math.prod(shape)].reshape(shape) for at, shape in self.blocks]

    def _parts(self, vector: Floats) -> tuple[Floats, Floats, list[Floats]]:
        """Return the values at all knots, the embeddings of all codes, and the layers' matrices."""
        of_cosines, of_codes, *layers = self._matrices(vector * self._factors)
        at_slots = (self._cosines @ of_cosines).reshape(SLOTS * self._curves, self._depth)
        curves = self._first_curves + at_slots.take(self._slots, axis=0)
        return curves, self._first_tables + EMBEDDING_RATE * of_codes[self._trained_codes], layers

    def _fixed_parts(self, x: Floats) -> tuple[Any, ...]:
        embeddings = self._start.embeddings
        z = embeddings.scaled(x)
        pieces, offsets = embeddings.pieces(z) if self._curves else (z[:, :0], z[:, :0])
        before = np.ascontiguousarray(pieces, np.int32)
        return (
            np.ascontiguousarray(embeddings.limited(z), self.precision),
            before,
            np.ascontiguousarray(offsets / self._gaps[before]),
            np.ascontiguousarray(embeddings.codes(x), np.int32),
        )

    def _slots_of_knots(self, all_knots: list[Floats], rows: Rows) -> Integers:
        """Return each knot's index in a flattened table (SLOTS, F). No two knots share one."""
        embeddings, slots = self._start.embeddings, []
        z = embeddings.scaled(rows.inputs[:: 1 + len(rows) // SAMPLED_ROWS])[:, embeddings.curved]
        for index, knots in enumerate(all_knots):
            if len(knots) > SLOTS:
                raise SpecError(
                    "init_from", f"Training cannot continue a curve of over {SLOTS} knots."
                )
            values, counts = np.unique(z[:, index], return_counts=True)
            places = np.interp(knots, values, slots_of(counts)) if len(values) > 1 else 0 * knots
            each = np.arange(len(knots))
            spare = np.maximum.accumulate(np.rint(places) - each).clip(0, SLOTS - len(knots))
            slots.append((spare + each) * len(all_knots) + index)
        return np.concatenate([np.empty(0), *slots]).astype(np.intp)

    def _merged_codes(self, rows: Rows) -> Integers:
        """Map each code to the one trained for it: itself or, if rare, its category's first."""
        counts = [len(category.values) for category in self._start.categories]
        seen = np.zeros(sum(counts), np.intp)
        for block in row_blocks(len(rows), MOST_UNPACKED) if counts else ():
            codes = self._start.embeddings.codes(rows.inputs[block]).astype(np.intp)
            seen += np.bincount(codes.ravel(), minlength=len(seen))
        is_common = seen >= FEWEST_ROWS_OF_LEVEL
        firsts = np.repeat(np.cumsum(counts) - counts, counts)
        return np.where(is_common, np.arange(sum(counts)), firsts).astype(np.intp)
