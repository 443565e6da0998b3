from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Body, Path, Query, Request, Response

from netfit_service.analysis.outcomes import rows
from netfit_service.analysis.outcomes.intake import add_outcomes
from netfit_service.analysis.outcomes.log import Log
from netfit_service.analysis.outcomes.performance import performance
from netfit_service.analysis.outcomes.schemas import (
    LogDataset,
    LoggedRow,
    OutcomesQuery,
    OutcomesReceipt,
    OutcomesRequest,
    Performances,
    Period,
    Removal,
)
from netfit_service.datasets.schemas import Dataset
from netfit_service.errors import invalid_field
from netfit_service.ingest.limits import TableLimits
from netfit_service.models.names import check_name
from netfit_service.models.routes import Name
from netfit_service.routing import openapi
from netfit_service.routing.bodies import receive_body
from netfit_service.routing.dependencies import STRICT_QUERY, PageDep, SettingsDep
from netfit_service.routing.json_route import JsonRoute
from netfit_service.routing.paging import Page

router = APIRouter(tags=["models"], route_class=JsonRoute, dependencies=[STRICT_QUERY])

T = TypeVar("T")
_ALL_OR_ONE = "A name for all its versions, or `name@3`, `name@alias` or an id for one."
Logged = Annotated[str, Path(description=_ALL_OR_ONE, examples=["xor"])]
_OUTCOMES: dict[str, Any] = {
    "application/json": {
        "schema": openapi.inline_schema(OutcomesRequest),
        "example": {"instances": [{"id": "a1", "y": 1}]},
    },
    "application/octet-stream": openapi.BINARY,
    "multipart/form-data": openapi.FORM,
}


@router.post(
    "/v1/models/{name}/outcomes",
    summary="Send the true outcomes of logged predictions",
    openapi_extra={"requestBody": {"required": True, "content": _OUTCOMES}},
)
async def send_outcomes(
    name: Name, query: Annotated[OutcomesQuery, Query()], request: Request
) -> OutcomesReceipt:
    """The body is `instances`, or any file that an upload takes. It is safe to send again, and a
    later value corrects an earlier one. The outcomes count for all versions of the name.
    """
    state = request.app.state
    loaded = await state.models.get(name)
    body = await receive_body(request.headers, request.receive, state.limits)
    asked = OutcomesQuery(**query.model_dump(include=set(request.query_params)))
    work = partial(add_outcomes, model=loaded.model, body=body, query=asked, limits=state.limits)
    return await on_log(request, loaded.name, work, changes=True)


@router.get("/v1/models/{name}/performance", summary="Score logged predictions by their outcomes")
async def get_performance(
    name: Logged,
    request: Request,
    by: Annotated[Period | None, Query(description="An item for each period too, in UTC.")] = None,
) -> Performances:
    return await on_log(request, name, partial(performance, by=by))


@router.get("/v1/models/{name}/log", summary="List logged predictions, the oldest first")
async def list_log(
    name: Logged,
    request: Request,
    page: PageDep,
    id: Annotated[list[str] | None, Query(description="Only this id. Repeatable.")] = None,
) -> Page[LoggedRow]:
    return await on_log(request, name, partial(rows.page_of_log, page=page, ids=id or ()))


@router.delete("/v1/models/{name}/log", summary="Delete logged predictions and their outcomes")
async def delete_log(
    name: Name,
    request: Request,
    id: Annotated[list[str] | None, Query(description="An id to delete. Repeatable.")] = None,
    all: Annotated[bool, Query(description="Delete the whole log.")] = False,
) -> Removal:
    if all == bool(id):
        raise invalid_field("id", "Give either ids to delete, or all=true.")
    return await on_log(request, check_name(name), partial(rows.remove, ids=id), changes=True)


@router.post(
    "/v1/models/{name}/log/dataset",
    summary="Make a dataset of the rows with outcomes",
    status_code=201,
)
async def make_dataset(
    name: Logged,
    request: Request,
    response: Response,
    settings: SettingsDep,
    body: Annotated[LogDataset | None, Body(examples=[{"name": "live"}])] = None,
) -> Dataset:
    """It has each id's inputs and true targets, to evaluate, compare or train on."""
    limits = TableLimits(**settings.model_dump(include=set(TableLimits.model_fields)))
    dataset = await on_log(
        request, name, partial(rows.make_dataset, request=body or LogDataset(), limits=limits)
    )
    response.headers["Location"] = f"/v1/datasets/{dataset.id}"
    return dataset


async def on_log(
    request: Request, ref: str, work: Callable[[Log], T], *, changes: bool = False
) -> T:
    """Run the work in a child process, once this process has written all that it has logged."""
    state = request.app.state
    await state.lanes.lookups.in_thread(state.logbook.write)
    answer: T = await state.lanes.analyses.in_process(
        partial(work, Log(state.database, ref, state.logbook.retention))
    )
    if changes:
        state.logbook.tidy_soon(ref)
    return answer
