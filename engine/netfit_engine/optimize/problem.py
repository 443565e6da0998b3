"""What a method may ask of the function that it minimises."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from netfit_engine.common.arrays import Floats, Integers, Precision


class Problem(ABC):
    """A cost over a float64 vector (P,). It needs only the derivatives that its method uses.

    Vectors are never changed in place, so a problem may cache its results by a vector's identity.
    """

    rows: int = 1
    # The start and the shape of each part of the vector that is a matrix, such as a layer.
    matrices: Sequence[tuple[int, tuple[int, int]]] = ()
    # The number of threads on which a method may process those matrices in parallel.
    threads: int = 1

    @property
    def precision(self) -> Precision:
        """The precision in which costs and gradients are currently computed."""
        return np.float64

    @abstractmethod
    def cost_and_gradient(self, weights: Floats) -> tuple[float, Floats]: ...

    def cost(self, weights: Floats) -> float:
        return self.cost_and_gradient(weights)[0]

    def full_cost(self, weights: Floats) -> float:
        """Return the cost over all rows, even if `cost` estimates it from a sample."""
        return self.cost(weights)

    def batch_gradient(self, weights: Floats, rows: Integers) -> Floats:
        """Return an unbiased estimate of the gradient from these `rows`.

        Only in this method may the weights be in `precision`, and change in place between calls.
        """
        return self.cost_and_gradient(weights.copy())[1]

    def gauss_newton(self, weights: Floats, damping: float = 0.0) -> Floats:
        """Return a positive semidefinite approximation (P, P) of the Hessian, for reading only.

        The caller will add `damping` to the diagonal, so errors far smaller than that do no harm.
        """
        raise NotImplementedError

    def hessian(self, weights: Floats) -> Floats:
        raise NotImplementedError

    def observe_step(self, weights: Floats, step: Floats, curvature: float) -> None:  # noqa: B027
        """Receive an accepted step, and stepᵀ·M·step for the damped matrix M that produced it."""

    def update_penalty(self, weights: Floats, iteration: int) -> bool:
        """Adjust the cost function after a step, and return whether it changed."""
        return False

    def raise_precision(self) -> bool:
        """Switch to a higher precision if there is one, and return whether there was."""
        return False

    def save(self) -> dict[str, Floats]:
        """Return all of the problem's mutable state, such as the penalty and the precision."""
        return {}

    def restore(self, saved: dict[str, Floats]) -> None:  # noqa: B027
        """Restore the state that `save` returned."""
