from dataclasses import replace
from io import BytesIO

from fastapi import APIRouter, Request, Response

from netfit_service.ingest.formats.detection import is_packed
from netfit_service.routing import openapi
from netfit_service.routing.bodies import receive_body
from netfit_service.routing.direct_route import DirectRoute, headers_of
from netfit_service.routing.offload import THREAD_BYTES
from netfit_service.routing.table_files import accepted_file
from netfit_service.serving.v1.request import NO_QUERY, PredictBody, read_query
from netfit_service.serving.v1.schemas import Predictions, PredictQuery, PredictRequest

router = APIRouter(tags=["models"], route_class=DirectRoute)


@router.post(
    "/v1/models/{ref}/predict",
    summary="Predict from JSON rows, a file or a dataset",
    response_model=Predictions,
    responses=openapi.OR_FILES,
    openapi_extra={
        "parameters": [
            openapi.path_parameter("ref", openapi.REF_DESCRIPTION, "xor"),
            *openapi.query_parameters(PredictQuery),
        ],
        "requestBody": {
            "required": True,
            "content": {
                "application/json": {
                    "schema": openapi.inline_schema(PredictRequest),
                    "example": {"instances": [{"x1": 0, "x2": 1}, [1, 1]]},
                },
                "application/octet-stream": openapi.BINARY,
                "multipart/form-data": openapi.FORM,
            },
        },
    },
)
async def predict(request: Request) -> Response:
    """The body is a JSON request, or any file that an upload takes. `Accept` can ask for CSV, xlsx
    or Parquet, with the model and any warnings in the headers `Netfit-Model` and `Netfit-Warnings`.
    """
    state, headers = request.app.state, headers_of(request)
    loaded = await state.models.get(request.path_params["ref"])
    request.scope["model_name"] = loaded.name
    query = read_query(request.query_params.multi_items()) if request["query_string"] else NO_QUERY
    content = await receive_body(headers, request.receive, state.limits)
    body = PredictBody(loaded, content, query, state.limits, accepted_file(headers))
    if body.looks_like_request:
        reply = await state.dispatcher.answer(body.read, len(content))
    else:
        size = state.limits.max_request_bytes if is_packed(BytesIO(content)) else len(content)
        # A larger body is read in a process, which has no database.
        if size <= THREAD_BYTES and not request.scope.get("predicts_only"):
            body = replace(body, database=state.database)
        reply = await state.dispatcher.answer(body.read, size, quick=False)
    state.monitor.add(loaded, reply.asked)
    return Response(reply.content, headers=reply.headers, media_type=reply.media_type)
