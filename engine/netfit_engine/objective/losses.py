"""Losses on a network's raw outputs z (K, n), with the output activation folded in."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from netfit_engine.common.arrays import Floats
from netfit_engine.objective.activations import ACTIVATIONS, softmax

LossName = Literal["squared_error", "huber", "cross_entropy", "poisson", "gamma"]
# With these losses, a network outputs the logarithm of the mean.
LOG_LINKED = ("poisson", "gamma")
LARGEST_LOG = 40.0
# A function such as `Loss.value_and_slopes`.
Slopes = Callable[[Floats, Floats], tuple[Floats, Floats]]


class Loss(ABC):
    # A negative log likelihood has a fixed scale. With other losses, the noise must be estimated.
    is_likelihood = False

    @property
    def is_plain(self) -> bool:
        """Whether the curvature is the identity at every row."""
        return False

    def rank(self, outputs: int) -> int:
        """Return the number of arrays that `roots` yields."""
        return outputs

    @abstractmethod
    def value_and_slopes(self, z: Floats, y: Floats) -> tuple[Floats, Floats]:
        """Return each row's loss (n,) and its derivatives (K, n)."""

    @abstractmethod
    def roots(self, z: Floats, y: Floats) -> Iterator[Floats]:
        """Yield arrays r (K, n) whose products r·rᵀ sum to each row's Gauss-Newton curvature."""

    def curvatures(self, z: Floats, y: Floats) -> Floats:
        """Return the exact second derivatives (K, K, n)."""
        return np.asarray(sum(root[:, None] * root for root in self.roots(z, y)))


@dataclass(frozen=True)
class ErrorLoss(Loss):
    """½e² for each output, or Huber's loss: linear beyond an error of `delta`."""

    activation: str = "linear"
    delta: float | None = None

    @property
    def is_plain(self) -> bool:
        return self.activation == "linear" and self.delta is None

    def value_and_slopes(self, z: Floats, y: Floats) -> tuple[Floats, Floats]:
        if self.is_plain:
            errors: Floats = z - y
            return 0.5 * np.einsum("kn,kn->n", errors, errors), errors
        outputs, errors, pull = self._parts(z, y)
        values = np.einsum("kn,kn->n", pull, errors - 0.5 * pull)
        return values, pull * ACTIVATIONS[self.activation].slope(outputs)

    def roots(self, z: Floats, y: Floats) -> Iterator[Floats]:
        if self.is_plain:
            return _one_output_at_a_time(np.ones_like(z))
        outputs, errors, _ = self._parts(z, y)
        root = ACTIVATIONS[self.activation].slope(outputs)
        if self.delta is not None:
            # Huber's loss has no curvature at large errors, so use that of a parabola that bounds
            # it from above.
            root *= np.sqrt(self.delta / np.maximum(np.abs(errors), self.delta))
        return _one_output_at_a_time(root)

    def curvatures(self, z: Floats, y: Floats) -> Floats:
        outputs, errors, pull = self._parts(z, y)
        function = ACTIVATIONS[self.activation]
        diagonal = (pull == errors) * function.slope(outputs) ** 2
        diagonal += pull * function.curvature(outputs)
        return np.asarray(np.eye(len(z))[:, :, None] * diagonal)

    def _parts(self, z: Floats, y: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the outputs, their errors, and the loss's derivatives with respect to those."""
        outputs = ACTIVATIONS[self.activation].apply(z.copy())
        errors = outputs - y
        pull = errors if self.delta is None else np.clip(errors, -self.delta, self.delta)
        return outputs, errors, pull


@dataclass(frozen=True)
class PoissonLoss(Loss):
    """Half the Poisson deviance, for counts y with mean eᶻ and a variance proportional to it."""

    def value_and_slopes(self, z: Floats, y: Floats) -> tuple[Floats, Floats]:
        errors = _mean(z) - y
        return (errors + y * (np.log(np.where(y > 0, y, 1)) - z)).sum(axis=0), errors

    def roots(self, z: Floats, y: Floats) -> Iterator[Floats]:
        return _one_output_at_a_time(np.sqrt(_mean(z)))


@dataclass(frozen=True)
class GammaLoss(Loss):
    """Half the gamma deviance, for amounts y with mean eᶻ and a deviation proportional to it."""

    def value_and_slopes(self, z: Floats, y: Floats) -> tuple[Floats, Floats]:
        logs = np.log(y) - z
        excess = np.expm1(np.minimum(logs, LARGEST_LOG))
        return (excess - logs).sum(axis=0), -excess

    def roots(self, z: Floats, y: Floats) -> Iterator[Floats]:
        # The expected curvature is 1. A row far above its mean gets more, to avoid overshooting.
        logs = (np.log(y) - z).clip(1e-6, LARGEST_LOG)
        return _one_output_at_a_time(np.sqrt(np.expm1(logs) / logs))

    def curvatures(self, z: Floats, y: Floats) -> Floats:
        return np.asarray(np.eye(len(z))[:, :, None] * y * _mean(-z))


@dataclass(frozen=True)
class BinaryCrossEntropy(Loss):
    """Cross-entropy for outputs that each stand for one bit, with targets y of 0 and 1."""

    is_likelihood = True

    def value_and_slopes(self, z: Floats, y: Floats) -> tuple[Floats, Floats]:
        values = np.log1p(np.exp(-np.abs(z))) + np.maximum(z, 0) - y * z
        return values.sum(axis=0), ACTIVATIONS["logistic"].apply(z.copy()) - y

    def roots(self, z: Floats, y: Floats) -> Iterator[Floats]:
        probabilities = ACTIVATIONS["logistic"].apply(z.copy())
        return _one_output_at_a_time(np.sqrt(probabilities * (1 - probabilities)))


@dataclass(frozen=True)
class SoftmaxCrossEntropy(Loss):
    is_likelihood = True

    def rank(self, outputs: int) -> int:
        return outputs - 1

    def value_and_slopes(self, z: Floats, y: Floats) -> tuple[Floats, Floats]:
        shifted = z - z.max(axis=0)
        shares = np.exp(shifted)
        totals = shares.sum(axis=0)
        shares /= totals
        shares -= y
        return np.log(totals) - np.einsum("kn,kn->n", y, shifted), shares

    def roots(self, z: Floats, y: Floats) -> Iterator[Floats]:
        """Yield the K − 1 columns of the closed-form Cholesky factor of diag(p) − ppᵀ."""
        p = np.maximum(softmax(z, axis=0), 1e-12)
        from_here = np.cumsum(p[::-1], axis=0)[::-1]
        for k in range(len(z) - 1):
            root = np.zeros_like(z)
            root[k] = np.sqrt(p[k] * from_here[k + 1] / from_here[k])
            root[k + 1 :] = p[k + 1 :] * (-root[k] / from_here[k + 1])
            yield root


def loss_named(name: LossName, huber_delta: float | None, activation: str = "linear") -> Loss:
    """Return the loss with this name. `cross_entropy` means softmax cross-entropy."""
    special: dict[str, type[Loss]] = {
        "poisson": PoissonLoss,
        "gamma": GammaLoss,
        "cross_entropy": SoftmaxCrossEntropy,
    }
    return special[name]() if name in special else ErrorLoss(activation, huber_delta)


def _mean(z: Floats) -> Floats:
    return np.asarray(np.exp(np.minimum(z, LARGEST_LOG)))


def _one_output_at_a_time(diagonal: Floats) -> Iterator[Floats]:
    for k in range(len(diagonal)):
        root = np.zeros_like(diagonal)
        root[k] = diagonal[k]
        yield root
