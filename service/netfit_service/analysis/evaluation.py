"""Scoring a model on a stored dataset."""

from collections.abc import Callable
from functools import partial

from netfit_engine import PredictionError, Table
from netfit_engine import evaluate as evaluate_table
from netfit_engine.host import Integers
from netfit_service.analysis.schemas import Evaluation
from netfit_service.datasets import operations as datasets
from netfit_service.db import Database
from netfit_service.errors import ProblemError
from netfit_service.models.loaded import LoadedModel
from netfit_service.models.schemas import ModelIdentity
from netfit_service.serving.stored import load_for
from netfit_service.serving.task import bounded, located


def load_evaluation(
    database: Database, loaded: LoadedModel, dataset_id: str
) -> Callable[[], Evaluation]:
    """The evaluation with its rows, for another process to run."""
    table = load_for(database, loaded.model, dataset_id)
    return partial(_evaluate, loaded, dataset_id, table, datasets.load_lines(database, dataset_id))


def _evaluate(loaded: LoadedModel, dataset_id: str, table: Table, lines: Integers) -> Evaluation:
    try:
        scored = evaluate_table(loaded.model, table)
    except PredictionError as error:
        raise ProblemError(422, error.code, error.message) from None
    return Evaluation(
        model=ModelIdentity(id=loaded.id, name=loaded.name, version=loaded.version),
        dataset_id=dataset_id,
        rows=scored.rows,
        metrics=scored.metrics,
        importance=scored.importance,
        importance_by_target=scored.importance_by_target,
        warnings=bounded(located(scored.warnings, lines)),
    )
