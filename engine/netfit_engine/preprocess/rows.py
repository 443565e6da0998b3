"""Rows as a network sees them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from netfit_engine.common.arrays import Floats, Integers, Mask
from netfit_engine.common.blocks import row_blocks


@dataclass(frozen=True)
class LazyInputs:
    """The inputs (N, `width`) of the rows at these `positions`, encoded when they are sliced."""

    encode: Callable[[Integers], Floats]
    positions: Integers
    width: int
    block_rows: int

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, rows: slice) -> Floats:
        positions = self.positions[rows]
        x = np.empty((len(positions), self.width), order="F")
        for block in row_blocks(len(x), self.block_rows):
            x[block] = self.encode(positions[block])
        return x


@dataclass(frozen=True)
class Rows:
    """Encoded inputs `x` (N, D) and scaled or one-hot targets `y`, both in Fortran order.

    `weights` (N,) are positive and average 1. `numbers` (N,) are the row numbers shown to the user.
    Code that reads slices of `inputs`, and never `x`, avoids an encoded copy of a long table.
    """

    inputs: Floats | LazyInputs
    y: Floats
    weights: Floats | None = None
    numbers: Integers | None = None

    def __len__(self) -> int:
        return len(self.inputs)

    @cached_property
    def x(self) -> Floats:
        return self.inputs[:] if isinstance(self.inputs, LazyInputs) else self.inputs

    def only(self, kept: Mask | Integers) -> "Rows":
        return Rows(
            self.x[kept], self.y[kept], None if self.weights is None else self.weights[kept]
        )
