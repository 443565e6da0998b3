"""The mean loss over rows, with its derivatives, summed a block at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Self, TypeVar

import numpy as np

from netfit_engine.common.arrays import Floats, Integers, Precision
from netfit_engine.common.blocks import CACHED_NUMBERS, keep_freed_memory, row_blocks
from netfit_engine.common.threads import in_order
from netfit_engine.objective.architecture import Architecture, Trace
from netfit_engine.objective.losses import Loss
from netfit_engine.preprocess.rows import Rows

T = TypeVar("T")
# The Jacobian is never held whole. Blocks of this many rows make its rank-k update efficient.
JACOBIAN_ROWS = 1024
FEW_WEIGHTS = 256
HESSIAN_ROWS = 256
# Summing this many blocks in float32 adds no more rounding error than their own products have.
FEW_BLOCKS = 16
# With fewer weights, a pass is made of such short NumPy calls that threads only wait for the GIL.
WEIGHTS_FOR_THREADED_PASS = 2000


@dataclass(frozen=True)
class Misfit:
    architecture: Architecture
    loss: Loss
    rows: Rows
    threads: int = 1

    def __post_init__(self) -> None:
        keep_freed_memory()

    def cost(self, weights: Floats, precision: Precision = np.float64) -> float:
        weights = weights.astype(precision, copy=False)

        def of_block(block: slice) -> float:
            trace, y = self._forward(weights, block)
            values = self.loss.value_and_slopes(trace.outputs, y)[0]
            return float(self._weighted(values, block).sum(dtype=np.float64))

        return sum(self._over_pass(of_block)) / len(self.rows)

    def cost_and_gradient(
        self, weights: Floats, precision: Precision = np.float64
    ) -> tuple[float, Floats]:
        weights = weights.astype(precision, copy=False)

        def of_block(block: slice) -> tuple[float, Floats]:
            trace, y = self._forward(weights, block)
            values, slopes = self.loss.value_and_slopes(trace.outputs, y)
            cost = float(self._weighted(values, block).sum(dtype=np.float64))
            return cost, trace.gradient(self._weighted(slopes, block))

        cost, gradient = 0.0, np.zeros(len(weights))
        for block_cost, block_gradient in self._over_pass(of_block):
            cost += block_cost
            gradient += block_gradient
        return cost / len(self.rows), gradient / len(self.rows)

    def gradient(self, weights: Floats, precision: Precision) -> Floats:
        """Return only the gradient, left in `precision`. This is the fast path for minibatches."""
        weights = weights.astype(precision, copy=False)

        def of_block(block: slice) -> Floats:
            trace, y = self._forward(weights, block)
            slopes = self.loss.value_and_slopes(trace.outputs, y)[1]
            return trace.gradient(self._weighted(slopes, block))

        return self._mean(of_block, self._pass_rows)

    def gauss_newton(self, weights: Floats, precision: Precision = np.float64) -> Floats:
        """Return JᵀJ / N, with the loss's curvature between the two factors."""
        if self.loss.is_plain and (shared := self.architecture.shared_form(weights)):
            architecture, weights, expand = shared
            return expand(replace(self, architecture=architecture).gauss_newton(weights, precision))
        return self._jacobian_product(weights.astype(precision, copy=False))

    def curvature_along(self, weights: Floats, step: Floats, precision: Precision) -> float:
        """Return stepᵀ·JᵀJ·step / N."""
        return float(step @ self.gauss_newton(weights, precision) @ step)

    def hessian(self, weights: Floats) -> Floats:
        def of_block(block: slice) -> Floats:
            trace, y = self._forward(weights, block)
            slopes = self.loss.value_and_slopes(trace.outputs, y)[1]
            curvatures = self.loss.curvatures(trace.outputs, y)
            return trace.hessian(self._weighted(slopes, block), self._weighted(curvatures, block))

        return self._mean(of_block, HESSIAN_ROWS)

    def on_rows(self, chosen: Integers) -> Self:
        weights = None if self.rows.weights is None else self.rows.weights[chosen]
        rows = Rows(self.rows.x[chosen], self.rows.y[chosen], weights)
        return replace(self, rows=rows)

    def _jacobian_product(self, weights: Floats) -> Floats:
        def of_block(block: slice) -> Floats:
            trace, y = self._forward(weights, block)
            jacobian = np.empty((len(weights), y.shape[1]), weights.dtype)
            total = None
            for root in self._roots(trace, y, block):
                trace.jacobian(root, jacobian)
                # NumPy computes a matrix times its own transpose as a symmetric rank-k update.
                product = jacobian @ jacobian.T
                total = product if total is None else np.add(total, product, out=total)
            assert total is not None
            return total

        return self._mean(of_block, self._jacobian_rows)

    def _roots(self, trace: Trace, y: Floats, block: slice) -> Iterator[Floats]:
        for root in self.loss.roots(trace.outputs, y):
            if self.rows.weights is not None:
                root *= np.sqrt(self.rows.weights[block])
            yield root

    def _forward(self, weights: Floats, block: slice) -> tuple[Trace, Floats]:
        trace = self.architecture.forward(weights, self.rows.x[block].T)
        return trace, self.rows.y[block].T.astype(weights.dtype, copy=False)

    def _weighted(self, per_row: Floats, block: slice) -> Floats:
        if self.rows.weights is not None:
            per_row *= self.rows.weights[block]
        return per_row

    @property
    def _jacobian_rows(self) -> int:
        """The rows in a Jacobian block. A small network gets more, to reduce the overhead."""
        return JACOBIAN_ROWS * (2 if self.architecture.size <= FEW_WEIGHTS else 1)

    @property
    def _pass_rows(self) -> int:
        return max(512, 2 * CACHED_NUMBERS // self.architecture.units)

    def _over_pass(self, of_block: Callable[[slice], T]) -> Iterator[T]:
        threads = self.threads if self.architecture.size >= WEIGHTS_FOR_THREADED_PASS else 1
        return in_order(of_block, row_blocks(len(self.rows), self._pass_rows), threads)

    def _mean(self, of_block: Callable[[slice], Floats], most_rows: int) -> Floats:
        """Return the mean over rows in the blocks' precision. Many blocks are summed in float64."""
        blocks = row_blocks(len(self.rows), most_rows)
        sums = in_order(of_block, blocks, self.threads)
        total = next(sums)
        precision = total.dtype
        if len(blocks) > FEW_BLOCKS:
            total = total.astype(np.float64, copy=False)
        for block_sum in sums:
            total += block_sum
        total *= 1 / len(self.rows)
        return total.astype(precision, copy=False)
