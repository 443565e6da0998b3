"""What a method may ask of the function that it minimises."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from netfit_engine.common.arrays import Floats, Integers, Precision


class Problem(ABC):
    """A cost over a float64 vector (P,). Only the derivatives that the method uses are needed.

    Vectors are never changed in place, so a problem may remember its answers by their identity.
    """

    rows: int = 1
    # The stretches of the vector that are matrices, such as layers: each one's start and shape.
    matrices: Sequence[tuple[int, tuple[int, int]]] = ()
    # On which a method may work on those side by side.
    threads: int = 1

    @property
    def precision(self) -> Precision:
        """In which costs and gradients are worked out at present."""
        return np.float64

    @abstractmethod
    def cost_and_gradient(self, weights: Floats) -> tuple[float, Floats]: ...

    def cost(self, weights: Floats) -> float:
        return self.cost_and_gradient(weights)[0]

    def full_cost(self, weights: Floats) -> float:
        """The cost over all rows, for a problem whose `cost` is estimated from a sample of them."""
        return self.cost(weights)

    def batch_gradient(self, weights: Floats, rows: Integers) -> Floats:
        """An unbiased estimate of the gradient from some of the `rows`.

        Here alone the weights may be in `precision`, and change in place between calls.
        """
        return self.cost_and_gradient(weights.copy())[1]

    def gauss_newton(self, weights: Floats, damping: float = 0.0) -> Floats:
        """A positive semidefinite stand-in (P, P) for the Hessian, which the caller may not change.

        The caller will add `damping` to the diagonal, so far smaller errors do no harm.
        """
        raise NotImplementedError

    def hessian(self, weights: Floats) -> Floats:
        raise NotImplementedError

    def observe_step(self, weights: Floats, step: Floats, curvature: float) -> None:  # noqa: B027
        """Hear of an accepted step, and of stepᵀ·M·step for the damped matrix M that gave it."""

    def update_penalty(self, weights: Floats, iteration: int) -> bool:
        """Adjust the cost itself after a step, and say whether it changed."""
        return False

    def raise_precision(self) -> bool:
        """Move to higher precision, and say whether there was any to move to."""
        return False

    def save(self) -> dict[str, Floats]:
        """All that the other methods have changed, such as the penalty and the precision."""
        return {}

    def restore(self, saved: dict[str, Floats]) -> None:  # noqa: B027
        """Take up what `save` gave."""
