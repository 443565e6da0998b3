from functools import partial
from typing import Annotated

from fastapi import APIRouter, Body, Request

from netfit_engine.host import MOST_DIMENSIONS, MOST_ROWS, MOST_VALUES
from netfit_service.analysis.comparison import compare
from netfit_service.analysis.evaluation import evaluate
from netfit_service.analysis.schemas import (
    Comparison,
    ComparisonRequest,
    Evaluation,
    EvaluationRequest,
    Separability,
    SeparabilityRequest,
)
from netfit_service.analysis.separability import separability
from netfit_service.models.routes import Ref
from netfit_service.routing.dependencies import STRICT_QUERY, DatabaseDep, LanesDep
from netfit_service.routing.json_route import JsonRoute

router = APIRouter(route_class=JsonRoute, dependencies=[STRICT_QUERY])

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
    lanes: LanesDep,
) -> Separability:
    return await lanes.analyses.in_process(partial(separability, database, dataset_id, question))


@router.post(
    "/v1/models/{ref}/evaluate",
    summary="Score a model on a dataset, and rank its inputs",
    tags=["models"],
)
async def evaluate_model(
    ref: Ref, body: EvaluationRequest, request: Request, database: DatabaseDep, lanes: LanesDep
) -> Evaluation:
    loaded = await request.app.state.models.get(ref)
    return await lanes.analyses.in_process(
        partial(evaluate, database, loaded, body.dataset_id, body.by)
    )


@router.post("/v1/models/{ref}/compare", summary="Score two models on one dataset", tags=["models"])
async def compare_models(
    ref: Ref, body: ComparisonRequest, request: Request, database: DatabaseDep, lanes: LanesDep
) -> Comparison:
    first, second = [await request.app.state.models.get(one) for one in (ref, body.against)]
    return await lanes.analyses.in_process(partial(compare, database, first, second, body))
