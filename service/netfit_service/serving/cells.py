"""From JSON values to the columns of a table, typed by the model's features."""

import struct
from collections.abc import Callable, Sequence
from functools import partial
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
    NumericFeature,
    label_text,
)
from netfit_service.errors import Fault, ProblemError
from netfit_service.ingest.features import is_flag
from netfit_service.ingest.problems import LISTED, listed, quoted
from netfit_service.ingest.types.times import as_timedeltas
from netfit_service.ingest.types.values import (
    read_category,
    read_datetime,
    read_flag,
    read_number,
    read_time,
)
from netfit_service.models.loaded import LoadedModel

T = TypeVar("T")


def table_of_rows(loaded: LoadedModel, rows: Sequence[Sequence[Any]]) -> Table:
    """Each row holds a value for each feature, in their order, or leaves off optional ones."""
    if plain := plain_table(loaded, rows):
        return plain
    widths = set(map(len, rows))
    width = max(widths, default=loaded.widths[-1])
    if len(widths) > 1:
        rows = [[*row, *[None] * (width - len(row))] for row in rows]
    return table_of_cells(loaded, list(chain.from_iterable(rows)), width)


def plain_table(loaded: LoadedModel, rows: Sequence[Any]) -> Table | None:
    """The usual case in one pass. None unless each row is just a number for each needed feature."""
    if not (names := loaded.number_names):
        return None
    try:
        packed = b"".join(starmap(struct.Struct(f"{len(names)}d").pack, rows))
    except (struct.error, TypeError):
        return None
    return NumberTable(names, np.frombuffer(packed).reshape(-1, len(names)))


def table_of_cells(loaded: LoadedModel, cells: Sequence[Any], width: int) -> Table:
    """`cells` holds rows of the first `width` features one after another, in one flat list."""
    if width == len(loaded.number_names) and (numbers := plain_numbers(cells)) is not None:
        return NumberTable(loaded.number_names, numbers.reshape(-1, width))
    features = loaded.model.features[:width]
    return {f.name: column_of(f, cells[at::width]) for at, f in enumerate(features)}


def column_of(feature: Feature, values: Sequence[Any]) -> Column:
    if isinstance(feature, CategoricalFeature):
        known = frozenset(feature.categories)
        return Categorical.of(read_each(feature, values, lambda value: _label(value, known)))
    if feature.type == "datetime":
        return np.array(read_each(feature, values, partial(_date, feature)), "datetime64[us]")
    if feature.type == "time":
        return as_timedeltas(np.array(read_each(feature, values, read_time)))
    if (numbers := plain_numbers(values)) is not None:
        return numbers
    return np.array(read_each(feature, values, read_flag if is_flag(feature) else read_number))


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


def optional_note(names: Sequence[str], widths: range) -> str:
    """For a message about the length of a row."""
    return f" It may leave off {listed(names[widths[0] :])}." if len(widths) > 1 else ""


def _date(feature: NumericFeature, value: object) -> np.datetime64:
    try:
        return read_datetime(value, feature.format)
    except ValueError:
        # pandas writes dates as numbers of no stated unit, in columns that a caller may never
        # have meant as inputs.
        if feature.optional and isinstance(value, int | float):
            return read_datetime(None)
        raise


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
