"""Routes that read their own requests, and the short way to them."""

from collections.abc import Callable, Coroutine, Sequence
from http import HTTPStatus
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute
from starlette.types import ASGIApp, Receive, Scope, Send


class DirectRoute(APIRoute):
    """Hands the request straight to its function: resolving parameters costs as much as a row."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        return self.endpoint


def headers_of(request: Request) -> dict[str, str]:
    """One pass over the headers, where Starlette makes one for each that is asked for."""
    return {name.decode("latin-1"): value.decode("latin-1") for name, value in request["headers"]}


class Shortcut:
    """Takes each POST to a direct route past FastAPI's routing: a third of a small request."""

    def __init__(self, app: ASGIApp, routers: Sequence[APIRouter]) -> None:
        self._app = app
        self._routes = [
            route
            for router in routers
            for route in router.routes
            if isinstance(route, DirectRoute) and route.methods == {"POST"}
        ]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        for route in self._routes if scope.get("method") == "POST" else ():
            if match := route.path_regex.fullmatch(scope["path"]):
                scope["route"], scope["path_params"] = route, match.groupdict()
                await _answer(route, scope, receive, send)
                return
        await self._app(scope, receive, send)


async def _answer(route: DirectRoute, scope: Scope, receive: Receive, send: Send) -> None:
    request = Request(scope, receive)
    try:
        response = await route.endpoint(request)
    except Exception as error:
        response = await request.app.exception_handlers[Exception](request, error)
        if response.status_code == HTTPStatus.INTERNAL_SERVER_ERROR:
            await response(scope, receive, send)
            raise  # For the server to log.
    await response(scope, receive, send)
