"""A trained wide network."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np

from netfit_engine.common.arrays import Floats, Integers
from netfit_engine.common.blocks import map_blocks
from netfit_engine.families.wide.embeddings import Category, Embeddings, Number
from netfit_engine.objective.activations import softmax, softmax_gradients
from netfit_engine.table.document import Document, Section


@dataclass(frozen=True)
class WideNetwork:
    """Embeddings, then `layers` of weights (units, inputs) and biases. Hidden units are SiLU."""

    family = "wide"

    inputs: int
    numbers: tuple[Number, ...]
    categories: tuple[Category, ...]
    layers: tuple[tuple[Floats, Floats], ...]
    gives_probabilities: bool = False

    @property
    def outputs(self) -> int:
        return len(self.layers[-1][1])

    @property
    def depth(self) -> int:
        return 1 + len(self.layers)

    @property
    def hidden(self) -> tuple[int, ...]:
        return tuple(len(biases) for _, biases in self.layers[:-1])

    @cached_property
    def embeddings(self) -> Embeddings:
        return Embeddings(self.numbers, self.categories)

    def parameters(self) -> Floats:
        tables = [one.values for one in self.numbers if one.values is not None]
        arrays = [*tables, *(one.values for one in self.categories), *chain(*self.layers)]
        return np.concatenate([array.ravel() for array in arrays])

    def predict(self, x: Floats) -> Floats:
        return map_blocks(self._predict_block, x, max(self.embeddings.width, *self.hidden))

    def input_gradients(self, x: Floats) -> Floats:
        return map_blocks(self._gradients_of_block, x, self.embeddings.width * self.outputs)

    def reordered(self, inputs: Integers) -> "WideNetwork":
        places = np.argsort(inputs).tolist()
        numbers = tuple(replace(one, input=places[one.input]) for one in self.numbers)
        categories = tuple(replace(one, input=places[one.input]) for one in self.categories)
        return replace(self, numbers=numbers, categories=categories)

    def to_document(self) -> Document:
        return {
            "type": self.family,
            "numbers": [number.to_document() for number in self.numbers],
            "categories": [category.to_document() for category in self.categories] or None,
            "layers": [{"weights": w.tolist(), "biases": b.tolist()} for w, b in self.layers],
            "softmax": self.gives_probabilities,
        }

    @classmethod
    def from_document(cls, section: Section, inputs: int) -> "WideNetwork":
        section.allow_only("type", "numbers", "categories", "layers", "softmax")
        numbers = tuple(Number.from_document(one, inputs) for one in section.sections("numbers"))
        coded = section.sections("categories") if section.has("categories") else []
        categories = tuple(Category.from_document(one, inputs) for one in coded)
        for key, embedded in ("numbers", numbers), ("categories", categories):
            if len({one.values.shape[1] for one in embedded if one.values is not None}) > 1:
                raise section.error(key, "must all have values of one length.")
        layers, width = [], Embeddings(numbers, categories).width
        for layer in section.sections("layers"):
            layer.allow_only("weights", "biases")
            weights = layer.array("weights", (None, width))
            layers.append((weights, layer.array("biases", (width := len(weights),))))
        if len(layers) < 2:
            raise section.error("layers", "must have a hidden layer and the output layer.")
        return cls(inputs, numbers, categories, tuple(layers), section.flag("softmax"))

    def _predict_block(self, x: Floats) -> Floats:
        units = np.concatenate(self.embeddings.parts(x), axis=1)
        for weights, biases in self.layers[:-1]:
            units = silu(units @ weights.T + biases)
        outputs: Floats = units @ self.layers[-1][0].T + self.layers[-1][1]
        return softmax(outputs) if self.gives_probabilities else outputs

    def _gradients_of_block(self, x: Floats) -> Floats:
        units, slopes = np.concatenate(self.embeddings.parts(x), axis=1), []
        for weights, biases in self.layers[:-1]:
            units, slope = silu_and_slope(units @ weights.T + biases)
            slopes.append(slope)
        gradients = self.layers[-1][0][None]
        if self.gives_probabilities:
            gradients = softmax_gradients(self._predict_block(x), gradients)
        for (weights, _), slope in zip(self.layers[-2::-1], slopes[::-1], strict=True):
            gradients = (gradients * slope[:, None]) @ weights
        return self.embeddings.input_gradients(x, gradients)


def silu(sums: Floats) -> Floats:
    """Return a·logistic(a), computed by way of tanh. The argument is overwritten."""
    sums *= 0.5
    units: Floats = np.tanh(sums)
    units += 1
    units *= sums
    return units


def silu_and_slope(sums: Floats) -> tuple[Floats, Floats]:
    """Return SiLU and its derivative. The argument is overwritten."""
    gates: Floats = sums * 0.5
    np.tanh(gates, out=gates)
    gates *= 0.5
    gates += 0.5
    units: Floats = sums * gates
    sums -= units
    sums += 1
    sums *= gates
    return units, sums
