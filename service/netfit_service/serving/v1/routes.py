from fastapi import APIRouter, Request, Response

from netfit_service.routing import openapi
from netfit_service.routing.bodies import receive_body
from netfit_service.routing.direct_route import DirectRoute, headers_of
from netfit_service.routing.table_files import accepted_file
from netfit_service.serving.dispatch import reads_quickly
from netfit_service.serving.v1.request import NO_QUERY, PredictReader, is_json_request, read_query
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
    body = await receive_body(headers, request.receive, state.limits)
    database = None if request.scope.get("predicts_only") else state.database
    reader = PredictReader(loaded, query, state.limits, accepted_file(headers), database)
    quick = is_json_request(body) and reads_quickly(loaded, body)
    reply = await state.dispatcher.answer(reader.read, body, quick=quick)
    state.monitor.add(loaded, reply.asked)
    state.logbook.add(loaded, reply.logged)
    return Response(reply.content, headers=reply.headers, media_type=reply.media_type)
