"""What an objective needs of a network in training: its outputs and their derivatives."""

from collections.abc import Callable, Sequence
from typing import Protocol

from netfit_engine.common.arrays import Floats, Integers


class Trace(Protocol):
    """A forward pass over a block of rows. Rows lie along the last axis, as in all training."""

    @property
    def outputs(self) -> Floats:
        """(K, n), before any output activation: that belongs to the loss."""

    def gradient(self, slopes: Floats) -> Floats:
        """The derivative (P,) of Σ slopes·outputs, for constant slopes (K, n)."""

    def jacobian(self, slopes: Floats, out: Floats) -> None:
        """The same derivative row by row, written into `out` (P, n)."""

    def hessian(self, slopes: Floats, curvatures: Floats) -> Floats:
        """The Hessian (P, P) of a loss with these slopes and curvatures (K, K, n)."""


class Architecture(Protocol):
    """A network's shape, with its trainable parameters as one vector."""

    @property
    def size(self) -> int: ...

    @property
    def units(self) -> int:
        """About how many numbers a forward pass holds for each row."""

    @property
    def layers(self) -> Sequence[tuple[int, tuple[int, int]]]:
        """As `Problem.matrices`."""

    def forward(self, weights: Floats, x: Floats) -> Trace:
        """Evaluate x (D, n) in the precision of `weights`."""

    def shared_form(self, weights: Floats) -> "SharedForm | None":
        """A cheaper way to JᵀJ over all outputs, where the shape has one."""


# A one-output architecture, its weights, and the map from its JᵀJ to the full one.
SharedForm = tuple[Architecture, Floats, Callable[[Floats], Floats]]
# For each parameter, the group whose penalty it bears, or UNPENALIZED.
Groups = Integers
UNPENALIZED = -1
