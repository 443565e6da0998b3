"""From JSON values to the columns of a table, typed by the model's features."""

import struct
from collections.abc import Callable, Sequence
from itertools import chain, starmap
from typing import Any, TypeVar

import numpy as np

from netfit_engine import Categorical, Table
from netfit_engine.host import (
    CategoricalFeature,
    Column,
    Feature,
    Floats,
    Label,
    NumberTable,
    label_text,
)
from netfit_service.errors import Fault, ProblemError
from netfit_service.ingest.problems import LISTED, quoted
from netfit_service.ingest.types.values import read_category, read_datetime, read_number
from netfit_service.models.loaded import LoadedModel

T = TypeVar("T")


def table_of_rows(loaded: LoadedModel, rows: Sequence[Sequence[Any]]) -> Table:
    """Each row holds one value for each feature, in their order."""
    return plain_table(loaded, rows) or table_of_cells(loaded, list(chain.from_iterable(rows)))


def plain_table(loaded: LoadedModel, rows: Sequence[Any]) -> Table | None:
    """The usual case in one pass. None unless each row is just a number for each feature."""
    names = loaded.feature_names
    if not loaded.takes_only_numbers:
        return None
    try:
        packed = b"".join(starmap(struct.Struct(f"{len(names)}d").pack, rows))
    except (struct.error, TypeError):
        return None
    return NumberTable(names, np.frombuffer(packed).reshape(-1, len(names)))


def table_of_cells(loaded: LoadedModel, cells: Sequence[Any]) -> Table:
    """`cells` holds the rows one after another, in one flat list."""
    features = loaded.model.features
    if loaded.takes_only_numbers and (numbers := plain_numbers(cells)) is not None:
        return NumberTable(loaded.feature_names, numbers.reshape(-1, len(features)))
    return {f.name: column_of(f, cells[at :: len(features)]) for at, f in enumerate(features)}


def column_of(feature: Feature, values: Sequence[Any]) -> Column:
    if isinstance(feature, CategoricalFeature):
        known = frozenset(feature.categories)
        return Categorical.of(read_each(feature, values, lambda value: _label(value, known)))
    if feature.type == "datetime":
        return np.array(read_each(feature, values, read_datetime), dtype="datetime64[us]")
    numbers = plain_numbers(values)
    return np.array(read_each(feature, values, read_number)) if numbers is None else numbers


def plain_numbers(values: Sequence[Any]) -> Floats | None:
    """None unless all are numbers. Twice as fast as NumPy, which would also take any text."""
    try:
        return np.frombuffer(struct.Struct(f"{len(values)}d").pack(*values))
    except struct.error:
        return None


def invalid_values(
    faults: Sequence[Fault], code: str = "invalid_value", advice: str = ""
) -> ProblemError:
    first = faults[0]
    place = f"row {first.row}" + (f", column {quoted(first.column)}" if first.column else "")
    return ProblemError(422, code, f"In {place}: {first.message}{advice}", errors=faults)


def _label(value: object, known: frozenset[str]) -> Label | None:
    if isinstance(value, str) and value in known:
        return value
    label = read_category(value, known)
    # As text, since a dict would take true and 1 for the same key.
    return None if label is None else label_text(label)


def read_each(feature: Feature, values: Sequence[Any], read: Callable[[Any], T]) -> list[T]:
    cells, faults = [], []
    for row, value in enumerate(values):
        try:
            cells.append(read(value))
        except ValueError as error:
            faults.append(Fault(row=row, column=feature.name, message=str(error)))
            if len(faults) == LISTED:
                break
    if faults:
        raise invalid_values(faults)
    return cells
