from functools import partial
from typing import Annotated

from fastapi import APIRouter, Body, Request
from fastapi.concurrency import run_in_threadpool

from netfit_engine.host import MOST_DIMENSIONS, MOST_ROWS, MOST_VALUES
from netfit_service.analysis.comparison import load_comparison
from netfit_service.analysis.evaluation import load_evaluation
from netfit_service.analysis.schemas import (
    Comparison,
    ComparisonRequest,
    Evaluation,
    EvaluationRequest,
    Separability,
    SeparabilityRequest,
)
from netfit_service.analysis.separability import PlannedAnalysis
from netfit_service.models.routes import Ref
from netfit_service.routing.dependencies import STRICT_QUERY, DatabaseDep
from netfit_service.routing.json_route import JsonRoute
from netfit_service.routing.offload import Offloader

router = APIRouter(route_class=JsonRoute, dependencies=[STRICT_QUERY])

# No prediction waits for these processes.
_SEPARATIONS = Offloader(processes=1)
_EVALUATIONS = Offloader(processes=2, niceness=5)

_EXAMPLE = {"target": "y", "maps": [{"type": "linear"}, {"type": "quadric"}]}


@router.post(
    "/v1/datasets/{dataset_id}/separability",
    tags=["datasets"],
    summary="Find which maps of the inputs separate two classes",
    description=f"Cover's analysis, for up to {MOST_ROWS:,} rows. A map may have up to "
    f"{MOST_DIMENSIONS:,} dimensions, and rows times dimensions may reach {MOST_VALUES:,}.",
)
async def analyze_separability(
    dataset_id: str,
    question: Annotated[SeparabilityRequest, Body(examples=[_EXAMPLE])],
    database: DatabaseDep,
) -> Separability:
    planned = await run_in_threadpool(PlannedAnalysis.of, database, dataset_id, question)
    return await _SEPARATIONS.load_and_run(partial(planned.load, database))


@router.post(
    "/v1/models/{ref}/evaluate",
    summary="Score a model on a dataset, and rank its inputs",
    tags=["models"],
)
async def evaluate_model(
    ref: Ref, body: EvaluationRequest, request: Request, database: DatabaseDep
) -> Evaluation:
    loaded = await request.app.state.models.get(ref)
    return await _EVALUATIONS.load_and_run(
        partial(load_evaluation, database, loaded, body.dataset_id)
    )


@router.post("/v1/models/{ref}/compare", summary="Score two models on one dataset", tags=["models"])
async def compare_models(
    ref: Ref, body: ComparisonRequest, request: Request, database: DatabaseDep
) -> Comparison:
    first, second = [await request.app.state.models.get(one) for one in (ref, body.against)]
    return await _EVALUATIONS.load_and_run(partial(load_comparison, database, first, second, body))
