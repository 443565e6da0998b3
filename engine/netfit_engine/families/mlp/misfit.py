"""A perceptron's data loss, with faster ways to its curvature that use the layer structure."""

from dataclasses import dataclass

import numpy as np

from netfit_engine.common.arrays import Floats, Precision
from netfit_engine.families.mlp.backprop import Layout, Pass
from netfit_engine.families.mlp.pairs import Pairing
from netfit_engine.objective.misfit import Misfit


@dataclass(frozen=True)
class PerceptronMisfit(Misfit):
    architecture: Layout

    def curvature_along(self, weights: Floats, step: Floats, precision: Precision) -> float:
        """Return the Gauss-Newton curvature along `step`, at about the cost of a gradient."""
        weights, step = weights.astype(precision), step.astype(precision)

        def of_block(block: slice) -> float:
            trace, y = self._forward(weights, block)
            assert isinstance(trace, Pass)
            moves = trace.output_moves(step)
            changes = (np.einsum("kn,kn->n", root, moves) for root in self._roots(trace, y, block))
            return sum(float(change @ change) for change in changes)

        return sum(self._over_pass(of_block)) / len(self.rows)

    def _jacobian_product(self, weights: Floats) -> Floats:
        pairing = Pairing(self.architecture, self.loss.rank(self.architecture.sizes[-1]))
        if not pairing.is_quicker(len(self.rows)):
            return super()._jacobian_product(weights)

        def of_block(block: slice) -> Floats:
            trace, y = self._forward(weights, block)
            assert isinstance(trace, Pass)
            return pairing.sums(trace, self._roots(trace, y, block))

        # Size the blocks to take about as much memory as a block of the Jacobian would.
        most_rows = 2 * self._jacobian_rows * len(weights) // pairing.numbers_per_row
        return pairing.matrix(self._mean(of_block, min(max(most_rows, 1), self._jacobian_rows)))
