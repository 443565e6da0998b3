"""Reads a small JSON body whatever its Content-Type, since curl labels it a form by default."""

import codecs
from collections.abc import Callable, Coroutine, Iterable
from typing import Any

import orjson
from fastapi import Request, Response
from fastapi.routing import APIRoute
from starlette.types import Message

from netfit_service.errors import ProblemError

# This is far deeper than any route needs, and shallow enough for the libraries to recurse through.
_MOST_LEVELS = 64


async def receive_json(request: Request) -> Any:
    """Return the parsed JSON body, or None if there is no body."""
    content, limit = bytearray(), request.app.state.settings.max_body_bytes
    async for chunk in request.stream():
        content += chunk
        if len(content) > limit:
            detail = f"The body is over {limit:,} bytes, the limit of NETFIT_MAX_BODY_BYTES."
            raise ProblemError(413, "body_too_large", detail)
    try:
        body = orjson.loads(content.removeprefix(codecs.BOM_UTF8)) if content else None
    except orjson.JSONDecodeError as error:
        raise ProblemError(400, "invalid_json", f"The body is not JSON: {error}.") from None
    if _is_too_deep(body):
        detail = f"The body has over {_MOST_LEVELS} levels of arrays and objects."
        raise ProblemError(422, "invalid_request", detail)
    return body


def _is_too_deep(body: object) -> bool:
    level = [body]
    for _ in range(_MOST_LEVELS):
        groups = (one.values() if isinstance(one, dict) else one for one in level)
        level = [
            one
            for group in groups
            if isinstance(group, Iterable)
            for one in group
            if isinstance(one, dict | list)
        ]
    return bool(level)


class JsonRoute(APIRoute):
    """The `route_class` of a router whose bodies FastAPI validates."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_as_json(request: Request) -> Response:
            content = orjson.dumps(await receive_json(request))

            unread: list[Message] = [{"type": "http.request", "body": content}]

            async def receive() -> Message:
                """Return the body first, and then pass on later messages such as a disconnect."""
                return unread.pop() if unread else await request.receive()

            headers = [(b"content-type", b"application/json"), *request["headers"]]
            return await handle(Request({**request.scope, "headers": headers}, receive))

        return handle_as_json if self.body_field else handle
