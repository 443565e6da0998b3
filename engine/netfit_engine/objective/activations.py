"""Activation functions. Derivatives are in terms of the output f, which a forward pass keeps."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from netfit_engine.common.arrays import Floats

OUTPUT_LIMITS = {"logistic": (0.0, 1.0), "tanh_half": (-1.0, 1.0)}


@dataclass(frozen=True)
class Activation:
    apply: Callable[[Floats], Floats]
    """The function itself, which overwrites its argument and returns it."""
    slope: Callable[[Floats], Floats]
    curvature: Callable[[Floats], Floats]
    gain: float = 1.0
    """Scales the initial weights, so that units of every kind start equally far from linear."""


def softmax(scores: Floats, axis: int = -1) -> Floats:
    shares: Floats = np.exp(scores - scores.max(axis=axis, keepdims=True))
    shares /= shares.sum(axis=axis, keepdims=True)
    return shares


def softmax_gradients(probabilities: Floats, score_gradients: Floats) -> Floats:
    """Return the probabilities' derivatives, given those (N, C, D) of the softmax's scores."""
    shares = probabilities[:, :, None]
    mean = (shares * score_gradients).sum(axis=1, keepdims=True)
    return np.asarray(shares * (score_gradients - mean))


def _tanh_half(values: Floats) -> Floats:
    values *= 0.5
    return np.tanh(values, out=values)


def _logistic(values: Floats) -> Floats:
    # This uses tanh, which is vectorised and cannot overflow.
    _tanh_half(values)
    values += 1
    values *= 0.5
    return values


def _one_minus_square(f: Floats) -> Floats:
    square = f * f
    return np.subtract(1, square, out=square)


ACTIVATIONS = {
    "linear": Activation(lambda a: a, np.ones_like, np.zeros_like),
    "tanh": Activation(
        lambda a: np.tanh(a, out=a), _one_minus_square, lambda f: 2 * f * (f * f - 1)
    ),
    "tanh_half": Activation(
        _tanh_half, lambda f: 0.5 * _one_minus_square(f), lambda f: 0.5 * f * (f * f - 1), gain=2.0
    ),
    "logistic": Activation(
        _logistic, lambda f: f * (1 - f), lambda f: f * (1 - f) * (1 - 2 * f), gain=2.0
    ),
    "relu": Activation(
        lambda a: np.maximum(a, 0, out=a), lambda f: (f > 0).astype(f.dtype), np.zeros_like
    ),
    "step": Activation(lambda a: np.greater_equal(a, 0, out=a), np.zeros_like, np.zeros_like),
}
