from collections.abc import Callable
from functools import partial
from typing import Annotated, TypeVar

from fastapi import APIRouter, Body, Request, Response
from fastapi.concurrency import run_in_threadpool

from netfit_engine import Designs, optimize_inputs, suggest_runs
from netfit_service.analysis.design import operations
from netfit_service.analysis.design.schemas import DesignAnswer, DesignRequest, PlanRequest, RunPlan
from netfit_service.errors import ProblemError
from netfit_service.models.loaded import LoadedModel
from netfit_service.models.routes import Ref
from netfit_service.routing.dependencies import STRICT_QUERY, DatabaseDep, PredictsOnly
from netfit_service.routing.json_route import JsonRoute
from netfit_service.routing.offload import Offloader
from netfit_service.routing.table_files import CSV, accepted_file

router = APIRouter(tags=["models"], route_class=JsonRoute, dependencies=[STRICT_QUERY])

T = TypeVar("T")

_SEARCHES = Offloader(processes=2, niceness=5)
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
    if predicts_only:
        operations.guard_identifiers(loaded, body)
    return await _find(optimize_inputs, loaded, body)


@router.post("/v1/models/{ref}/suggest", summary="Suggest the runs to make next")
async def suggest(
    ref: Ref, body: DesignBody, request: Request, database: DatabaseDep
) -> DesignAnswer:
    loaded = await request.app.state.models.get(ref)
    runs = await run_in_threadpool(operations.runs_made, database, loaded)
    return await _find(partial(suggest_runs, runs=runs), loaded, body)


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
    content = await _search(work, _GRACE_SECONDS)
    return Response(content, media_type="text/csv" if as_csv else "application/json")


async def _find(
    find: Callable[..., Designs], loaded: LoadedModel, body: DesignRequest
) -> DesignAnswer:
    work = partial(operations.find_designs, find, loaded, body)
    return await _search(work, body.max_seconds + _GRACE_SECONDS)


async def _search(work: Callable[[], T], seconds: float) -> T:
    if _SEARCHES.waiting >= _MOST_WAITING:
        detail = "Too many such requests are waiting. Try again shortly."
        raise ProblemError(429, "search_busy", detail, headers={"Retry-After": "5"})
    return await _SEARCHES.in_process(work, seconds)
