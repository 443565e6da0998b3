"""Gives each request an id, counts it and logs it. This runs for every prediction: keep it fast."""

import itertools
import logging
import re
import secrets
from collections.abc import Awaitable
from time import perf_counter

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from netfit_service.http.metrics import Metrics
from netfit_service.logs import current_request
from netfit_service.routing.attendance import current_call

logger = logging.getLogger(__name__)

_USABLE_ID = re.compile(rb"[\w.:=-]{1,100}")
_NO_ANSWER: Message = {"status": 500, "headers": []}
_LONGEST_LOGGED_PATH = 200


class Recorder:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app = app
        self._metrics = metrics
        self._id_format = f"req_{secrets.token_hex(5)}%06x".encode()
        self._numbers = itertools.count()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        began, request_id, answer = perf_counter(), self._id_of(scope), _NO_ANSWER
        # These are never reset: the task ends with the request, after uvicorn has logged any error.
        current_request.set(request_id.decode())
        current_call.set((scope, receive))

        def send_with_id(message: Message) -> Awaitable[None]:
            nonlocal answer
            if message["type"] == "http.response.start":
                answer = message
                message["headers"] = [*message.get("headers", ()), (b"x-request-id", request_id)]
            return send(message)

        try:
            await self._app(scope, receive, send_with_id)
        finally:
            seconds, method, status = perf_counter() - began, scope["method"], answer["status"]
            route = getattr(scope.get("route"), "path", "other")
            self._metrics.count_request(method, route, status, seconds)
            if name := scope.get("model_name"):
                self._metrics.models.count_request(name, status, seconds)
            if logger.isEnabledFor(level := _level(method, route, status)):
                _log(level, scope, answer, seconds)

    def _id_of(self, scope: Scope) -> bytes:
        for name, value in scope["headers"]:
            if name == b"x-request-id" and _USABLE_ID.fullmatch(value):
                return bytes(value)
        return self._id_format % next(self._numbers)


def _level(method: str, route: str, status: int) -> int:
    """Return the log level. Successful reads and predictions are so many that they get DEBUG."""
    if status >= 400:
        return logging.WARNING if status >= 500 else logging.INFO
    is_routine = route.endswith(("/predict", "/infer")) or method in ("GET", "OPTIONS")
    return logging.DEBUG if is_routine else logging.INFO


def _log(level: int, scope: Scope, answer: Message, seconds: float) -> None:
    # Neither headers nor the query are logged, as either may hold a key.
    path = scope["raw_path"][:_LONGEST_LOGGED_PATH].decode("latin-1")
    created = dict(answer["headers"]).get(b"location", b"").decode("latin-1")
    new_job = created.removeprefix("/v1/jobs/") if created.startswith("/v1/jobs/") else None
    fields = {
        "method": scope["method"],
        "path": path,
        "status": answer["status"],
        "seconds": round(seconds, 6),
        "client": scope["client"][0] if scope.get("client") else None,
        "job_id": new_job or scope.get("path_params", {}).get("job_id", "")[:80] or None,
    }
    summary = (scope["method"], path, answer["status"], 1000 * seconds)
    logger.log(level, "%s %s %d (%.0f ms)", *summary, extra={"fields": fields})
