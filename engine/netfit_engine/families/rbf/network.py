"""A trained radial-basis-function network. In shapes, M is the number of centres."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from netfit_engine.common.arrays import Floats, Integers
from netfit_engine.common.program import is_symbol, radial
from netfit_engine.families.rbf.kernels import KERNELS, Distances, KernelName, kernel_blocks
from netfit_engine.table.document import Document, Section


@dataclass(frozen=True)
class RbfNetwork:
    """weights · φ(‖(x − centers) / widths‖) + slopes · x + biases.

    The shapes are centers (M, D), widths (D,), weights (K, M), slopes (K, D) and biases (K,).
    A polynomial of degree 0 has no slopes, and one of degree −1 no biases either.
    """

    kernel: KernelName
    centers: Floats
    widths: Floats
    weights: Floats
    biases: Floats | None = None
    slopes: Floats | None = None
    family = "rbf"
    depth = 2
    gives_probabilities = False

    def __post_init__(self) -> None:
        # Rounding in BLAS depends on memory order, and an exported model must predict identically.
        for name, array in self._arrays().items():
            object.__setattr__(self, name, np.ascontiguousarray(array, dtype=np.float64))

    @property
    def inputs(self) -> int:
        return len(self.widths)

    @property
    def outputs(self) -> int:
        return len(self.weights)

    @property
    def degree(self) -> int:
        return 1 if self.slopes is not None else 0 if self.biases is not None else -1

    def parameters(self) -> Floats:
        return np.concatenate([array.ravel() for array in self._arrays().values()])

    def predict(self, x: Floats) -> Floats:
        if is_symbol(x):
            kernel = KERNELS[self.kernel].apply
            return self._with_polynomial(
                radial(x, self.centers, self.widths, self.weights, kernel), x
            )
        outputs = np.empty((len(x), self.outputs))
        for block in kernel_blocks(len(x), len(self.centers)):
            outputs[block] = self._predict_block(x[block])
        return outputs

    def input_gradients(self, x: Floats) -> Floats:
        """Return the gradients (N, K, D). A kernel with a cusp contributes 0 at its own centre."""
        gradients = np.empty((len(x), self.outputs, self.inputs))
        for block in kernel_blocks(len(x), len(self.centers)):
            gradients[block] = self._gradients_of_block(x[block])
        return gradients

    def reordered(self, inputs: Integers) -> "RbfNetwork":
        slopes = None if self.slopes is None else self.slopes[:, inputs]
        return replace(
            self, centers=self.centers[:, inputs], widths=self.widths[inputs], slopes=slopes
        )

    def to_document(self) -> Document:
        arrays = {name: array.tolist() for name, array in self._arrays().items()}
        return {"type": self.family, "kernel": self.kernel, **arrays}

    @classmethod
    def from_document(cls, section: Section, inputs: int) -> "RbfNetwork":
        section.allow_only("type", *cls.__dataclass_fields__)
        return cls.on_centers(section, section.array("centers", (None, inputs)))

    @classmethod
    def on_centers(cls, section: Section, centers: Floats) -> "RbfNetwork":
        kernel, inputs = section.one_of("kernel", KERNELS), centers.shape[1]
        widths = section.array("widths", (inputs,))
        if widths.min() <= 0:
            raise section.error("widths", "must be above 0.")
        weights = section.array("weights", (None, len(centers)))
        biases = section.array("biases", (len(weights),)) if section.has("biases") else None
        slopes = section.array("slopes", (len(weights), inputs)) if section.has("slopes") else None
        if biases is None and slopes is not None:
            raise section.error("biases", "is required beside slopes.")
        return cls(kernel, centers, widths, weights, biases, slopes)

    def _arrays(self) -> dict[str, Floats]:
        names = ("centers", "widths", "weights", "biases", "slopes")
        return {name: array for name in names if (array := getattr(self, name)) is not None}

    @cached_property
    def _distances(self) -> Distances:
        return Distances(self.centers, self.widths)

    def _predict_block(self, x: Floats) -> Floats:
        kernel = KERNELS[self.kernel]
        outputs = kernel.apply(self._distances.squares(x, smooth=kernel.smooth)) @ self.weights.T
        return self._with_polynomial(outputs, x)

    def _with_polynomial(self, outputs: Floats, x: Floats) -> Floats:
        if self.slopes is not None:
            outputs += x @ self.slopes.T
        if self.biases is not None:
            outputs += self.biases
        return outputs

    def _gradients_of_block(self, x: Floats) -> Floats:
        kernel, distances = KERNELS[self.kernel], self._distances
        kernel_slopes = kernel.slope(distances.squares(x, smooth=kernel.smooth))
        gradients = np.empty((len(x), self.outputs, self.inputs))
        # Take one input at a time. A matrix product would suffer cancellation near a cusp, where
        # the slopes are huge.
        for index, column in enumerate(distances.in_widths(x).T):
            offsets = column[:, None] - distances.centers[:, index]
            offsets *= kernel_slopes
            gradients[:, :, index] = offsets @ self.weights.T
        gradients *= 2 / self.widths
        if self.slopes is not None:
            gradients += self.slopes
        return gradients
