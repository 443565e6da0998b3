"""Where work runs, so that a large request never holds up the small ones.

NumPy releases the interpreter's lock, so arithmetic can go to a thread. Parsing and writing JSON do
not, so large amounts of that go to a process. So does long work, as only a process can be killed.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar, cast

from anyio import CapacityLimiter, to_thread
from threadpoolctl import threadpool_limits

from netfit_service.errors import ProblemError
from netfit_service.processes import ProcessDiedError, ProcessPool
from netfit_service.routing.attendance import attended, next_message, stop_if_abandoned

T = TypeVar("T")

# About this much text holds the interpreter's lock for 20 ms.
THREAD_BYTES = 2**21
_THREADS = 8


async def in_turn(turns: CapacityLimiter, work: Callable[[], T], seconds: float | None = None) -> T:
    """Long work in a thread of its own, which must call `stop_if_abandoned` as it goes."""
    async with attended(turns, seconds):
        return await to_thread.run_sync(work, abandon_on_cancel=True, limiter=CapacityLimiter(1))


class Offloader:
    """Its threads are its own, since those of other routes may all be waiting for the database."""

    def __init__(self, processes: int, niceness: int = 0) -> None:
        self._threads = CapacityLimiter(_THREADS)
        self._processes = CapacityLimiter(processes)
        self._pool = ProcessPool(niceness)

    @property
    def waiting(self) -> int:
        """How many requests wait for a process."""
        return self._processes.statistics().tasks_waiting

    async def run(self, work: Callable[[], T], size: int) -> T:
        """Work that reads or writes about `size` bytes of text."""
        return await (self.in_process(work) if size > THREAD_BYTES else self.in_thread(work))

    async def in_thread(self, work: Callable[[], T]) -> T:
        return await to_thread.run_sync(work, abandon_on_cancel=True, limiter=self._threads)

    async def in_process(self, work: Callable[[], T], seconds: float | None = None) -> T:
        """The process is killed when the client leaves, the time is up, or the server stops."""
        return await self.load_and_run(lambda: work, seconds)

    async def load_and_run(
        self, load: Callable[[], Callable[[], T]], seconds: float | None = None
    ) -> T:
        """As `in_process`, for work that `load` makes in its turn: waiting, it takes no memory."""

        def call() -> T:
            task = _Call(load())
            stop_if_abandoned()
            # Leaving this block kills a child that is still at work.
            with self._pool.running(task) as child:
                return cast(T, next_message(child).outcome)

        try:
            return await in_turn(self._processes, call, seconds)
        except (ProcessDiedError, MemoryError):
            detail = "The process for this request died, or ran out of memory. Send less at a time."
            raise ProblemError(503, "batch_failed", detail) from None


@dataclass(frozen=True)
class _Call:
    work: Callable[[], object]

    def run(self, _: object) -> object:
        with threadpool_limits(1):
            return self.work()
