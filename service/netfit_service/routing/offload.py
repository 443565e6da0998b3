"""Where work runs, so that a large request never holds up the small ones.

Small work runs on the event loop, which is quickest. NumPy lets go of the interpreter's lock, so
arithmetic can go to a thread. Parsing and writing JSON do not, so much of that goes to a process.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Protocol, TypeVar, cast

from anyio import CapacityLimiter, to_thread
from threadpoolctl import threadpool_limits

from netfit_service.errors import ProblemError
from netfit_service.processes import ProcessDiedError, ProcessPool

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)

# Each is about 2 ms of work on the loop, and about 20 ms of holding the lock in a thread.
_LOOP_BYTES, _THREAD_BYTES = 2**18, 2**21
_LOOP_VALUES, _THREAD_VALUES = 2**13, 2**17
_LOOP_OPERATIONS = 2**21
_THREADS = 8


class SizedWork(Protocol[T_co]):
    @property
    def values(self) -> int:
        """How many numbers the answer holds."""

    @property
    def operations(self) -> int:
        """About how many multiplications it takes."""

    def answer(self) -> T_co: ...


class Offloader:
    """Its threads are its own, since those of other routes may all be waiting for the database."""

    def __init__(self, processes: int) -> None:
        self._threads = CapacityLimiter(_THREADS)
        self._processes = CapacityLimiter(processes)
        self._pool = ProcessPool(niceness=0)

    async def answer(self, read: Callable[[], SizedWork[T]], size: int, *, quick: bool = True) -> T:
        """Read a body of `size` bytes and answer it. A reader that is not `quick` gets a thread."""
        if size > _THREAD_BYTES:
            return await self.in_process(partial(_read_and_answer, read))
        task = read() if quick and size <= _LOOP_BYTES else await self.in_thread(read)
        if task.values > _THREAD_VALUES:
            return await self.in_process(task.answer)
        if task.values > _LOOP_VALUES or task.operations > _LOOP_OPERATIONS:
            return await self.in_thread(task.answer)
        return task.answer()

    async def run(self, work: Callable[[], T], size: int) -> T:
        """Work that reads or writes about `size` bytes of text."""
        return await (self.in_process(work) if size > _THREAD_BYTES else self.in_thread(work))

    async def in_thread(self, work: Callable[[], T]) -> T:
        return await to_thread.run_sync(work, abandon_on_cancel=True, limiter=self._threads)

    async def in_process(self, work: Callable[[], T]) -> T:
        def call() -> T:
            with self._pool.running(_Call(work)) as child:
                return cast(T, child.receive().outcome)

        try:
            return await to_thread.run_sync(call, abandon_on_cancel=True, limiter=self._processes)
        except (ProcessDiedError, MemoryError):
            detail = "The process for this request died, or ran out of memory. Send less at a time."
            raise ProblemError(503, "batch_failed", detail) from None


@dataclass(frozen=True)
class _Call:
    work: Callable[[], object]

    def run(self, _: object) -> object:
        with threadpool_limits(1):
            return self.work()


def _read_and_answer(read: Callable[[], SizedWork[T]]) -> T:
    return read().answer()
