"""Gives every error, whoever raised it, the shape that its API promises."""

import errno
import json
import logging
import tempfile
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from sqlalchemy.exc import DataError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from netfit_service.db import UNAVAILABLE, log_outage
from netfit_service.db.database import describe_outage, is_disk_full
from netfit_service.db.engines import SchemaMismatchError
from netfit_service.errors import MEDIA_TYPE, ProblemError
from netfit_service.routing.bodies import body_cut_short
from netfit_service.routing.validation import validation_problem

logger = logging.getLogger(__name__)


def add_problem_handlers(app: FastAPI) -> None:
    expected = (ProblemError, RequestValidationError, HTTPException, ClientDisconnect, DataError)
    # Starlette logs what reaches the handler of Exception, after the answer is sent.
    for kind in (*expected, *UNAVAILABLE, Exception):
        app.add_exception_handler(kind, _handle)
    app.add_exception_handler(OSError, _handle_if_out_of_disk)


def problem_response(path: str, error: ProblemError) -> Response:
    """Return the error as an RFC 9457 problem or, under /v2, in the Open Inference Protocol."""
    if path == "/v2" or path.startswith("/v2/"):
        body, media_type = {"error": error.detail}, "application/json"
    else:
        body, media_type = error.problem().model_dump(), MEDIA_TYPE
    # A message may quote a lone surrogate, which json can escape and orjson cannot.
    return Response(json.dumps(body), error.status, error.headers, media_type)


async def _handle(request: Request, error: Exception) -> Response:
    return problem_response(request.scope["path"], _as_problem(request, error))


async def _handle_if_out_of_disk(request: Request, error: Exception) -> Response:
    if not _is_out_of_disk(error):
        raise error
    return await _handle(request, error)


def _is_out_of_disk(error: Exception) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def _as_problem(request: Request, error: Exception) -> ProblemError:
    if isinstance(error, ProblemError):
        return error
    if isinstance(error, RequestValidationError):
        return _invalid_request(error)
    if isinstance(error, HTTPException):
        return _refused_by_framework(request, error)
    if isinstance(error, ClientDisconnect):
        return body_cut_short()
    if isinstance(error, DataError):
        detail = "A value is one that the database cannot hold, such as text with a NUL in it."
        return ProblemError(422, "invalid_request", detail)
    if isinstance(error, UNAVAILABLE):
        log_outage(error)
        return _database_problem(error)
    if _is_out_of_disk(error):
        return _temporary_disk_full()
    return ProblemError(500, "internal_error", "The service failed. Its log has the cause.")


def _temporary_disk_full() -> ProblemError:
    """Report a full temporary folder, the only place but the database that the service writes."""
    logger.warning("The disk of the temporary folder %s is full.", tempfile.gettempdir())
    detail = (
        "The disk of the server's temporary folder is full. Send a smaller file, free space there, "
        "or start the service with TMPDIR on a larger disk."
    )
    return ProblemError(503, "temporary_disk_full", detail)


def _database_problem(error: Exception) -> ProblemError:
    if isinstance(error, SchemaMismatchError):
        detail = (
            f"The database's tables are not those of this release: {describe_outage(error)}. "
            "Run `netfit migrate`. If they were changed by other means, restore a backup."
        )
        return ProblemError(503, "schema_mismatch", detail)
    # The driver's own words may name hosts and users, so they stay in the log.
    detail = (
        "The database is unreachable, busy, read-only or out of disk space; the service's log says "
        "which. Try again shortly."
    )
    if is_disk_full(error):
        detail = (
            "The database's disk is full. Delete datasets, jobs or models that you no longer "
            "need, or enlarge the disk."
        )
    return ProblemError(503, "database_unavailable", detail, headers={"Retry-After": "2"})


def _invalid_request(error: RequestValidationError) -> ProblemError:
    errors = error.errors()
    # A location starts with the part of the request: body, query, path or header.
    outside = [fault for fault in errors if fault["loc"][0] != "body"]
    given = {name: fault.get("input") for fault in outside for name in fault["loc"][1:2]}
    located = [{**fault, "loc": fault["loc"][1:]} for fault in outside or errors]
    return validation_problem(located, given or error.body)


def _refused_by_framework(request: Request, error: HTTPException) -> ProblemError:
    path = request.scope["path"]
    detail = {
        404: f"There is no route {path}. /docs lists those there are.",
        405: f"{path} does not take {request.method}. /docs lists what it does take.",
    }.get(error.status_code, error.detail)
    code = HTTPStatus(error.status_code).name.lower()
    return ProblemError(error.status_code, code, detail, headers=error.headers)
