"""Work on rows a block at a time, so that memory does not grow with their number."""

from collections.abc import Callable
from functools import cache

import numpy as np

from netfit_engine.common.arrays import Floats

# A block's largest temporary array has this many numbers. Half a megabyte fits in the CPU cache.
CACHED_NUMBERS = 2**16
FEWEST_ROWS = 64


def row_blocks(rows: int, most_rows: int) -> list[slice]:
    """Split the rows into blocks of nearly equal size.

    Where possible, several blocks come in an even number, so that two threads share them equally.
    """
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
    """Make the allocator keep freed memory, so that temporary arrays need no fresh pages.

    glibc keeps freed memory up to twice the size of the largest array (of at most 32 MiB) that it
    has seen freed. The array allocated here is never touched, so it costs nothing.
    """
    np.empty(31 * 2**20, np.uint8)
