"""Prunes a perceptron's small weights, and then the units that this disconnects."""

import numpy as np

from netfit_engine.common.arrays import Floats
from netfit_engine.families.mlp.network import Layer, Perceptron
from netfit_engine.objective.regularizers import Pruning


def prune(network: Perceptron, pruning: Pruning) -> Perceptron:
    """Return a smaller network that predicts as this one would with its small weights zeroed."""
    threshold = pruning.threshold or _threshold_for(network, pruning.sparsity or 0.0)
    layers = [
        Layer(
            np.where(abs(layer.weights) < threshold, 0.0, layer.weights),
            layer.biases,
            layer.activation,
        )
        for layer in network.layers
    ]
    hidden = range(len(layers) - 1)
    # A constant unit can make later units constant, and an unread unit can leave earlier ones
    # unread. So one forward sweep and one backward sweep find them all.
    for index in hidden:
        layers[index + 1] = _absorb_constant_units(layers[index], layers[index + 1])
    for index in reversed(hidden):
        layers[index : index + 2] = _drop_unread_units(layers[index], layers[index + 1])
    return Perceptron(tuple(layers))


def _threshold_for(network: Perceptron, sparsity: float) -> float:
    sizes = np.concatenate([np.abs(layer.weights).ravel() for layer in network.layers])
    return float(np.nextafter(np.quantile(sizes, sparsity, method="inverted_cdf"), np.inf))


def _absorb_constant_units(layer: Layer, following: Layer) -> Layer:
    is_constant = ~layer.weights.any(axis=1)
    constants: Floats = layer(np.zeros((1, layer.weights.shape[1])))[0] * is_constant
    biases = following.biases + following.weights @ constants
    return Layer(np.where(is_constant, 0.0, following.weights), biases, following.activation)


def _drop_unread_units(layer: Layer, following: Layer) -> tuple[Layer, Layer]:
    is_read = np.count_nonzero(following.weights, axis=0) > 0
    # A layer cannot be empty: one unit stays, with no weights.
    kept = np.flatnonzero(is_read) if is_read.any() else np.array([0])
    weights = np.where(is_read[kept, None], layer.weights[kept], 0.0)
    return (
        Layer(weights, layer.biases[kept], layer.activation),
        Layer(following.weights[:, kept], following.biases, following.activation),
    )
