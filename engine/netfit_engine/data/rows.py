"""Rows as a network sees them."""

from dataclasses import dataclass

from netfit_engine.common.arrays import Floats, Integers


@dataclass(frozen=True)
class Rows:
    """Encoded inputs `x` (N, D) and scaled or one-hot targets `y`, both in Fortran order.

    `weights` (N,) are above 0 and average 1. `numbers` (N,) are how the user knows the rows.
    """

    x: Floats
    y: Floats
    weights: Floats | None = None
    numbers: Integers | None = None

    def __len__(self) -> int:
        return len(self.x)
