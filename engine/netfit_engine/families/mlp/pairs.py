"""Computes a perceptron's JᵀJ without forming the Jacobian J.

The entry for the weights from a to i and from b to j is the sum over rows of (δᵢδⱼ)(xₐx_b), so a
block of the matrix is one product of pairs of deltas with pairs of inputs. Within a layer both
kinds of pair are symmetric, which halves the work again. With several outputs, only the pairs of
deltas are summed over the outputs, so the large product is formed once.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np

from netfit_engine.common.arrays import Floats, Integers
from netfit_engine.families.mlp.backprop import Layout, Pass

# Measured costs, counted in the multiply-adds of a large matrix product.
ELEMENT_COST = 15
ASSEMBLY_COST = 60
BLOCK_COST = 10**6


@dataclass(frozen=True)
class Pairing:
    """Computes JᵀJ from pairs. `roots` is the number of Jacobian rows for each row of the table."""

    layout: Layout
    roots: int

    def is_quicker(self, rows: int) -> bool:
        """Return whether pairing is faster than multiplying the Jacobian by itself.

        The plain product wins on few rows, or on layers of very different sizes.
        """
        size = self.layout.size
        per_row = sum(
            deltas * inputs + ELEMENT_COST * (self.roots * deltas + inputs)
            for deltas, inputs in self._shapes.values()
        )
        once = ASSEMBLY_COST * size**2 + BLOCK_COST * len(self._shapes)
        return rows * per_row + once < rows * self.roots * size * (0.6 * size + ELEMENT_COST)

    @property
    def numbers_per_row(self) -> int:
        return max(map(sum, self._shapes.values())) + 3 * self.roots * self.layout.units

    def sums(self, trace: Pass, roots: Iterable[Floats]) -> Floats:
        """Return the distinct entries of JᵀJ for one block of rows, as a vector."""
        deltas = trace.deltas(np.array(list(roots)))
        inputs = [values[None] for values in trace.inputs]
        products = (_pairs(deltas, *block) @ _pairs(inputs, *block).T for block in self._shapes)
        return np.concatenate([product.ravel() for product in products])

    def matrix(self, sums: Floats) -> Floats:
        sizes, spans = self.layout.sizes, self.layout.spans
        matrix = np.empty((self.layout.size,) * 2, sums.dtype)
        for (first, second), (deltas, inputs) in self._shapes.items():
            block, sums = sums[: deltas * inputs].reshape(deltas, inputs), sums[deltas * inputs :]
            if first == second:
                block = block.take(_places(sizes[first] + 1), 1).take(_places(sizes[first + 1]), 0)
            by_axis = block.reshape(sizes[second + 1], sizes[first + 1], sizes[second] + 1, -1)
            part = matrix[spans[first], spans[second]]
            part[:] = by_axis.transpose(1, 3, 0, 2).reshape(part.shape)
            if first != second:
                matrix[spans[second], spans[first]] = part.T
        return matrix

    @cached_property
    def _shapes(self) -> dict[tuple[int, int], tuple[int, int]]:
        """For each pair of layers, the number of pairs of deltas and of pairs of inputs."""

        def count(sizes: list[int], first: int, second: int) -> int:
            return sizes[first] * (sizes[first] // 2 + 1 if first == second else sizes[second])

        units, inputs = list(self.layout.sizes[1:]), [size + 1 for size in self.layout.sizes[:-1]]
        blocks = combinations_with_replacement(range(len(units)), 2)
        return {block: (count(units, *block), count(inputs, *block)) for block in blocks}


def _pairs(layers: list[Floats], first: int, second: int) -> Floats:
    """Return the pairwise products (pairs, n) of two layers' values (R, M, n), summed over R.

    Within one layer, each value is paired only with itself and the M // 2 that follow it
    cyclically.
    """
    values = layers[first]
    roots, count, rows = values.shape
    if first == second:
        circle = np.concatenate([values, values[:, : count // 2]], axis=1)
        by_root, by_value, by_row = circle.strides
        shape, strides = (roots, count // 2 + 1, count, rows), (by_root, by_value, by_value, by_row)
        partners = np.ndarray(shape, circle.dtype, circle, strides=strides)
    else:
        partners = layers[second][:, :, None]
    pairs: Floats = (
        np.multiply(values, partners, order="C")
        if roots == 1
        else np.einsum("rin,rjin->jin", values, partners, order="C")
    )
    return pairs.reshape(-1, rows)


def _places(count: int) -> Integers:
    """Return the index in the result of `_pairs` of each of the M² ordered pairs within a layer."""
    each = np.arange(count)
    places = (each[:, None] - each) % count * count + each
    return np.asarray(np.minimum(places, places.T)).ravel()
