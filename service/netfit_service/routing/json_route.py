"""Reads a small JSON body whatever its Content-Type: by default, curl calls it a form."""

import codecs
from collections.abc import Callable, Coroutine
from typing import Any

import orjson
from fastapi import Request, Response
from fastapi.routing import APIRoute
from starlette.types import Message

from netfit_service.errors import ProblemError


async def receive_json(request: Request) -> Any:
    """None if there is no body."""
    content, limit = bytearray(), request.app.state.settings.max_body_bytes
    async for chunk in request.stream():
        content += chunk
        if len(content) > limit:
            detail = f"The body is over {limit:,} bytes, the limit of NETFIT_MAX_BODY_BYTES."
            raise ProblemError(413, "body_too_large", detail)
    try:
        return orjson.loads(content.removeprefix(codecs.BOM_UTF8)) if content else None
    except orjson.JSONDecodeError as error:
        raise ProblemError(400, "invalid_json", f"The body is not JSON: {error}.") from None


class JsonRoute(APIRoute):
    """The `route_class` of a router whose bodies FastAPI validates."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_as_json(request: Request) -> Response:
            content = orjson.dumps(await receive_json(request))

            unread: list[Message] = [{"type": "http.request", "body": content}]

            async def receive() -> Message:
                """The body, and after it any news that the client has left."""
                return unread.pop() if unread else await request.receive()

            headers = [(b"content-type", b"application/json"), *request["headers"]]
            return await handle(Request({**request.scope, "headers": headers}, receive))

        return handle_as_json if self.body_field else handle
