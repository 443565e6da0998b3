import asyncio
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Path, Query, Request, Response

from netfit_service.models import operations
from netfit_service.models.documents import pack_import
from netfit_service.models.example import DOCUMENT_SCHEMA, XOR
from netfit_service.models.exports.formats import FORMATS, ExportFormat, export, file_name
from netfit_service.models.names import check_name
from netfit_service.models.schemas import AliasRequest, ImportedModel, ModelDescription
from netfit_service.routing import openapi
from netfit_service.routing.bodies import receive_body
from netfit_service.routing.dependencies import STRICT_QUERY, DatabaseDep, PageDep
from netfit_service.routing.json_route import JsonRoute
from netfit_service.routing.paging import Page

router = APIRouter(tags=["models"], route_class=JsonRoute, dependencies=[STRICT_QUERY])

Ref = Annotated[str, Path(description=openapi.REF_DESCRIPTION, examples=["xor"])]
Name = Annotated[str, Path(description="The name that the versions share.", examples=["xor"])]
Alias = Annotated[
    str, Path(description="`default` decides what the bare name means.", examples=["production"])
]
# About how many bytes of text an exported number takes.
_BYTES_PER_NUMBER = 22


@router.get("/v1/models", summary="List models, newest first")
def list_models(
    database: DatabaseDep,
    page: PageDep,
    name: Annotated[str | None, Query(description="Only the versions of this name.")] = None,
) -> Page[ModelDescription]:
    return operations.list_models(database, page, name)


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
) -> ImportedModel:
    """Takes the `json` export, or a document written by hand. Nothing in it is ever run."""
    check_name(name)
    state = request.app.state
    content = await receive_body(request.headers, request.stream(), state.limits)
    packed = await state.offloader.run(partial(pack_import, content), len(content))
    imported = await asyncio.to_thread(operations.import_model, database, name, packed)
    await asyncio.to_thread(state.models.refresh)
    response.headers["Location"] = f"/v1/models/{imported.id}"
    return imported


@router.get("/v1/models/{ref}", summary="Describe a model")
def describe_model(ref: Ref, database: DatabaseDep) -> ModelDescription:
    return operations.describe(database, ref)


@router.delete("/v1/models/{ref}", summary="Delete one version", status_code=204)
def delete_model(
    ref: Annotated[str, Path(description="A model's id, or `name@3`.", examples=["xor@2"])],
    request: Request,
    database: DatabaseDep,
) -> None:
    operations.delete(database, ref)
    request.app.state.models.refresh()


@router.put("/v1/models/{name}/aliases/{alias}", summary="Point an alias at a version")
def set_alias(
    name: Name,
    alias: Alias,
    body: AliasRequest,
    request: Request,
    database: DatabaseDep,
    force: Annotated[bool, Query(description="The same as `force` in the body.")] = False,
) -> ModelDescription:
    described = operations.set_alias(database, name, alias, body.version, force=force or body.force)
    request.app.state.models.refresh()
    return described


@router.delete("/v1/models/{name}/aliases/{alias}", summary="Delete an alias", status_code=204)
def delete_alias(name: Name, alias: Alias, request: Request, database: DatabaseDep) -> None:
    operations.delete_alias(database, name, alias)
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
    ref: Ref, request: Request, kind: Annotated[ExportFormat, Query(alias="format")] = "json"
) -> Response:
    state = request.app.state
    loaded = await state.models.get(ref)
    size = loaded.parameters * _BYTES_PER_NUMBER
    content = await state.offloader.run(partial(export, loaded, kind), size)
    headers = {"Content-Disposition": f'attachment; filename="{file_name(loaded, kind)}"'}
    return Response(content, headers=headers, media_type=FORMATS[kind].media_type)
