from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request

from netfit_service.analysis.drift import operations
from netfit_service.analysis.drift.schemas import DriftReport, DriftRequest
from netfit_service.models.routes import Ref
from netfit_service.routing.dependencies import STRICT_QUERY, DatabaseDep
from netfit_service.routing.json_route import JsonRoute
from netfit_service.routing.offload import Offloader
from netfit_service.serving.traffic.monitor import KEPT_HOURS, USUAL_HOURS

router = APIRouter(tags=["models"], route_class=JsonRoute, dependencies=[STRICT_QUERY])

# No prediction waits for these processes.
_REPORTS = Offloader(processes=2)


@router.post("/v1/models/{ref}/drift", summary="Compare a dataset with a model's training rows")
async def measure_drift(
    ref: Ref, body: DriftRequest, request: Request, database: DatabaseDep
) -> DriftReport:
    loaded = await request.app.state.models.get(ref)
    return await _REPORTS.load_and_run(
        partial(operations.load_dataset, database, loaded, body.dataset_id)
    )


@router.get("/v1/models/{ref}/drift", summary="Compare recent requests with the training rows")
async def get_drift(
    ref: Ref,
    request: Request,
    hours: Annotated[
        int, Query(ge=0, le=KEPT_HOURS, description="How many hours before this one to include.")
    ] = USUAL_HOURS,
) -> DriftReport:
    state = request.app.state
    loaded = await state.models.get(ref)
    return await _REPORTS.load_and_run(
        partial(operations.load_traffic, state.monitor, loaded, hours)
    )
