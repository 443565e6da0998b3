"""Evaluates several wide networks as one, so that small requests make fewer NumPy calls."""

from collections.abc import Sequence

import numpy as np

from netfit_engine.common.arrays import Floats
from netfit_engine.families.wide.embeddings import Embeddings
from netfit_engine.families.wide.network import WideNetwork, silu
from netfit_engine.objective.activations import softmax


class Stack:
    """Wide networks with the same `shape`, evaluated together."""

    def __init__(self, networks: Sequence[WideNetwork]) -> None:
        numbers = [number for network in networks for number in network.numbers]
        self._embeddings = Embeddings(numbers, [one for n in networks for one in n.categories])
        self._count, self._softmax = len(networks), networks[0].gives_probabilities
        self._layers = [
            (np.array([weights.T for weights, _ in layer]), np.array([[b] for _, b in layer]))
            for layer in zip(*(network.layers for network in networks), strict=True)
        ]

    @staticmethod
    def shape(network: WideNetwork) -> object:
        curves = [number.values.shape[1] for number in network.numbers if number.values is not None]
        tables = [category.values.shape[1] for category in network.categories]
        sizes = len(network.numbers), network.hidden, network.outputs
        return sizes, tuple(curves), tuple(tables), network.gives_probabilities

    def __call__(self, x: Floats) -> list[Floats]:
        parts = [part.reshape(len(x), self._count, -1) for part in self._embeddings.parts(x)]
        units = np.concatenate(parts, axis=2).transpose(1, 0, 2)
        for weights, biases in self._layers[:-1]:
            units = silu(units @ weights + biases)
        outputs = units @ self._layers[-1][0] + self._layers[-1][1]
        return list(softmax(outputs) if self._softmax else outputs)
