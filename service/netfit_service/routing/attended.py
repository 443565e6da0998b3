"""Long work in a child process, which is killed once nobody waits for its answer."""

import asyncio
import threading
import time
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, TypeVar, cast

from anyio import CapacityLimiter, to_thread

from netfit_service.errors import ProblemError
from netfit_service.processes import ProcessDiedError, ProcessPool
from netfit_service.routing.offload import Call

T = TypeVar("T")
Receive = Callable[[], Awaitable[Mapping[str, Any]]]

_POLL_SECONDS = 0.1
_MOST_WAITING = 16


class AttendedRunner:
    """Its processes are its own, and yield the processor to predictions."""

    def __init__(self, processes: int) -> None:
        self._turns = CapacityLimiter(processes)
        self._pool = ProcessPool(niceness=5)

    async def run(self, work: Callable[[], T], receive: Receive, seconds: float) -> T:
        """`receive` is that of a request whose body was read. `seconds` count from its turn."""
        if self._turns.statistics().tasks_waiting >= _MOST_WAITING:
            detail = "Too many such requests are waiting. Try again shortly."
            raise ProblemError(429, "search_busy", detail, headers={"Retry-After": "5"})
        has_left = threading.Event()

        async def watch() -> None:
            while (await receive())["type"] != "http.disconnect":
                pass
            has_left.set()

        watcher = asyncio.create_task(watch())
        try:
            return await to_thread.run_sync(
                self._call, work, has_left, seconds, abandon_on_cancel=True, limiter=self._turns
            )
        except (ProcessDiedError, MemoryError):
            detail = "The process for this request died, or ran out of memory. Ask for less."
            raise ProblemError(503, "batch_failed", detail) from None
        finally:
            has_left.set()
            watcher.cancel()

    def _call(self, work: Callable[[], T], has_left: threading.Event, seconds: float) -> T:
        if not has_left.is_set():
            deadline = time.monotonic() + seconds
            # Leaving this block kills a child that is still at work.
            with self._pool.running(Call(work)) as child:
                while not has_left.is_set():
                    if (message := child.receive(_POLL_SECONDS)) is not None:
                        return cast(T, message.outcome)
                    if time.monotonic() > deadline:
                        detail = f"There was no answer after {seconds:g} s. Let fewer inputs vary."
                        raise ProblemError(422, "search_too_slow", detail)
        raise ProblemError(400, "bad_request", "The connection closed before the answer was ready.")
