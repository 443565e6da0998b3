"""The routes for probes and monitoring."""

from collections.abc import Callable
from functools import cache, partial
from typing import Literal, TypeVar

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Request
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from pydantic import BaseModel

from netfit_service.db import Database
from netfit_service.db.probe import Probe
from netfit_service.db.schema import check_schema
from netfit_service.errors import ProblemError, StartupError, problem_responses
from netfit_service.routing.dependencies import DatabaseDep

T = TypeVar("T")

router = APIRouter(tags=["health"])


class Health(BaseModel):
    status: Literal["ok"]


@router.get("/healthz", summary="Tell whether the process is alive")
async def alive() -> Health:
    return Health(status="ok")


@router.get(
    "/readyz",
    summary="Tell whether the database is reachable and migrated",
    responses=problem_responses(503),
)
async def ready(database: DatabaseDep) -> Health:
    try:
        await _in_own_thread(_schema_probe(database))
    except StartupError as error:
        raise ProblemError(503, "schema_mismatch", str(error)) from None
    return Health(status="ok")


@router.get(
    "/metrics",
    summary="Read the metrics, for Prometheus",
    response_class=PlainTextResponse,
    responses=problem_responses("4XX"),
)
async def read_metrics(request: Request) -> PlainTextResponse:
    text = await _in_own_thread(partial(generate_latest, request.app.state.metrics.registry))
    return PlainTextResponse(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)


@cache
def _schema_probe(database: Database) -> Probe[None]:
    return Probe(partial(check_schema, database))


async def _in_own_thread(work: Callable[[], T]) -> T:
    """Those that routes share may all be waiting for the database."""
    return await to_thread.run_sync(work, limiter=CapacityLimiter(1))
