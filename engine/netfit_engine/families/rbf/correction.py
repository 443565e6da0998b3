"""The correction that a model adds to its members' mean near their training rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from netfit_engine.common.arrays import Floats, Integers
from netfit_engine.common.threads import in_order
from netfit_engine.families.rbf.kernels import Distances, kernel_blocks
from netfit_engine.families.rbf.network import RbfNetwork
from netfit_engine.table.document import Document, Section


@dataclass(frozen=True)
class Correction:
    """A normalised RBF network: Σ φ·weight·shift / (Σ φ·weight + prior), with φ Gaussian.

    The shapes are centers (M, D), widths (D,), weights (M,) and shifts (K, M). The output never
    exceeds the largest shift, and the prior shrinks it to 0 away from the centres.
    """

    centers: Floats
    widths: Floats
    weights: Floats
    shifts: Floats
    prior: float

    def __call__(self, x: Floats) -> Floats:
        sums = self.network.predict(self._own_inputs(x))
        return sums[:, :-1] / sums[:, -1:]

    def input_gradients(self, x: Floats) -> Floats:
        x = self._own_inputs(x)
        sums, slopes = self.network.predict(x)[:, :, None], self.network.input_gradients(x)
        return (slopes[:, :-1] - sums[:, :-1] / sums[:, -1:] * slopes[:, -1:]) / sums[:, -1:]

    @cached_property
    def network(self) -> RbfNetwork:
        """The RBF network whose outputs are the K numerators, followed by the denominator."""
        weights = np.vstack([self.shifts * self.weights, self.weights])
        biases = np.append(np.zeros(len(self.shifts)), self.prior)
        return RbfNetwork("gaussian", self.centers, self.widths, weights, biases)

    def nearest(self, x: Floats) -> Floats:
        """Return the distance, in widths, from each row to its nearest centre."""
        squares = Distances(self.centers, self.widths).squares(self._own_inputs(x))
        return np.asarray(np.sqrt(squares.min(axis=1)))

    def sums_by_reach(
        self, x: Floats, reaches: Sequence[float], own_centers: Integers, threads: int = 1
    ) -> Floats:
        """Return the network's sums (N, reaches, K + 1) at several multiples of the widths.

        The prior is not included. Each row leaves out its centre in `own_centers`, unless that is
        −1.
        """
        x, distances = self._own_inputs(x), Distances(self.centers, self.widths)
        terms = self.network.weights.T.astype(np.float32)
        sums = np.empty((len(x), len(reaches), terms.shape[1]))

        def fill(block: slice) -> None:
            squares = distances.squares(x[block], smooth=True).astype(np.float32)
            own = own_centers[block]
            squares[own >= 0, own[own >= 0]] = np.inf
            for at, reach in enumerate(reaches):
                # The floor keeps the kernel out of the slow subnormal range.
                exponents = np.maximum(squares * (-0.5 / reach**2), -40)
                sums[block, at] = np.exp(exponents, out=exponents) @ terms

        list(in_order(fill, kernel_blocks(len(x), len(terms)), threads))
        return sums

    def reordered(self, inputs: Integers) -> "Correction":
        inputs = inputs[: len(self.widths)]
        return replace(self, centers=self.centers[:, inputs], widths=self.widths[inputs])

    def to_document(self) -> Document:
        return {
            name: np.asarray(getattr(self, name)).tolist() for name in self.__dataclass_fields__
        }

    @classmethod
    def from_document(cls, section: Section, inputs: int, outputs: int) -> "Correction":
        section.allow_only(*cls.__dataclass_fields__)
        centers = section.array("centers", (None, inputs))
        widths = section.array("widths", (inputs,))
        weights = section.array("weights", (len(centers),))
        for name, array in ("widths", widths), ("weights", weights):
            if array.min() <= 0:
                raise section.error(name, "must be above 0.")
        shifts = section.array("shifts", (outputs, len(centers)))
        return cls(centers, widths, weights, shifts, section.number("prior", positive=True))

    def _own_inputs(self, x: Floats) -> Floats:
        """Return the inputs without the trailing category codes."""
        return x if x.shape[1] == len(self.widths) else x[:, : len(self.widths)]
