"""Checks access before routing, so that a new route is covered without any step of its own."""

from collections.abc import Awaitable

from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from netfit_service.errors import ProblemError
from netfit_service.http.access.keys import KeyCheck
from netfit_service.http.access.local import LocalCheck
from netfit_service.http.access.rights import Right
from netfit_service.http.problems import problem_response
from netfit_service.settings import AccessSettings

_READABLE_BY_PAGES = (
    "Content-Disposition",
    "Inference-Header-Content-Length",
    "Location",
    "Netfit-Model",
    "Netfit-Warnings",
    "Retry-After",
    "WWW-Authenticate",
    "X-Request-ID",
)


def guarded(app: ASGIApp, settings: AccessSettings) -> ASGIApp:
    if settings.auth:
        app = _Guard(app, KeyCheck(settings) if settings.has_keys else LocalCheck(settings))
    if settings.cors_origins:
        # CORS wraps the guard, as a preflight has no key and a page must be able to read a refusal.
        app = CORSMiddleware(
            app,
            allow_origins=settings.cors_origins,
            allow_methods=["*"],
            allow_headers=["*"],
            allow_private_network=True,
            expose_headers=_READABLE_BY_PAGES,
        )
    return app


class _Guard:
    def __init__(self, app: ASGIApp, check: KeyCheck | LocalCheck) -> None:
        self._app = app
        self._check = check

    def __call__(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        app = self._app
        if scope["type"] != "lifespan":
            try:
                right = self._check(scope.get("method", ""), scope["path"], dict(scope["headers"]))
                scope["predicts_only"] = right is Right.PREDICT
            except ProblemError as refusal:
                app = problem_response(scope["path"], refusal)
        return app(scope, receive, send)
