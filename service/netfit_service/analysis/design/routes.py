from collections.abc import Callable
from functools import partial
from typing import Annotated, TypeVar

from fastapi import APIRouter, Body, Request, Response

from netfit_engine import optimize_inputs
from netfit_service.analysis.design import operations
from netfit_service.analysis.design.schemas import DesignAnswer, DesignRequest, PlanRequest, RunPlan
from netfit_service.errors import ProblemError
from netfit_service.models.outline import refuse_forecasts
from netfit_service.models.routes import Ref
from netfit_service.routing.dependencies import STRICT_QUERY, DatabaseDep, PredictsOnly
from netfit_service.routing.json_route import JsonRoute
from netfit_service.routing.lanes import Lane
from netfit_service.routing.table_files import CSV, accepted_file

router = APIRouter(tags=["models"], route_class=JsonRoute, dependencies=[STRICT_QUERY])

T = TypeVar("T")

_MOST_WAITING = 16
# Beyond `max_seconds`: for a process to start, and for the step that the search is in.
_GRACE_SECONDS = 30

_INPUTS = {"x1": {"min": 0, "max": 1}, "x2": [0, 1]}
DesignBody = Annotated[DesignRequest, Body(examples=[{"maximize": "y", "inputs": _INPUTS}])]


@router.post("/v1/models/{ref}/optimize", summary="Find the inputs that are predicted to be best")
async def optimize(
    ref: Ref, body: DesignBody, request: Request, predicts_only: PredictsOnly
) -> DesignAnswer:
    loaded = await request.app.state.models.get(ref)
    refuse_forecasts(loaded.model, "designs")
    if predicts_only:
        operations.guard_identifiers(loaded, body)
    texts = operations.repeated_texts(body, with_names=True)
    request.app.state.limits.check_repeated(texts, body.count, "max_body_bytes")
    work = partial(operations.find_designs, optimize_inputs, loaded, body)
    return await _search(request, work, body.max_seconds + _GRACE_SECONDS)


@router.post("/v1/models/{ref}/suggest", summary="Suggest the runs to make next")
async def suggest(
    ref: Ref, body: DesignBody, request: Request, database: DatabaseDep
) -> DesignAnswer:
    loaded = await request.app.state.models.get(ref)
    refuse_forecasts(loaded.model, "designs")
    texts = operations.repeated_texts(body, with_names=True)
    request.app.state.limits.check_repeated(texts, body.count, "max_body_bytes")
    work = partial(operations.suggest, database, loaded, body)
    return await _search(request, work, body.max_seconds + _GRACE_SECONDS)


@router.post(
    "/v1/plans",
    summary="Plan first runs that fill the given ranges",
    response_model=RunPlan,
    responses={200: {"content": {"text/csv": {"schema": {"type": "string"}}}}},
)
async def plan(
    body: Annotated[PlanRequest, Body(examples=[{"inputs": _INPUTS, "count": 8}])], request: Request
) -> Response:
    """`Accept: text/csv` answers in CSV."""
    as_csv = accepted_file(request.headers) == CSV
    work = partial(operations.make_plan_csv if as_csv else operations.make_plan_json, body)
    texts = operations.repeated_texts(body, with_names=not as_csv)
    request.app.state.limits.check_repeated(texts, body.count, "max_body_bytes")
    content = await _search(request, work, _GRACE_SECONDS)
    return Response(content, media_type="text/csv" if as_csv else "application/json")


async def _search(request: Request, work: Callable[[], T], seconds: float) -> T:
    lane: Lane = request.app.state.lanes.designs
    if lane.waiting >= _MOST_WAITING:
        detail = "Too many such requests are waiting. Try again shortly."
        raise ProblemError(429, "search_busy", detail, headers={"Retry-After": "5"})
    return await lane.in_process(work, seconds)
