"""Scoring a model on a stored dataset."""

from collections.abc import Callable
from functools import partial

import numpy as np

from netfit_engine import Model, PredictionError, Table
from netfit_engine import evaluate as evaluate_table
from netfit_engine.host import Column, Integers, NumericFeature, as_categorical, type_of
from netfit_service.analysis.schemas import Evaluation
from netfit_service.datasets import operations as datasets
from netfit_service.db import Database
from netfit_service.errors import Fault, ProblemError
from netfit_service.ingest.problems import quoted
from netfit_service.models.loaded import LoadedModel
from netfit_service.models.schemas import ModelIdentity
from netfit_service.serving.cells import column_of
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


def load_for(
    database: Database, model: Model, dataset_id: str, rows: datasets.Rows = datasets.ALL_ROWS
) -> Table:
    """The model's features and targets, in its own types."""
    names, labels = [*model.feature_names, *model.targets], model.label_columns
    optional = {feature.name for feature in model.features if feature.optional}
    table = datasets.load_table(database, dataset_id, names, rows, labels=labels, optional=optional)
    typed = [f for f in model.features if isinstance(f, NumericFeature) and f.name in table]
    if model.classes is None:
        typed += map(NumericFeature, model.targets)
    return {**table, **{f.name: as_trained(f, table[f.name]) for f in typed}}


def as_trained(feature: NumericFeature, column: Column) -> Column:
    """The column in the model's type. The upload guessed its type without knowing the model."""
    if type_of(column) == feature.type:
        return column
    labels = as_categorical(column)
    try:
        return np.asarray(column_of(feature, [*labels.levels, None]))[labels.codes]
    except ProblemError as error:
        message = (
            f"The model takes {quoted(feature.name)} as {feature.type}. {error.errors[0].message}"
        )
        fault = Fault(column=feature.name, message=message)
        raise ProblemError(422, "invalid_value", message, errors=[fault]) from None
