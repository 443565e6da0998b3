from functools import partial
from typing import Annotated

from fastapi import APIRouter, Path, Query, Request, Response

from netfit_service.routing import openapi
from netfit_service.routing.bodies import receive_body
from netfit_service.routing.dependencies import (
    STRICT_QUERY,
    DatabaseDep,
    LanesDep,
    PageDep,
    PredictsOnly,
)
from netfit_service.routing.paging import Page
from netfit_service.routing.table_files import accepted_file
from netfit_service.serving.forecasts import operations
from netfit_service.serving.forecasts.schemas import ForecastRequest, Forecasts, SeriesBacktest

router = APIRouter(tags=["models"], dependencies=[STRICT_QUERY])

Ref = Annotated[str, Path(description=openapi.REF_DESCRIPTION, examples=["sales"])]
_BODY = {"schema": openapi.inline_schema(ForecastRequest), "example": {"horizon": 2}}


@router.post(
    "/v1/models/{ref}/forecast",
    summary="Forecast the next steps of every series",
    response_model=Forecasts,
    responses=openapi.OR_FILES,
    openapi_extra={"requestBody": {"required": False, "content": {"application/json": _BODY}}},
)
async def forecast(
    ref: Ref, request: Request, database: DatabaseDep, predicts_only: PredictsOnly
) -> Response:
    """It needs no body unless known columns lack their future values. `Accept` can ask for CSV,
    xlsx or Parquet.
    """
    state = request.app.state
    loaded = await state.models.get(ref)
    request.scope["model_name"] = loaded.name
    body = await receive_body(request.headers, request.receive, state.limits)
    allowed = None if predicts_only else database
    read = partial(
        operations.read_request, loaded, state.limits, accepted_file(request.headers), allowed
    )
    reply = await state.dispatcher.answer(read, body, quick=False)
    return Response(reply.content, headers=reply.headers, media_type=reply.media_type)


@router.get("/v1/models/{ref}/backtest", summary="List a forecast's series, with their scores")
async def list_backtests(
    ref: Ref,
    request: Request,
    lanes: LanesDep,
    page: PageDep,
    series: Annotated[
        list[str] | None, Query(description="Only this series: its label in each series column.")
    ] = None,
    brief: Annotated[bool, Query(description="Leave out `history` and `backtest`.")] = False,
) -> Page[SeriesBacktest]:
    loaded = await request.app.state.models.get(ref)
    return await lanes.lookups.in_thread(
        partial(operations.backtests, loaded, page, series or (), brief=brief)
    )
