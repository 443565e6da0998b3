"""Where work runs, so that a large request never holds up the small ones.

NumPy releases the interpreter's lock, so arithmetic can go to a thread. Parsing and writing JSON do
not, so large amounts of that go to a process.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar, cast

from anyio import CapacityLimiter, to_thread
from threadpoolctl import threadpool_limits

from netfit_service.errors import ProblemError
from netfit_service.processes import ProcessDiedError, ProcessPool

T = TypeVar("T")

# About this much text holds the interpreter's lock for 20 ms.
THREAD_BYTES = 2**21
_THREADS = 8


class Offloader:
    """Its threads are its own, since those of other routes may all be waiting for the database."""

    def __init__(self, processes: int) -> None:
        self._threads = CapacityLimiter(_THREADS)
        self._processes = CapacityLimiter(processes)
        self._pool = ProcessPool(niceness=0)

    async def run(self, work: Callable[[], T], size: int) -> T:
        """Work that reads or writes about `size` bytes of text."""
        return await (self.in_process(work) if size > THREAD_BYTES else self.in_thread(work))

    async def in_thread(self, work: Callable[[], T]) -> T:
        return await to_thread.run_sync(work, abandon_on_cancel=True, limiter=self._threads)

    async def in_process(self, work: Callable[[], T]) -> T:
        def call() -> T:
            with self._pool.running(Call(work)) as child:
                return cast(T, child.receive().outcome)

        try:
            return await to_thread.run_sync(call, abandon_on_cancel=True, limiter=self._processes)
        except (ProcessDiedError, MemoryError):
            detail = "The process for this request died, or ran out of memory. Send less at a time."
            raise ProblemError(503, "batch_failed", detail) from None


@dataclass(frozen=True)
class Call:
    work: Callable[[], object]

    def run(self, _: object) -> object:
        with threadpool_limits(1):
            return self.work()
