"""Ends a request's long work when its client leaves, its time runs out or the server stops."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from contextvars import ContextVar
from typing import Any

from anyio import CancelScope, CapacityLimiter

from netfit_service.errors import ProblemError
from netfit_service.processes.tasks import ChildProcess

Receive = Callable[[], Awaitable[Mapping[str, Any]]]

_POLL_SECONDS = 0.1


class _Attendance:
    def __init__(self) -> None:
        self.scope = CancelScope()
        self.ending: ProblemError | None = None

    def end(self, reason: ProblemError) -> None:
        self.ending = self.ending or reason
        self.scope.cancel()

    async def end_with_client(self, receive: Receive) -> None:
        while (await receive())["type"] != "http.disconnect":
            pass
        self.end(_client_left())


# The ASGI scope and `receive` of the request that is being answered.
current_call: ContextVar[tuple[Mapping[str, Any], Receive]] = ContextVar("current_call")
_attendance: ContextVar[_Attendance | None] = ContextVar("attendance", default=None)
_under_way: set[_Attendance] = set()


@asynccontextmanager
async def attended(turns: CapacityLimiter, seconds: float | None = None) -> AsyncIterator[None]:
    """Wait for a turn, then run the block. Raise a problem as soon as its work is unwanted.

    The request's body must have been read already. The time limit of `seconds` starts with the
    turn, and is capped by `max_request_seconds`. Threads that the block starts must call
    `stop_if_abandoned` to learn that it has ended.
    """
    scope, receive = current_call.get()
    most = scope["app"].state.settings.max_request_seconds
    seconds = min(seconds or most, most)
    attendance = _Attendance()
    token = _attendance.set(attendance)
    _under_way.add(attendance)
    watcher = asyncio.create_task(attendance.end_with_client(receive))
    try:
        with attendance.scope:
            async with turns:
                attendance.scope.deadline = asyncio.get_running_loop().time() + seconds
                yield
        if attendance.scope.cancelled_caught:
            raise attendance.ending or _too_slow(seconds, is_setting=seconds == most)
    finally:
        attendance.end(_client_left())
        watcher.cancel()
        _under_way.discard(attendance)
        _attendance.reset(token)


def stop_if_abandoned() -> None:
    """Raise if the request was abandoned. Threads call this between the steps of long work.

    Outside `attended` it does nothing.
    """
    attendance = _attendance.get()
    if attendance and attendance.ending:
        raise _client_left()


def next_message(child: ChildProcess) -> Any:
    """Return the child's next message, or raise if the request is abandoned first."""
    while True:
        stop_if_abandoned()
        if (message := child.receive(_POLL_SECONDS)) is not None:
            return message


def end_all() -> None:
    """End all long requests with a 503, because the server is stopping."""
    detail = "The service is stopping, and gave up this request. Send it again."
    for attendance in _under_way:
        attendance.end(ProblemError(503, "shutting_down", detail, headers={"Retry-After": "5"}))


def _client_left() -> ProblemError:
    return ProblemError(400, "bad_request", "The connection closed before the answer was ready.")


def _too_slow(seconds: float, *, is_setting: bool) -> ProblemError:
    way = ", or raise NETFIT_MAX_REQUEST_SECONDS on the server" if is_setting else ""
    detail = f"There was no answer after {seconds:g} s. Ask for fewer rows or inputs{way}."
    return ProblemError(422, "request_too_slow", detail)
