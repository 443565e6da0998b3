from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from netfit_service.datasets import operations
from netfit_service.datasets.concat import concat
from netfit_service.datasets.intake import add_dataset, is_heavy
from netfit_service.datasets.schemas import Concat, Dataset, DatasetChange, UploadOptions
from netfit_service.routing import openapi
from netfit_service.routing.dependencies import (
    STRICT_QUERY,
    DatabaseDep,
    FiltersDep,
    IdempotencyKey,
    LanesDep,
    PageDep,
    SettingsDep,
)
from netfit_service.routing.json_route import JsonRoute
from netfit_service.routing.paging import Page
from netfit_service.routing.uploads import spooled

router = APIRouter(
    prefix="/v1/datasets", tags=["datasets"], route_class=JsonRoute, dependencies=[STRICT_QUERY]
)

_STEPS = (0, 0.25, 0.75, 1)
_POINTS = [(x1, x2) for x1 in (0.1, 0.9, *_STEPS) for x2 in _STEPS]
_EXAMPLE = {
    "x1": [x1 for x1, _ in _POINTS],
    "x2": [x2 for _, x2 in _POINTS],
    "y": [round(x1) ^ round(x2) for x1, x2 in _POINTS],
}
_COLUMNS = {
    "title": "Columns",
    "type": "object",
    "additionalProperties": {"type": "array", "items": {}},
}
_UPLOAD_BODY: dict[str, Any] = {
    "required": True,
    "content": {
        "multipart/form-data": openapi.FORM,
        "application/json": {"schema": _COLUMNS, "example": _EXAMPLE},
        "application/octet-stream": openapi.BINARY,
    },
}


@router.post(
    "",
    summary="Upload a table",
    status_code=201,
    openapi_extra={"requestBody": _UPLOAD_BODY},
)
async def upload_dataset(
    request: Request,
    response: Response,
    options: Annotated[UploadOptions, Query()],
    database: DatabaseDep,
    settings: SettingsDep,
    lanes: LanesDep,
    idempotency_key: IdempotencyKey = None,
) -> Dataset:
    """Takes CSV, TSV, whitespace-separated text, xlsx, Parquet, JSON, JSON Lines or ARFF, plain or
    gzipped, as the form field `file` or as the whole body. `read_as` says how it was read."""
    content_type = request.headers.get("content-type", "")
    size = int(request.headers.get("content-length", 0))
    async with spooled(content_type, request.stream(), settings, size) as upload:
        lane = lanes.large_uploads if is_heavy(upload) else lanes.small_uploads
        add = partial(add_dataset, database, lane, upload, options, settings, idempotency_key)
        dataset = await lane.in_thread(add)
    return _created(dataset, response)


@router.post("/concat", summary="Stack datasets", status_code=201)
async def concat_datasets(
    body: Concat,
    response: Response,
    database: DatabaseDep,
    settings: SettingsDep,
    lanes: LanesDep,
    idempotency_key: IdempotencyKey = None,
) -> Dataset:
    """Makes a new dataset of the rows of several, matching their columns by name."""
    lane = lanes.large_uploads
    stack = partial(concat, database, lane, body, settings, idempotency_key)
    return _created(await lane.in_thread(stack), response)


@router.get("", summary="List datasets, newest first")
def list_datasets(database: DatabaseDep, page: PageDep, filters: FiltersDep) -> Page[Dataset]:
    return operations.list_datasets(database, page, filters)


@router.get("/{dataset_id}", summary="Describe a dataset")
def describe_dataset(dataset_id: str, database: DatabaseDep) -> Dataset:
    return operations.describe(database, dataset_id)


@router.patch("/{dataset_id}", summary="Rename a dataset, or set its tags")
def change_dataset(dataset_id: str, body: DatasetChange, database: DatabaseDep) -> Dataset:
    return operations.change(database, dataset_id, body)


@router.get("/{dataset_id}/rows", summary="Page through the rows as they were read")
async def list_rows(
    dataset_id: str, database: DatabaseDep, page: PageDep, lanes: LanesDep
) -> operations.RowsPage:
    return await lanes.lookups.in_thread(
        partial(operations.page_of_rows, database, dataset_id, page)
    )


@router.delete("/{dataset_id}", summary="Delete a dataset", status_code=204)
def delete_dataset(dataset_id: str, request: Request, database: DatabaseDep) -> None:
    """This is refused while a job needs the dataset. Models trained on it keep working."""
    operations.delete_dataset(database, dataset_id, request.app.state.dataset_is_needed)


def _created(dataset: Dataset, response: Response) -> Dataset:
    response.headers["Location"] = f"{router.prefix}/{dataset.id}"
    return dataset
