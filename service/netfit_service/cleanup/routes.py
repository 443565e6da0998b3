from typing import Annotated

from fastapi import APIRouter, Query, Request

from netfit_service.cleanup import operations
from netfit_service.cleanup.schemas import Cleanup, CleanupRequest
from netfit_service.routing.dependencies import STRICT_QUERY, DatabaseDep, LanesDep
from netfit_service.routing.json_route import JsonRoute

router = APIRouter(tags=["cleanup"], route_class=JsonRoute, dependencies=[STRICT_QUERY])


@router.post("/v1/cleanup", summary="Remove old jobs, unaliased versions and unused datasets")
async def clean_up(
    body: CleanupRequest,
    request: Request,
    database: DatabaseDep,
    lanes: LanesDep,
    dry_run: Annotated[
        bool, Query(description="List what would be removed, but remove nothing.")
    ] = False,
) -> Cleanup:
    """A version is kept, with its job, while an alias points at it or would roll back to it.

    A job is kept while its webhook is pending, and a dataset while a job that is kept uses it.
    """

    def work() -> Cleanup:
        found = operations.find_unused(database, body)
        if not dry_run:
            found = operations.remove(database, found)
            request.app.state.models.refresh()
        return found

    return await lanes.cleanups.in_thread(work)
