"""Regularizers, as a spec names them, and the penalties that they add to the cost.

A penalty's `strengths` (P,) are 0 for each bias.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from netfit_engine.common.arrays import Floats, Integers
from netfit_engine.common.errors import SpecError
from netfit_engine.common.options import Choice, Options, option
from netfit_engine.objective.architecture import UNPENALIZED

STRONGEST = 1e6


@dataclass(frozen=True, kw_only=True)
class NoRegularizer(Options):
    """No penalty."""

    type: Literal["none"] = "none"


@dataclass(frozen=True, kw_only=True)
class WeightDecay(Options):
    """The penalty Σ λ‖W‖² over the layers."""

    type: Literal["weight_decay"] = "weight_decay"
    strength: float | tuple[float, ...] = option(
        1e-4, "λ: one number, or one for each layer, the output layer last.", ge=0, le=STRONGEST
    )


@dataclass(frozen=True, kw_only=True)
class WeightElimination(Options):
    """The penalty λ Σ w² / (w² + T²), which drives small weights to zero and spares large ones."""

    type: Literal["weight_elimination"] = "weight_elimination"
    strength: float = option(1e-4, "λ: the strength of the penalty.", ge=0, le=STRONGEST)
    scale: float = option(1.0, "T: the size from which a weight counts as large.", ge=1e-6, le=1e6)


@dataclass(frozen=True, kw_only=True)
class Bayesian(Options):
    """Weight decay whose strength is learned from the evidence."""

    type: Literal["bayesian"] = "bayesian"
    groups: Literal["network", "layer", "input"] = option(
        "layer",
        "Learn one strength for the whole `network`, one for each `layer`, or in addition one for "
        "each `input`, which suppresses irrelevant inputs.",
    )


CommonRegularizer = NoRegularizer | WeightDecay | WeightElimination | Bayesian


@dataclass(frozen=True, kw_only=True)
class Pruning(Options):
    """Removes small weights after training, and then the units that this disconnects."""

    threshold: float | None = option(None, "Remove weights smaller than this in size.", gt=0)
    sparsity: float | None = option(None, "Remove this share of the weights.", gt=0, lt=1)
    retrain: bool = option(
        True, "Train again after pruning, with the removed weights held at zero."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.threshold is None) == (self.sparsity is None):
            raise SpecError("pruning", "Give pruning either a threshold or a sparsity.")


@dataclass(frozen=True)
class Decay:
    """The penalty Σ λw²."""

    strengths: Floats

    def cost(self, weights: Floats) -> float:
        return float(self.strengths @ weights**2)

    def stiffness(self, weights: Floats) -> Floats:
        """Return the gradient divided by the weight: the curvature of a quadratic upper bound."""
        return self._doubled

    def curvature(self, weights: Floats) -> Floats:
        """Return the exact second derivatives."""
        return self._doubled

    @cached_property
    def _doubled(self) -> Floats:
        return 2 * self.strengths


@dataclass(frozen=True)
class Elimination:
    """The penalty Σ λw² / (w² + T²)."""

    strengths: Floats
    scale: float

    def cost(self, weights: Floats) -> float:
        return float(self.strengths @ (weights**2 / (weights**2 + self.scale**2)))

    def stiffness(self, weights: Floats) -> Floats:
        return np.asarray(2 * self.strengths * (self.scale / (weights**2 + self.scale**2)) ** 2)

    def curvature(self, weights: Floats) -> Floats:
        squares, scale_squared = weights**2, self.scale**2
        bend = (scale_squared - 3 * squares) / (squares + scale_squared)
        return np.asarray(self.stiffness(weights) * bend)


Penalty = Decay | Elimination


def penalty_of(regularizer: Choice, layers: Integers) -> Penalty:
    """Return the regularizer's penalty. `layers` gives each weight's layer, or UNPENALIZED."""
    penalized = (layers != UNPENALIZED).astype(np.float64)
    match regularizer:
        case WeightDecay(strength=float() | int() as strength):
            return Decay(strength * penalized)
        case WeightDecay(strength=strengths):
            return Decay(np.asarray(strengths)[layers] * penalized)
        case WeightElimination(strength=strength, scale=scale):
            return Elimination(strength * penalized, scale)
    return Decay(0 * penalized)


def check_strengths(regularizer: Choice, layers: int) -> None:
    strength = regularizer.strength if isinstance(regularizer, WeightDecay) else 0.0
    if not isinstance(strength, float | int) and len(strength) != layers:
        raise SpecError(
            "regularizer.strength",
            f"Give one strength, or {layers}: one for each hidden layer and one for the output.",
        )
