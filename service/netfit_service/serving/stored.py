"""A stored dataset, as a model's inputs."""

from typing import Literal

import numpy as np

from netfit_engine import Model, Table
from netfit_engine.host import Column, NumericFeature, as_categorical, type_of
from netfit_service.datasets import operations as datasets
from netfit_service.db import Database
from netfit_service.errors import Fault, ProblemError
from netfit_service.ingest.problems import quoted
from netfit_service.serving.cells import column_of


def load_for(
    database: Database,
    model: Model,
    dataset_id: str,
    rows: datasets.Rows = datasets.ALL_ROWS,
    *,
    targets: Literal["needed", "optional", "unwanted"] = "needed",
) -> Table:
    """The model's features and targets, in its own types."""
    names, labels = [*model.feature_names], model.label_columns
    names += model.targets if targets != "unwanted" else ()
    optional = [feature.name for feature in model.features if feature.optional]
    optional += model.targets if targets == "optional" else ()
    table = datasets.load_table(database, dataset_id, names, rows, labels=labels, optional=optional)
    typed = [feature for feature in model.features if isinstance(feature, NumericFeature)]
    typed += map(NumericFeature, model.targets if model.classes is None else ())
    return {**table, **{f.name: as_trained(f, table[f.name]) for f in typed if f.name in table}}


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
