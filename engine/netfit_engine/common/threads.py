"""The engine's threads, and those of BLAS."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

B = TypeVar("B")
T = TypeVar("T")


def in_order(function: Callable[[B], T], blocks: Sequence[B], threads: int) -> Iterator[T]:
    """Yield each block's result in the order of the blocks, so sums do not depend on `threads`.

    Only a few results are buffered at a time.
    """
    if threads == 1 or len(blocks) == 1 or (pool := _pool(threads)) is None:
        yield from map(function, blocks)
        return
    waiting: deque[Future[T]] = deque()
    for block in blocks:
        waiting.append(pool.submit(function, block))
        if len(waiting) > 2 * threads:
            yield waiting.popleft().result()
    while waiting:
        yield waiting.popleft().result()


@cache
def _pool(threads: int) -> ThreadPoolExecutor | None:
    """Return a pool whose threads have all started, or None if the system refuses any of them."""
    # Threads do not inherit NumPy's error state from the caller, and trial steps may overflow.
    pool = ThreadPoolExecutor(threads, "netfit-rows", np.seterr, ("ignore",))
    all_started = threading.Event()
    try:
        for _ in range(threads):
            pool.submit(all_started.wait)
    except RuntimeError:
        return None
    finally:
        all_started.set()
    return pool


class _BlasLimit:
    """Limits BLAS to one thread. The limit is process-wide, so the last caller to exit lifts it."""

    def __init__(self) -> None:
        self._lock, self._callers = threading.Lock(), 0
        self._limiter: Any = None

    def __enter__(self) -> None:
        with self._lock:
            if not self._callers:
                self._limiter = _libraries().limit(limits=1)
            self._callers += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._callers -= 1
            if not self._callers:
                self._limiter.restore_original_limits()


@cache
def _libraries() -> Any:
    return ThreadpoolController().select(user_api="blas")


_LIMIT = _BlasLimit()


def one_blas_thread() -> _BlasLimit:
    """Return a context manager that limits BLAS to one thread.

    NumPy and SciPy each ship a BLAS, and their competing threads slow small products down.
    """
    return _LIMIT


def _forget_threads() -> None:
    """Reset the pools and the lock after a fork. The child inherits them, but not their threads."""
    global _LIMIT
    _LIMIT = _BlasLimit()
    _pool.cache_clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_threads)
