"""Work on rows a block at a time, so that memory does not grow with their number."""

from collections.abc import Callable
from functools import cache

import numpy as np

from netfit_engine.common.arrays import Floats

# Numbers in a block's largest temporary array: half a megabyte stays in the cache.
CACHED_NUMBERS = 2**16
FEWEST_ROWS = 64


def row_blocks(rows: int, most_rows: int) -> list[slice]:
    """Blocks of nearly equal size; an even number of them, which two threads share evenly."""
    count = -(-rows // most_rows)
    count += count % 2 if 1 < count < rows else 0
    return [slice(rows * i // count, rows * (i + 1) // count) for i in range(count)]


def map_blocks(function: Callable[[Floats], Floats], x: Floats, numbers_per_row: int) -> Floats:
    most_rows = max(FEWEST_ROWS, CACHED_NUMBERS // numbers_per_row)
    if x.shape[0] <= most_rows:
        return function(x)
    return np.concatenate([function(x[block]) for block in row_blocks(len(x), most_rows)])


@cache
def keep_freed_memory() -> None:
    """Spare each block's temporaries the cost of fresh pages from the system.

    glibc holds on to freed memory up to twice the size of the largest array (of at most 32 MiB)
    that it has seen freed. This one is never touched, so it costs nothing.
    """
    np.empty(31 * 2**20, np.uint8)
