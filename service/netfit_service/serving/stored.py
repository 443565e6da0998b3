"""A stored dataset, as a model's inputs."""

from typing import Literal

import numpy as np
import polars as pl

from netfit_engine import Model, Table
from netfit_engine.host import (
    Column,
    Feature,
    NumericFeature,
    as_categorical,
    row_count,
    take,
    type_of,
)
from netfit_service.datasets import operations as datasets
from netfit_service.datasets.chunks import LINE, original_key
from netfit_service.datasets.schemas import ColumnDescription, Dataset
from netfit_service.datasets.spelling import date_format_of, markers_of
from netfit_service.db import Database
from netfit_service.errors import Fault, ProblemError
from netfit_service.ingest import grid
from netfit_service.ingest.features import read_columns
from netfit_service.ingest.inputs import source_names, unit_source
from netfit_service.ingest.limits import TableLimits
from netfit_service.ingest.names import folded, match_columns
from netfit_service.ingest.number_formats import NumberFormat
from netfit_service.ingest.options import ReadOptions
from netfit_service.ingest.problems import quoted, refusal
from netfit_service.ingest.types.centuries import PARSER_LAST_YEAR, moved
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
    dataset = datasets.describe(database, dataset_id)
    _check_decimals(dataset, model)
    given = [column.name for column in dataset.columns]
    sources = dict(zip(model.feature_names, source_names(model.features, given), strict=True))
    optional = [*sources.values()] if fills_inputs else []
    optional += model.targets if targets == "optional" else ()
    sources |= {name: name for name in model.targets if targets != "unwanted"}
    found = match_columns(list(dict.fromkeys(sources.values())), given, optional)
    positions = {name: found[source] for name, source in sources.items() if source in found}
    present = [(one, positions[one.name]) for one in model.features if one.name in positions]

    again = [(one, at) for one, at in present if _reads_otherwise(one, dataset.columns[at])]
    table = {**_read_again(database, dataset, again, rows)} if again else {}
    if stored := {name: given[at] for name, at in positions.items() if name not in table}:
        labels = {stored[name] for name in model.label_columns & stored.keys()}
        clocks = {stored[name]: model.clocks[name] for name in model.clocks.keys() & stored.keys()}
        names = list(stored.values())
        loaded = datasets.load_table(
            database, dataset_id, names, rows, labels=labels, clocks=clocks
        )
        table |= {name: loaded[column] for name, column in stored.items()}
    for feature, at in present:
        has_short_years = "%y" in (date_format_of(dataset, dataset.columns[at]) or "")
        if has_short_years and isinstance(feature, NumericFeature) and feature.type == "datetime":
            times = pl.Series(np.asarray(table[feature.name]))
            last_year = feature.last_year or PARSER_LAST_YEAR
            table[feature.name] = moved(times, times.dt.year(), last_year).to_numpy()
    table = {**with_absent_as_missing(table, model)}
    typed = [feature for feature in model.features if isinstance(feature, NumericFeature)]
    typed += map(NumericFeature, model.targets if model.classes is None else ())
    return {**table, **{f.name: as_trained(f, table[f.name]) for f in typed if f.name in table}}


def _reads_otherwise(feature: Feature, column: ColumnDescription) -> bool:
    """Return whether the model may read the file's cells differently from the upload."""
    if unit_source(feature):
        return True
    if not set(column.units or ()) <= set(feature.units):
        return True
    if feature.units and feature.type != column.type:
        return True
    if not column.has_original:
        return False
    if column.type == "datetime":
        return feature.type != "datetime"
    has_merged_labels = column.mean is None and feature.type in ("categorical", "text")
    return has_merged_labels or not set(column.markers or ()) <= set(feature.missing)


def _read_again(
    database: Database, dataset: Dataset, features: list[tuple[Feature, int]], rows: datasets.Rows
) -> Table:
    """Read each feature from the cells that the file had at its position, as a file is read."""
    columns, read_as = dataset.columns, dataset.read_as
    keys = {at: original_key(at) if columns[at].has_original else str(at) for _, at in features}
    frame = datasets.load_frame(database, dataset, [LINE, *keys.values()], rows)
    options = ReadOptions.model_construct(
        decimal=read_as.decimal, missing=list(markers_of(dataset)), type=read_as.type or []
    )
    reading = grid.Reading.start(options, TableLimits())
    reading.expected_names = [feature.name for feature, _ in features]
    # The upload's `type` is the caller's leave to drop a unit that the model does not know.
    numeric = {name for name, kind in options.types.items() if kind == "numeric"}
    reading.types = {
        f.name: "numeric" for f, _ in features if f.type == "numeric" and f.name in numeric
    }
    pairs = [(one, grid.Column(one.name, frame[keys[at]])) for one, at in features]
    return read_columns(pairs, frame[LINE], reading)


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
