"""Scoring a model on a stored dataset."""

from netfit_engine import PredictionError
from netfit_engine import evaluate as evaluate_table
from netfit_service.analysis.schemas import Evaluation, Segment
from netfit_service.datasets import operations as datasets
from netfit_service.db import Database
from netfit_service.errors import ProblemError, invalid_field
from netfit_service.ingest.names import find_columns
from netfit_service.ingest.problems import listed, quoted
from netfit_service.models import operations as models
from netfit_service.models.loaded import LoadedModel
from netfit_service.models.schemas import ModelIdentity
from netfit_service.models.scores import tested_scores
from netfit_service.serving.stored import load_for
from netfit_service.serving.task import bounded, located


def evaluate(
    database: Database, loaded: LoadedModel, dataset_id: str, by: list[str] | None
) -> Evaluation:
    table = load_for(database, loaded.model, dataset_id)
    given = [column.name for column in datasets.describe(database, dataset_id).columns]
    others = [name for name in by or () if name not in table]
    for name, found in zip(others, find_columns(others, given), strict=True):
        if len(found) != 1:
            raise invalid_field(
                "by", f"There is no column {quoted(name)}. There are {listed(given)}."
            )
        table = {**table, **datasets.load_table(database, dataset_id, [name])}
    tested = tested_scores(models.describe(database, loaded.id).metrics) or {}
    try:
        scored = evaluate_table(loaded.model, table, by, positive=tested.get("positive"))
    except PredictionError as error:
        raise ProblemError(422, error.code, error.message) from None
    return Evaluation(
        model=ModelIdentity(id=loaded.id, name=loaded.name, version=loaded.version),
        dataset_id=dataset_id,
        rows=scored.rows,
        metrics=scored.metrics,
        importance=scored.importance,
        importance_by_target=scored.importance_by_target,
        segments=list(map(Segment.model_validate, scored.segments)),
        warnings=bounded(located(scored.warnings, datasets.load_lines(database, dataset_id))),
    )
