"""What an objective needs of a network in training: its outputs and their derivatives."""

from collections.abc import Callable, Sequence
from typing import Protocol

from netfit_engine.common.arrays import Floats, Integers


class Trace(Protocol):
    """A forward pass over a block of rows. Rows lie along the last axis, as in all training."""

    @property
    def outputs(self) -> Floats:
        """The outputs (K, n) before any output activation, which is part of the loss."""

    def gradient(self, slopes: Floats) -> Floats:
        """Return the gradient (P,) of Σ slopes·outputs, for constant slopes (K, n)."""

    def jacobian(self, slopes: Floats, out: Floats) -> None:
        """Write each row's term of `gradient` into `out` (P, n)."""

    def hessian(self, slopes: Floats, curvatures: Floats) -> Floats:
        """Return the Hessian (P, P) of a loss with these slopes and curvatures (K, K, n)."""


class Architecture(Protocol):
    """A network's shape, with its trainable parameters as one vector."""

    @property
    def size(self) -> int: ...

    @property
    def units(self) -> int:
        """About how many numbers a forward pass holds for each row."""

    @property
    def layers(self) -> Sequence[tuple[int, tuple[int, int]]]:
        """The start and the shape of each layer in the vector, as in `Problem.matrices`."""

    def forward(self, weights: Floats, x: Floats) -> Trace:
        """Evaluate x (D, n) in the precision of `weights`."""

    def shared_form(self, weights: Floats) -> "SharedForm | None":
        """Return a cheaper way to compute JᵀJ over all outputs, or None if there is none."""


# A shared form is a one-output architecture, its weights, and the map from its JᵀJ to the full one.
SharedForm = tuple[Architecture, Floats, Callable[[Floats], Floats]]
# Each parameter's penalty group, or UNPENALIZED.
Groups = Integers
UNPENALIZED = -1
