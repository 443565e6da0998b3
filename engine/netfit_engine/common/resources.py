"""The threads and memory that a job may use, and how it shares them among processes."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial
from multiprocessing.connection import Connection
from typing import Any

from netfit_engine.common.forking import Forked, can_fork

# On fewer rows, a short piece of work ends before a process has started.
FEWEST_ROWS_TO_SHARE = 2000


@dataclass(frozen=True)
class Resources:
    """What training may use.

    The `threads` work on blocks of rows or on whole fits, while BLAS is held to one thread.
    `threaded_blas` is entered for an RBF network's large solves, and may lift that limit.
    """

    threads: int = 1
    memory_bytes: int = 4 * 2**30
    threaded_blas: Callable[[], AbstractContextManager[object]] = nullcontext


@dataclass(frozen=True)
class Cores:
    """A number of `processes` that may run at once, and that share the `resources`."""

    resources: Resources = Resources()
    processes: int = 1

    @classmethod
    def of(cls, resources: Resources, memory_bytes: int) -> "Cores":
        """Allow a process for each thread, as far as each can have `memory_bytes`."""
        fitting = min(resources.threads, resources.memory_bytes // max(memory_bytes, 1))
        return cls(resources, max(fitting, 1) if can_fork() else 1)

    def share_of(self, count: int) -> Resources:
        """Return what each of `count` pieces of work gets, if they run side by side."""
        return replace(self.resources, threads=self.resources.threads // min(self.processes, count))

    def each(self, works: Sequence[Callable[[], Any]], rows: int) -> list[Any]:
        """Return the results of a few short pieces of work on a table of this many rows."""
        count = self.processes if rows >= FEWEST_ROWS_TO_SHARE else 1
        shares = [works[first::count] for first in range(min(count, len(works)))]
        helpers = [Forked(partial(_send_results, share)) for share in shares[1:]]
        results: list[Any] = [None] * len(works)
        try:
            results[::count] = [work() for work in shares[0]] if works else []
            for first, helper in enumerate(helpers, 1):
                # If a helper fails, its work is done again here, where the error can be raised.
                results[first::count] = _received(helper) or [work() for work in shares[first]]
        finally:
            for helper in helpers:
                helper.close()
        return results


def _send_results(works: Sequence[Callable[[], Any]], pipe: Connection) -> None:
    pipe.send([work() for work in works])


def _received(helper: Forked) -> Any:
    with suppress(EOFError, OSError):
        return helper.pipe.recv()
