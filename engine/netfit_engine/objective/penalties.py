"""Penalties on a weight vector. `strengths` (P,) is 0 for each bias."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from netfit_engine.common.arrays import Floats


@dataclass(frozen=True)
class Decay:
    """Σ λw²."""

    strengths: Floats

    def cost(self, weights: Floats) -> float:
        return float(self.strengths @ weights**2)

    def stiffness(self, weights: Floats) -> Floats:
        """The gradient divided by the weight: the curvature of a parabola that lies above."""
        return self._doubled

    def curvature(self, weights: Floats) -> Floats:
        """The exact second derivatives."""
        return self._doubled

    @cached_property
    def _doubled(self) -> Floats:
        return 2 * self.strengths


@dataclass(frozen=True)
class Elimination:
    """Σ λw² / (w² + T²)."""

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
