from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from netfit_service.jobs import operations, predictions, submission, workers
from netfit_service.jobs.orm import ACTIVE, Status
from netfit_service.jobs.predictions import JobRows
from netfit_service.jobs.schemas import DryRun, History, Job, Part, RowPrediction, Worker
from netfit_service.routing import openapi
from netfit_service.routing.dependencies import (
    STRICT_QUERY,
    Brief,
    DatabaseDep,
    FiltersDep,
    IdempotencyKey,
    LanesDep,
    PageDep,
    SettingsDep,
)
from netfit_service.routing.json_route import JsonRoute, receive_json
from netfit_service.routing.paging import Page
from netfit_service.routing.table_files import accepted_file
from netfit_service.routing.tags import Retagging

_EXAMPLES = {
    "defaults": {
        "summary": "Leave every choice to netfit",
        "value": {"dataset_id": "DATASET_ID", "target": "y"},
    },
    "chosen": {
        "summary": "Choose the network and how it trains",
        "value": {
            "dataset_id": "DATASET_ID",
            "target": "y",
            "name": "xor",
            "model": {"type": "mlp", "hidden": [4], "activation": "tanh"},
            "optimizer": {"type": "levenberg_marquardt"},
            "regularizer": {"type": "weight_decay", "strength": 1e-4},
            "stopping": {"epsilon": 1e-6, "max_iterations": 200},
        },
    },
}
_SUBMISSION = {"schema": {"$ref": "#/components/schemas/JobRequest"}, "examples": _EXAMPLES}


router = APIRouter(prefix="/v1", tags=["jobs"], route_class=JsonRoute, dependencies=[STRICT_QUERY])


def _refresh_models(request: Request, *jobs: Job) -> None:
    """Refresh the model cache if a job has succeeded, so that its model can be used at once."""
    if any(job.status == "succeeded" for job in jobs):
        request.app.state.models.refresh()


@router.post(
    "/jobs",
    summary="Submit a training job",
    status_code=202,
    response_model=None,
    responses={
        200: {"model": DryRun, "description": "What `dry_run` found"},
        202: {"model": Job, "description": "The job, which is stored and will run"},
    },
    openapi_extra={"requestBody": {"required": True, "content": {"application/json": _SUBMISSION}}},
)
async def submit_job(
    request: Request,
    body: Annotated[Any, Depends(receive_json)],
    database: DatabaseDep,
    settings: SettingsDep,
    response: Response,
    lanes: LanesDep,
    dry_run: Annotated[
        bool, Query(description="Check and plan the job, but do not run it.")
    ] = False,
    idempotency_key: IdempotencyKey = None,
) -> Job | DryRun:
    if dry_run:
        response.status_code = 200
        return await lanes.lookups.in_thread(partial(submission.dry_run, database, settings, body))
    job = await run_in_threadpool(submission.submitted_before, database, body, idempotency_key)
    if job is None:
        planned = await lanes.lookups.in_thread(
            partial(submission.plan_job, database, settings, body)
        )
        job = await run_in_threadpool(
            submission.submit, database, settings, body, idempotency_key, planned
        )
    await run_in_threadpool(_refresh_models, request, job)
    response.headers["Location"] = f"/v1/jobs/{job.id}"
    return job


@router.get("/jobs", summary="List jobs, newest first")
def list_jobs(
    request: Request,
    database: DatabaseDep,
    page: PageDep,
    filters: FiltersDep,
    status: Annotated[list[Status] | None, Query(description="May be repeated.")] = None,
    dataset_id: str | None = None,
    brief: Brief = False,
) -> Page[Job]:
    jobs = operations.list_jobs(database, page, filters, status, dataset_id, brief=brief)
    _refresh_models(request, *jobs.items)
    return jobs


@router.get("/jobs/{job_id}", summary="Describe a job, or wait for its end")
async def get_job(
    job_id: str,
    request: Request,
    database: DatabaseDep,
    wait: Annotated[
        float, Query(ge=0, le=60, description="Answer when the job ends, or after so many seconds.")
    ] = 0,
) -> Job:
    def describe() -> Job:
        job = operations.describe(database, job_id)
        _refresh_models(request, job)
        return job

    job = await run_in_threadpool(describe)
    if wait and job.status in ACTIVE:
        await request.app.state.job_watcher.wait(job_id, wait)
        job = await run_in_threadpool(describe)
    return job


@router.patch("/jobs/{job_id}", summary="Set a job's tags")
def change_job(job_id: str, body: Retagging, database: DatabaseDep) -> Job:
    return operations.retag(database, job_id, body.tags)


@router.get("/jobs/{job_id}/history", summary="Read a job's learning curve, even as it trains")
def get_history(
    job_id: str,
    database: DatabaseDep,
    after: Annotated[int, Query(ge=-1, lt=2**53, description="Only later iterations.")] = -1,
) -> History:
    return operations.read_history(database, job_id, after)


@router.get(
    "/jobs/{job_id}/predictions",
    summary="Page through each row's actual and predicted",
    response_model=Page[RowPrediction],
    responses=openapi.OR_FILES,
)
async def get_predictions(
    job_id: str,
    request: Request,
    database: DatabaseDep,
    page: PageDep,
    lanes: LanesDep,
    part: Annotated[Part | None, Query(description="Only the rows of this part.")] = None,
    interval: Annotated[
        float | None,
        Query(
            gt=0,
            lt=1,
            description="The coverage of the prediction intervals. The default is 0.9, if the "
            "model supports it.",
        ),
    ] = None,
) -> Page[RowPrediction] | Response:
    """`Accept` can ask for CSV, xlsx or Parquet, which hold all rows unless there is a `limit`."""
    file_type = accepted_file(request.headers)
    is_whole = file_type and "limit" not in request.query_params
    span = slice(page.offset, None if is_whole else page.offset + page.limit)
    read = partial(JobRows.read, database, job_id, span, part, interval, request.app.state.limits)
    if file_type is None:
        return await lanes.lookups.in_thread(lambda: read().page(page))
    content = await lanes.batches.in_process(partial(predictions.as_file, read, file_type))
    return Response(content, media_type=file_type)


@router.post("/jobs/{job_id}/cancel", summary="End a job with no model")
def cancel_job(job_id: str, database: DatabaseDep) -> Job:
    return operations.cancel(database, job_id)


@router.post("/jobs/{job_id}/stop", summary="End a job early, keeping its best weights so far")
def stop_job(job_id: str, database: DatabaseDep) -> Job:
    return operations.stop(database, job_id)


@router.delete("/jobs/{job_id}", summary="Delete an ended job; its model stays", status_code=204)
def delete_job(job_id: str, database: DatabaseDep) -> None:
    operations.delete(database, job_id)


@router.get("/workers", summary="List the living workers and their jobs")
def list_workers(database: DatabaseDep, page: PageDep) -> Page[Worker]:
    return workers.list_workers(database, page)
