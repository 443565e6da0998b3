"""The routes for probes and monitoring."""

from typing import Literal

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Request
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from pydantic import BaseModel

from netfit_service.db.readiness import check_ready
from netfit_service.errors import ProblemError, StartupError, problem_responses
from netfit_service.routing.dependencies import DatabaseDep

router = APIRouter(tags=["health"])


class Health(BaseModel):
    status: Literal["ok"]


@router.get("/healthz", summary="Tell whether the process is alive")
async def alive() -> Health:
    return Health(status="ok")


@router.get(
    "/readyz",
    summary="Tell whether the database is reachable, writable and migrated",
    responses=problem_responses(503),
)
async def ready(database: DatabaseDep) -> Health:
    try:
        await check_ready(database)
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
    # Use a separate limiter, since the threads that routes share may all be waiting for the
    # database.
    text = await to_thread.run_sync(request.app.state.metrics.text, limiter=CapacityLimiter(1))
    return PlainTextResponse(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)
