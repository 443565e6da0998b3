from collections.abc import Callable
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Body, Request, Response

from netfit_engine import Designs, optimize_inputs, suggest_runs
from netfit_service.analysis.design import operations
from netfit_service.analysis.design.schemas import DesignAnswer, DesignRequest, PlanRequest, RunPlan
from netfit_service.db import Database
from netfit_service.errors import ProblemError
from netfit_service.models.loaded import LoadedModel
from netfit_service.models.outline import refuse_forecasts
from netfit_service.models.routes import Ref
from netfit_service.routing import openapi
from netfit_service.routing.dependencies import STRICT_QUERY, DatabaseDep, PredictsOnly
from netfit_service.routing.json_route import JsonRoute
from netfit_service.routing.lanes import Lane
from netfit_service.routing.table_files import accepted_file
from netfit_service.serving.task import Reply

router = APIRouter(tags=["models"], route_class=JsonRoute, dependencies=[STRICT_QUERY])

_MOST_WAITING = 16
# Beyond `max_seconds`: for a process to start, and for the step that the search is in.
_GRACE_SECONDS = 30

_INPUTS = {"x1": {"min": 0, "max": 1}, "x2": [0, 1]}
DesignBody = Annotated[DesignRequest, Body(examples=[{"maximize": "y", "inputs": _INPUTS}])]


@router.post(
    "/v1/models/{ref}/optimize",
    summary="Find the inputs that are predicted to be best",
    response_model=DesignAnswer,
    responses=openapi.OR_FILES,
)
async def optimize(
    ref: Ref, body: DesignBody, request: Request, database: DatabaseDep, predicts_only: PredictsOnly
) -> Response:
    """`Accept` can ask for the runs as CSV, xlsx or Parquet, with empty targets to fill in."""
    loaded = await request.app.state.models.get(ref)
    if predicts_only:
        operations.guard_identifiers(loaded, body)
    return await _designs(request, optimize_inputs, database, loaded, body)


@router.post(
    "/v1/models/{ref}/suggest",
    summary="Suggest the runs to make next",
    response_model=DesignAnswer,
    responses=openapi.OR_FILES,
)
async def suggest(ref: Ref, body: DesignBody, request: Request, database: DatabaseDep) -> Response:
    """`Accept` can ask for the runs as CSV, xlsx or Parquet, with empty targets to fill in."""
    loaded = await request.app.state.models.get(ref)
    return await _designs(request, suggest_runs, database, loaded, body)


@router.post(
    "/v1/plans",
    summary="Plan first runs that fill the given ranges",
    response_model=RunPlan,
    responses=openapi.OR_FILES,
)
async def plan(
    body: Annotated[PlanRequest, Body(examples=[{"inputs": _INPUTS, "count": 8}])], request: Request
) -> Response:
    """`Accept` can ask for CSV, xlsx or Parquet."""
    file_type = accepted_file(request.headers)
    texts = operations.repeated_texts(body, with_names=file_type is None)
    request.app.state.limits.check_repeated(texts, body.count, "max_body_bytes")
    work = partial(operations.plan_reply, body, file_type)
    return await _search(request, work, _GRACE_SECONDS)


async def _designs(
    request: Request,
    find: Callable[..., Designs],
    database: Database,
    loaded: LoadedModel,
    body: DesignRequest,
) -> Response:
    refuse_forecasts(loaded.model, "designs")
    texts = operations.repeated_texts(body, with_names=True)
    request.app.state.limits.check_repeated(texts, body.count, "max_body_bytes")
    file_type = accepted_file(request.headers)
    work = partial(operations.designs_reply, find, database, loaded, body, file_type)
    return await _search(request, work, body.max_seconds + _GRACE_SECONDS)


async def _search(request: Request, work: Callable[[], Reply], seconds: float) -> Response:
    lane: Lane = request.app.state.lanes.designs
    if lane.waiting >= _MOST_WAITING:
        detail = "Too many such requests are waiting. Try again shortly."
        raise ProblemError(429, "search_busy", detail, headers={"Retry-After": "5"})
    reply = await lane.in_process(work, seconds)
    return Response(reply.content, headers=reply.headers, media_type=reply.media_type)
