"""Positions of rows. A job holds several for each row, so they take four bytes where they can."""

import numpy as np

from netfit_engine.common.arrays import Integers


def compact(positions: Integers) -> Integers:
    return positions.astype(np.int32, copy=False) if positions.max(initial=0) < 2**31 else positions


def distinct(integers: Integers) -> Integers:
    """As `np.unique`, whose hash table takes tens of times as long on millions of integers."""
    ordered = np.sort(integers)
    return np.concatenate([ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]])


def union(*parts: Integers) -> Integers:
    """Of parts that each ascend."""
    return parts[0] if len(parts) == 1 else distinct(np.concatenate(parts))
