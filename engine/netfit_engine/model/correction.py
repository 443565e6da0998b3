"""What a model adds to its members' mean near the rows that they learned from."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from netfit_engine.common.arrays import Floats, Integers
from netfit_engine.data.document import Document, Section
from netfit_engine.families.rbf.network import RbfNetwork


@dataclass(frozen=True)
class Correction:
    """A normalised RBF network: Σ φ·weight·shift / (Σ φ·weight + prior), with φ Gaussian.

    The shapes are centers (M, D), widths (D,), weights (M,) and shifts (K, M). It never passes the
    largest shift, and the prior fades it to 0 away from the centres.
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
        """Its outputs are the K numerators, and then the denominator."""
        weights = np.vstack([self.shifts * self.weights, self.weights])
        biases = np.append(np.zeros(len(self.shifts)), self.prior)
        return RbfNetwork("gaussian", self.centers, self.widths, weights, biases)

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
        """Without the codes of categories."""
        return x if x.shape[1] == len(self.widths) else x[:, : len(self.widths)]
