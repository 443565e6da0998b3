import asyncio
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from netfit_service.models.example import DOCUMENT_SCHEMA, XOR
from netfit_service.models.names import check_name
from netfit_service.models.schemas import ImportedModel
from netfit_service.promotion import importing
from netfit_service.routing import openapi
from netfit_service.routing.bodies import receive_body
from netfit_service.routing.dependencies import STRICT_QUERY, DatabaseDep, IdempotencyKey, LanesDep
from netfit_service.routing.json_route import JsonRoute
from netfit_service.routing.tags import TAGS_DESCRIPTION, Tags

router = APIRouter(tags=["models"], route_class=JsonRoute, dependencies=[STRICT_QUERY])


@router.post(
    "/v1/models/import",
    summary="Import a JSON model as the next version of a name",
    status_code=201,
    openapi_extra={
        "requestBody": {
            "required": True,
            "content": {
                "application/json": {"schema": DOCUMENT_SCHEMA, "example": XOR},
                "multipart/form-data": openapi.FORM,
            },
        }
    },
)
async def import_model(
    name: Annotated[str, Query(description="The name to add a version to.", examples=["xor"])],
    request: Request,
    response: Response,
    database: DatabaseDep,
    lanes: LanesDep,
    tag: Annotated[Tags | None, Query(description=TAGS_DESCRIPTION)] = None,
    force: Annotated[
        bool, Query(description="Serve the model without comparing it to the one served now.")
    ] = False,
    idempotency_key: IdempotencyKey = None,
) -> ImportedModel:
    """Takes the `json` export, or a document written by hand. Nothing in it is ever run."""
    check_name(name)
    state = request.app.state
    content = await receive_body(request.headers, request.receive, state.limits)
    imported = await lanes.transfers.in_process(
        partial(
            importing.import_model, database, name, content, tag or [], idempotency_key, force=force
        )
    )
    await asyncio.to_thread(state.models.refresh)
    response.headers["Location"] = f"/v1/models/{imported.id}"
    return imported
