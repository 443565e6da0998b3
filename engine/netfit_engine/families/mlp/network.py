"""A trained multilayer perceptron."""

from dataclasses import dataclass, replace

import numpy as np

from netfit_engine.common.arrays import Floats, Integers
from netfit_engine.common.blocks import map_blocks
from netfit_engine.common.program import is_symbol
from netfit_engine.objective.activations import ACTIVATIONS, softmax, softmax_gradients
from netfit_engine.table.document import Document, Section

# For up to this many sums, one call of np.tanh is faster than the five calls that replace it.
_FEW_SUMS = 2000


@dataclass(frozen=True)
class Layer:
    """Computes activation(weights · input + biases). The weights have the shape (units, inputs)."""

    weights: Floats
    biases: Floats
    activation: str

    def __post_init__(self) -> None:
        # Rounding in BLAS depends on memory order, and an exported model must predict identically.
        object.__setattr__(self, "weights", np.ascontiguousarray(self.weights))

    def __call__(self, x: Floats) -> Floats:
        sums = x @ self.weights.T
        sums += self.biases
        if self.activation == "softmax":
            return softmax(sums)
        if self.activation == "tanh" and not is_symbol(sums) and sums.size > _FEW_SUMS:
            return _tanh_by_exponential(sums)
        return ACTIVATIONS[self.activation].apply(sums)


def _tanh_by_exponential(sums: Floats) -> Floats:
    """Compute tanh in place as 1 − 2 / (e²ᵃ + 1).

    This is within 4e-16 of np.tanh, and twice as fast on processors without AVX-512.
    """
    with np.errstate(over="ignore"):
        sums *= 2 / np.log(2)
        np.exp2(sums, out=sums)
    sums += 1
    np.divide(-2, sums, out=sums)
    sums += 1
    return sums


@dataclass(frozen=True)
class Perceptron:
    layers: tuple[Layer, ...]
    family = "mlp"

    @property
    def inputs(self) -> int:
        return int(self.layers[0].weights.shape[1])

    @property
    def outputs(self) -> int:
        return len(self.layers[-1].biases)

    @property
    def depth(self) -> int:
        return len(self.layers)

    @property
    def gives_probabilities(self) -> bool:
        return self.layers[-1].activation == "softmax"

    @property
    def hidden(self) -> tuple[int, ...]:
        return tuple(len(layer.biases) for layer in self.layers[:-1])

    def parameters(self) -> Floats:
        """Return all parameters unit by unit, with each unit's weights followed by its bias."""
        return np.concatenate(
            [np.column_stack([layer.weights, layer.biases]).ravel() for layer in self.layers]
        )

    def predict(self, x: Floats) -> Floats:
        return map_blocks(self._predict_block, x, max(self.hidden, default=1))

    def input_gradients(self, x: Floats) -> Floats:
        return map_blocks(self._gradients_of_block, x, max(self.hidden, default=1) * self.outputs)

    def reordered(self, inputs: Integers) -> "Perceptron":
        first, *others = self.layers
        return Perceptron((replace(first, weights=first.weights[:, inputs]), *others))

    def to_document(self) -> Document:
        layers = [
            {
                "weights": layer.weights.tolist(),
                "biases": layer.biases.tolist(),
                "activation": layer.activation,
            }
            for layer in self.layers
        ]
        return {"type": self.family, "layers": layers}

    @classmethod
    def from_document(cls, section: Section, inputs: int) -> "Perceptron":
        section.allow_only("type", "layers")
        layers, sections = [], section.sections("layers")
        for layer in sections:
            layer.allow_only("weights", "biases", "activation")
            weights = layer.array("weights", (None, inputs))
            inputs = len(weights)
            allowed = [*ACTIVATIONS, "softmax"] if layer is sections[-1] else list(ACTIVATIONS)
            activation = layer.one_of("activation", allowed)
            layers.append(Layer(weights, layer.array("biases", (inputs,)), activation))
        return cls(tuple(layers))

    def _predict_block(self, x: Floats) -> Floats:
        for layer in self.layers:
            x = layer(x)
        return x

    def _gradients_of_block(self, x: Floats) -> Floats:
        values = [x := layer(x) for layer in self.layers]
        gradients: Floats = np.eye(self.outputs)[None]
        for layer, value in zip(reversed(self.layers), reversed(values), strict=True):
            if layer.activation == "softmax":
                gradients = softmax_gradients(value, gradients)
            else:
                gradients = gradients * ACTIVATIONS[layer.activation].slope(value)[:, None, :]
            gradients = gradients @ layer.weights
        return gradients
