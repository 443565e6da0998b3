"""Arrays of row indices. A job holds several for each row, so they are 32-bit where possible."""

import numpy as np

from netfit_engine.common.arrays import Integers


def compact(positions: Integers) -> Integers:
    return positions.astype(np.int32, copy=False) if positions.max(initial=0) < 2**31 else positions


def distinct(integers: Integers) -> Integers:
    """Return the same as `np.unique`, which is tens of times slower on millions of integers."""
    ordered = np.sort(integers)
    return np.concatenate([ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]])


def union(*parts: Integers) -> Integers:
    """Return the sorted union of arrays that are each in ascending order."""
    return parts[0] if len(parts) == 1 else distinct(np.concatenate(parts))
