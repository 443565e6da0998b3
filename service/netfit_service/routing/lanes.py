"""Where heavy requests wait for their turn and then run, so that they never hold up small ones.

A request loads nothing until its turn has come. Work whose memory or time depends on a table runs
in a child process, which can be killed, holds no lock of the API's, and gives its memory back.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TypeVar, cast

from anyio import CapacityLimiter, to_thread

from netfit_service.errors import ProblemError
from netfit_service.processes.forks import ProcessStartError
from netfit_service.processes.tasks import ChildProcess, ProcessDiedError, ProcessPool, Task
from netfit_service.routing.attendance import attended, next_message

T = TypeVar("T")

# About this much text holds the interpreter's lock for 20 ms.
THREAD_BYTES = 2**21
_BELOW_PREDICTIONS = 5


class Lane:
    """Runs so many `turns` of work at a time, in the order of arrival.

    The work ends when its client leaves, its time is up, or the server stops.
    """

    def __init__(self, turns: int, pool: ProcessPool) -> None:
        self._turns, self._pool = CapacityLimiter(turns), pool

    @property
    def waiting(self) -> int:
        return self._turns.statistics().tasks_waiting

    async def in_thread(self, work: Callable[[], T], seconds: float | None = None) -> T:
        """Work that is long must call `stop_if_abandoned` between its steps."""
        try:
            async with attended(self._turns, seconds):
                # The threads that routes share may all be waiting for the database.
                alone = CapacityLimiter(1)
                return await to_thread.run_sync(work, abandon_on_cancel=True, limiter=alone)
        except (ProcessDiedError, MemoryError):
            detail = "The process for this request died, or ran out of memory. Send less at a time."
            raise ProblemError(503, "batch_failed", detail) from None
        except ProcessStartError as error:
            detail = f"{error}. Try again shortly."
            raise ProblemError(503, "batch_failed", detail, headers={"Retry-After": "5"}) from None

    async def in_process(self, work: Callable[[], T], seconds: float | None = None) -> T:
        """The work is pickled in its turn. It may hold the database, and a spooled body."""

        def call() -> T:
            with self.child(_Call(work)) as child:
                return cast(T, next_message(child).outcome)

        return await self.in_thread(call, seconds)

    def child(self, task: Task) -> AbstractContextManager[ChildProcess]:
        """For a thread that has its turn. Leaving the block kills a child that is still at work."""
        return self._pool.running(task)


class Lanes:
    """Each kind of work has a lane, so that a queue of one kind does not stall the others."""

    def __init__(self, batch_processes: int) -> None:
        urgent, patient = ProcessPool(niceness=0), ProcessPool(_BELOW_PREDICTIONS)
        # Predictions for a large body or a dataset, and for a few rows that take much arithmetic.
        self.batches, self.calculations = (Lane(batch_processes, urgent) for _ in range(2))
        self.large_uploads, self.small_uploads = Lane(2, patient), Lane(2, patient)
        self.analyses, self.designs = Lane(2, patient), Lane(2, patient)
        # Imports and exports of models.
        self.transfers = Lane(2, patient)
        # What reads a few columns or a page of rows, such as the planning of a job.
        self.lookups = Lane(4, patient)
        self.cleanups = Lane(1, patient)


@dataclass(frozen=True)
class _Call:
    work: Callable[[], object]

    def run(self, _: object) -> object:
        return self.work()
