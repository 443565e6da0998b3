"""Work on rows a block at a time, so that memory does not grow with their number."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import numpy as np

from netfit_engine.common.arrays import Floats

T = TypeVar("T")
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
    if len(x) <= most_rows:
        return function(x)
    return np.concatenate([function(x[block]) for block in row_blocks(len(x), most_rows)])


def in_order(function: Callable[[slice], T], blocks: Sequence[slice], threads: int) -> Iterator[T]:
    """Each block's result in the order of the blocks, so sums do not depend on `threads`.

    Only a few results wait at a time. With several threads, hold BLAS to one.
    """
    if threads == 1 or len(blocks) == 1:
        yield from map(function, blocks)
        return
    waiting: deque[Future[T]] = deque()
    for block in blocks:
        waiting.append(_pool(threads).submit(function, block))
        if len(waiting) > 2 * threads:
            yield waiting.popleft().result()
    while waiting:
        yield waiting.popleft().result()


@cache
def keep_freed_memory() -> None:
    """Spare each block's temporaries the cost of fresh pages from the system.

    glibc holds on to freed memory up to twice the size of the largest array (of at most 32 MiB)
    that it has seen freed. This one is never touched, so it costs nothing.
    """
    np.empty(31 * 2**20, np.uint8)


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    # Threads do not inherit the caller's error state, and trial steps may overflow.
    return ThreadPoolExecutor(threads, "netfit-rows", np.seterr, ("ignore",))
