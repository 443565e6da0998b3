"""Where work runs, so that a large request never holds up the small ones.

Small work runs on the event loop, which is quickest. NumPy lets go of the interpreter's lock, so
arithmetic can go to a thread. Parsing and writing JSON do not, so much of that goes to a process.
"""

from collections.abc import Callable
from typing import Protocol, TypeVar

from anyio import BrokenWorkerProcess, CapacityLimiter, to_process, to_thread
from threadpoolctl import threadpool_limits

from netfit_service.errors import Problem, ProblemError

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)

# Each is about 2 ms of work on the loop, and about 20 ms of holding the lock in a thread.
_LOOP_BYTES, _THREAD_BYTES = 2**18, 2**21
_LOOP_VALUES, _THREAD_VALUES = 2**13, 2**17
_LOOP_OPERATIONS = 2**21
_THREADS = 8


class Task(Protocol[T_co]):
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

    async def answer(self, read: Callable[[], Task[T]], size: int, *, quick: bool = True) -> T:
        """Read a body of `size` bytes and answer it. A reader that is not `quick` gets a thread."""
        if size > _THREAD_BYTES:
            return await self.in_process(_read_and_answer, read)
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

    async def in_process(self, work: Callable[..., T], *arguments: object) -> T:
        try:
            result = await to_process.run_sync(
                _in_child, work, arguments, cancellable=True, limiter=self._processes
            )
        except (BrokenWorkerProcess, MemoryError):
            detail = "The process for this request died, or ran out of memory. Send less at a time."
            raise ProblemError(503, "batch_failed", detail) from None
        if isinstance(result, Problem):
            raise ProblemError(result.status, result.code, result.detail, errors=result.errors)
        return result


def _read_and_answer(read: Callable[[], Task[T]]) -> T:
    return read().answer()


def _in_child(work: Callable[..., T], arguments: tuple[object, ...]) -> T | Problem:
    try:
        with threadpool_limits(1):
            return work(*arguments)
    except ProblemError as error:
        return error.problem()
