"""Routes that read their own requests."""

from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import Request, Response
from fastapi.routing import APIRoute


class DirectRoute(APIRoute):
    """Skips FastAPI's parameter handling, which takes as long as predicting a row."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        return self.endpoint


def headers_of(request: Request) -> dict[str, str]:
    """Return the headers as a dict, built in one pass. Starlette makes a pass for each lookup."""
    return {name.decode("latin-1"): value.decode("latin-1") for name, value in request["headers"]}
