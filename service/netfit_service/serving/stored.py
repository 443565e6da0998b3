"""A stored dataset, as a model's inputs."""

from typing import Literal

import numpy as np

from netfit_engine import Model, Table
from netfit_engine.host import Column, NumericFeature, as_categorical, row_count, take, type_of
from netfit_service.datasets import operations as datasets
from netfit_service.datasets.schemas import Dataset
from netfit_service.db import Database
from netfit_service.errors import Fault, ProblemError
from netfit_service.ingest.names import folded
from netfit_service.ingest.number_formats import NumberFormat
from netfit_service.ingest.problems import quoted, refusal
from netfit_service.serving.cells import column_of


def load_for(
    database: Database,
    model: Model,
    dataset_id: str,
    rows: datasets.Rows = datasets.ALL_ROWS,
    *,
    targets: Literal["needed", "optional", "unwanted"] = "needed",
    fills_inputs: bool = False,
) -> Table:
    """The model's features and targets, in its own types.

    With `fills_inputs`, a feature that the dataset lacks is missing in every row.
    """
    names, labels = [*model.feature_names], model.label_columns
    names += model.targets if targets != "unwanted" else ()
    optional = [*model.feature_names] if fills_inputs else []
    optional += model.targets if targets == "optional" else ()
    _check_decimals(datasets.describe(database, dataset_id), model)
    table = datasets.load_table(database, dataset_id, names, rows, labels=labels, optional=optional)
    table = with_absent_as_missing(table, model)
    typed = [feature for feature in model.features if isinstance(feature, NumericFeature)]
    typed += map(NumericFeature, model.targets if model.classes is None else ())
    return {**table, **{f.name: as_trained(f, table[f.name]) for f in typed if f.name in table}}


def _check_decimals(dataset: Dataset, model: Model) -> None:
    """The upload took `583.432` for a fraction without knowing how the model's table wrote it."""
    assumed = set(map(folded, dataset.read_as.decimal_assumed or ()))
    for feature in model.features:
        remembered = NumberFormat.parse(feature.format)
        if remembered and remembered.thousands == "." and folded(feature.name) in assumed:
            message = (
                f"The upload took this column's points for decimal marks, but in training its "
                f"numbers were written like {remembered}. Upload the file again with `decimal`."
            )
            raise refusal("ambiguous_number", message, column=feature.name)


def with_absent_as_missing(table: Table, model: Model) -> Table:
    absent = [feature for feature in model.features if feature.name not in table]
    blank = take(
        {f.name: column_of(f, [None]) for f in absent}, np.zeros(row_count(table), np.intp)
    )
    return {**table, **blank}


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
