from functools import partial
from typing import Annotated

from fastapi import APIRouter, Path, Query, Request, Response

from netfit_service.models import aliases, deletion, operations
from netfit_service.models.example import DOCUMENT_SCHEMA
from netfit_service.models.exports.formats import FORMATS, ExportFormat, export, file_name
from netfit_service.models.privacy import without_identifiers
from netfit_service.models.schemas import (
    IF_VERSION,
    LAST_VERSION,
    AliasedModel,
    AliasMove,
    AliasRequest,
    ModelDescription,
)
from netfit_service.routing import openapi
from netfit_service.routing.dependencies import (
    STRICT_QUERY,
    Brief,
    DatabaseDep,
    FiltersDep,
    LanesDep,
    PageDep,
    PredictsOnly,
)
from netfit_service.routing.json_route import JsonRoute
from netfit_service.routing.lanes import THREAD_BYTES
from netfit_service.routing.paging import Page
from netfit_service.routing.tags import Retagging

router = APIRouter(tags=["models"], route_class=JsonRoute, dependencies=[STRICT_QUERY])

Ref = Annotated[str, Path(description=openapi.REF_DESCRIPTION, examples=["xor"])]
Name = Annotated[str, Path(description="The name that the versions share.", examples=["xor"])]
Alias = Annotated[
    str, Path(description="`default` decides what the bare name means.", examples=["production"])
]
IfVersion = Annotated[int | None, Query(ge=0, le=LAST_VERSION, description=IF_VERSION)]
# About how many bytes of text an exported number takes.
_BYTES_PER_NUMBER = 22


@router.get("/v1/models", summary="List models, newest first")
def list_models(
    database: DatabaseDep,
    page: PageDep,
    filters: FiltersDep,
    predicts_only: PredictsOnly,
    brief: Brief = False,
) -> Page[ModelDescription]:
    found = operations.list_models(database, page, filters, brief=brief)
    if predicts_only:
        found.items = list(map(without_identifiers, found.items))
    return found


@router.get("/v1/models/{ref}", summary="Describe a model")
def describe_model(
    ref: Ref, database: DatabaseDep, predicts_only: PredictsOnly
) -> ModelDescription:
    """If the key is for predictions only, columns of identifiers have no `categories`."""
    described = operations.describe(database, ref)
    return without_identifiers(described) if predicts_only else described


@router.patch("/v1/models/{ref}", summary="Set a version's tags")
def change_model(ref: Ref, body: Retagging, database: DatabaseDep) -> ModelDescription:
    return operations.retag(database, ref, body.tags)


@router.delete("/v1/models/{ref}", summary="Delete one version", status_code=204)
def delete_model(
    ref: Annotated[str, Path(description="A model's id, or `name@3`.", examples=["xor@2"])],
    request: Request,
    database: DatabaseDep,
    force: Annotated[
        bool, Query(description="Delete it even if an alias serves it or would roll back to it.")
    ] = False,
) -> None:
    deletion.delete(database, ref, force=force)
    request.app.state.models.refresh()


@router.put("/v1/models/{name}/aliases/{alias}", summary="Point an alias at a version")
def set_alias(
    name: Name,
    alias: Alias,
    body: AliasRequest,
    request: Request,
    database: DatabaseDep,
    force: Annotated[bool, Query(description="The same as `force` in the body.")] = False,
) -> AliasedModel:
    body.force |= force
    described = aliases.set_alias(database, name, alias, body)
    request.app.state.models.refresh()
    return described


@router.post("/v1/models/{name}/aliases/{alias}/rollback", summary="Undo an alias's last move")
def roll_back_alias(
    name: Name,
    alias: Alias,
    request: Request,
    database: DatabaseDep,
    if_version: IfVersion = None,
    dry_run: Annotated[
        bool, Query(description="Describe the version that it would reach, and move nothing.")
    ] = False,
) -> AliasedModel:
    """Each call goes one move further back. It also brings back an alias that was deleted."""
    described = aliases.roll_back(database, name, alias, if_version, dry_run=dry_run)
    request.app.state.models.refresh()
    return described


@router.get(
    "/v1/models/{name}/aliases/{alias}/history", summary="List an alias's moves, newest first"
)
def get_alias_history(
    name: Name, alias: Alias, database: DatabaseDep, page: PageDep
) -> Page[AliasMove]:
    return aliases.read_history(database, name, alias, page)


@router.delete("/v1/models/{name}/aliases/{alias}", summary="Delete an alias", status_code=204)
def delete_alias(
    name: Name, alias: Alias, request: Request, database: DatabaseDep, if_version: IfVersion = None
) -> None:
    aliases.delete_alias(database, name, alias, if_version)
    request.app.state.models.refresh()


@router.get(
    "/v1/models/{ref}/export",
    summary="Export a model, with its scaling and encoding inside",
    response_class=Response,
    responses={
        200: {
            "description": "The file.",
            "content": {one.media_type: openapi.BINARY for one in FORMATS.values()}
            | {"application/json": {"schema": DOCUMENT_SCHEMA}},
        }
    },
)
async def export_model(
    ref: Ref,
    request: Request,
    lanes: LanesDep,
    kind: Annotated[ExportFormat, Query(alias="format")] = "json",
) -> Response:
    loaded = await request.app.state.models.get(ref)
    is_large = (loaded.parameters + loaded.derived_numbers) * _BYTES_PER_NUMBER > THREAD_BYTES
    run = lanes.transfers.in_process if is_large else lanes.transfers.in_thread
    content = await run(partial(export, loaded, kind))
    headers = {"Content-Disposition": f'attachment; filename="{file_name(loaded, kind)}"'}
    return Response(content, headers=headers, media_type=FORMATS[kind].media_type)
