"""Sends predictions straight to their routes, since routing is slow next to a one-row request.

It declares no route of its own: without it, FastAPI gives the same answers more slowly.
"""

from collections.abc import Awaitable, Sequence
from http import HTTPStatus

from fastapi import APIRouter, Request
from starlette.types import ASGIApp, Receive, Scope, Send

from netfit_service.routing.direct_route import DirectRoute


class FastPath:
    def __init__(self, app: ASGIApp, routers: Sequence[APIRouter]) -> None:
        self._app = app
        self._routes = [
            route
            for router in routers
            for route in router.routes
            if isinstance(route, DirectRoute) and route.methods == {"POST"}
        ]

    def __call__(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        for route in self._routes if scope.get("method") == "POST" else ():
            if match := route.path_regex.fullmatch(scope["path"]):
                scope["route"], scope["path_params"] = route, match.groupdict()
                return _answer(route, scope, receive, send)
        return self._app(scope, receive, send)


async def _answer(route: DirectRoute, scope: Scope, receive: Receive, send: Send) -> None:
    request = Request(scope, receive)
    try:
        response = await route.endpoint(request)
    except Exception as error:
        response = await request.app.exception_handlers[Exception](request, error)
        if response.status_code == HTTPStatus.INTERNAL_SERVER_ERROR:
            await response(scope, receive, send)
            raise  # Raise it again, so that the server logs it.
    await response(scope, receive, send)
