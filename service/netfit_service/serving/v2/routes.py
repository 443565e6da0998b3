from functools import partial
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse

from netfit_service.db import UNAVAILABLE
from netfit_service.db.readiness import check_ready
from netfit_service.errors import ProblemError, StartupError
from netfit_service.models.cache import ModelCache
from netfit_service.models.loaded import LoadedModel
from netfit_service.models.names import is_id, not_found
from netfit_service.routing import openapi
from netfit_service.routing.bodies import receive_body
from netfit_service.routing.direct_route import DirectRoute, headers_of
from netfit_service.serving.dispatch import reads_quickly
from netfit_service.serving.options import Options
from netfit_service.serving.v2 import schemas
from netfit_service.serving.v2.outputs import HEADER_LENGTH, output_metadata
from netfit_service.serving.v2.request import read_request
from netfit_service.serving.v2.tensors import bad_request

_ERROR = {"model": schemas.InferenceError, "description": "An error"}
router = APIRouter(
    tags=["Open Inference Protocol"],
    route_class=DirectRoute,
    responses={"4XX": _ERROR, 503: _ERROR},
)

_NAME = openapi.path_parameter("name", openapi.REF_DESCRIPTION, "xor")
_VERSION = openapi.path_parameter("version", "A version's number, or an alias.", "1")
_INFERENCE_BODY = {
    "required": True,
    "content": {
        "application/json": {
            "schema": openapi.inline_schema(schemas.InferenceRequest),
            "example": {
                "inputs": [{"name": "x", "shape": [2, 2], "datatype": "FP64", "data": [0, 1, 1, 1]}]
            },
        },
        "application/octet-stream": openapi.BINARY,
    },
}


async def infer(request: Request) -> Response:
    """For binary tensors, the header `Inference-Header-Content-Length` says where the JSON ends."""
    state, headers = request.app.state, headers_of(request)
    loaded = await _model_of(request)
    request.scope["model_name"] = loaded.name
    # Other query parameters are ignored, since clients add their own for proxies.
    if request["query_string"] and (
        misplaced := request.query_params.keys() & Options.model_fields
    ):
        raise bad_request(f"Put `{min(misplaced)}` in the body's `parameters`, not in the query.")
    try:
        content = await receive_body(headers, request.receive, state.limits)
        length = headers.get(HEADER_LENGTH.lower())
        read = partial(read_request, loaded, length, state.limits)
        reply = await state.dispatcher.answer(read, content, quick=reads_quickly(loaded, content))
    except ProblemError as error:
        # The protocol has no 422.
        raise (bad_request(error.detail) if error.status == 422 else error) from None
    state.monitor.add(loaded, reply.asked)
    state.logbook.add(loaded, reply.logged)
    return Response(reply.content, headers=reply.headers, media_type=reply.media_type)


async def model_metadata(request: Request) -> Response:
    loaded = await _model_of(request)
    inputs = [
        schemas.TensorMetadata(
            name=feature.name,
            datatype="FP64" if feature.type == "numeric" else "BYTES",
            shape=[-1],
        )
        for feature in loaded.model.features
    ]
    metadata = schemas.ModelMetadata(
        name=loaded.name,
        model_name=loaded.name,
        versions=list(map(str, request.app.state.models.directory.versions(loaded.name))),
        platform="netfit",
        inputs=inputs,
        outputs=output_metadata(loaded.model),
    )
    return JSONResponse(metadata.model_dump())


async def model_ready(request: Request) -> Response:
    """Loads the model, so that the first prediction need not."""
    name = (await _model_of(request)).name
    return JSONResponse({"name": name, "model_name": name, "ready": True})


async def _model_of(request: Request) -> LoadedModel:
    models: ModelCache = request.app.state.models
    name, version = request.path_params["name"], request.path_params.get("version")
    if version is None:
        return await models.get(name)
    if not is_id(name) and "@" not in name:
        return await models.get(f"{name}@{version}")
    loaded = await models.get(name)
    if str(loaded.version) != version:
        raise not_found(f"{name}@{version}")
    return loaded


def _add_model_routes(path: str, parameters: list[dict[str, Any]], of: str) -> None:
    router.add_api_route(
        f"{path}/infer",
        infer,
        methods=["POST"],
        summary=f"Predict from tensors with {of}",
        response_model=schemas.InferenceResponse,
        responses={200: {"content": {"application/octet-stream": openapi.BINARY}}},
        openapi_extra={"parameters": parameters, "requestBody": _INFERENCE_BODY},
    )
    router.add_api_route(
        path,
        model_metadata,
        summary=f"Describe the tensors of {of}",
        response_model=schemas.ModelMetadata,
        openapi_extra={"parameters": parameters},
    )
    router.add_api_route(
        f"{path}/ready",
        model_ready,
        summary=f"Tell whether {of} is ready",
        response_model=schemas.ModelReadiness,
        openapi_extra={"parameters": parameters},
    )


_add_model_routes("/v2/models/{name}", [_NAME], "a model")
_add_model_routes("/v2/models/{name}/versions/{version}", [_NAME, _VERSION], "a version")


@router.get("/v2", summary="Describe the server", response_model=schemas.ServerMetadata)
async def server_metadata(request: Request) -> Response:
    extensions = ["binary_tensor_data"]
    return JSONResponse(
        {"name": "netfit", "version": request.app.version, "extensions": extensions}
    )


@router.get(
    "/v2/health/live", summary="Tell whether the server is alive", response_model=schemas.Liveness
)
async def live(request: Request) -> Response:
    return JSONResponse({"live": True})


@router.get(
    "/v2/health/ready",
    summary="Tell whether the database is reachable, writable and migrated",
    response_model=schemas.Readiness,
)
async def ready(request: Request) -> Response:
    try:
        await check_ready(request.app.state.database)
    except (StartupError, *UNAVAILABLE):
        error = "The database is unreachable, read-only or not migrated. /readyz has the cause."
        return JSONResponse({"live": True, "ready": False, "error": error}, 503)
    return JSONResponse({"live": True, "ready": True})
