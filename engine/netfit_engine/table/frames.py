"""Converts a caller's table, made of lists, arrays or a data frame, to the engine's columns."""

from collections.abc import Container
from datetime import UTC, date, datetime, time
from numbers import Integral, Number
from typing import Any, Protocol

import numpy as np

from netfit_engine.common.notices import listing
from netfit_engine.table.columns import Categorical, Column, Table


class Frame(Protocol):
    """A mapping from names to columns, or a data frame of pandas or Polars."""

    def __getitem__(self, name: str, /) -> Any: ...


def as_table(
    frame: Frame, wanted: Container[str] | None = None, labels: Container[str] = ()
) -> Table:
    """Return `frame` as a table, or raise ValueError if it is malformed.

    Columns that are not named in `wanted` may be left out. Columns named in `labels` keep what a
    conversion to floats would lose: booleans, and the digits of integers beyond 2⁵³.
    """
    if isinstance(frame, dict) and all(map(_is_ready, frame.values())):
        table: Table = frame
    else:
        names: Any = getattr(frame, "columns", frame)
        if not all(isinstance(name, str) for name in names):
            raise ValueError("A table is a dict of columns or a data frame, with text for names.")
        kept = [name for name in names if wanted is None or name in wanted]
        table = {name: _as_column(name, frame[name], name in labels) for name in kept}
    if len(set(map(len, table.values()))) > 1:
        examples = {len(column): name for name, column in table.items()}
        lengths = ", ".join(f"{listing([name])} has {rows}" for rows, name in examples.items())
        raise ValueError(f"All columns must have the same number of rows, but {lengths}.")
    return table


def holds_booleans(frame: Frame, name: str) -> bool:
    """Return whether the column exists, is not `Categorical`, and has only booleans or gaps."""
    names: Any = getattr(frame, "columns", frame)
    if (
        not isinstance(names, Container)
        or name not in names
        or isinstance(frame[name], Categorical)
    ):
        return False
    cells = (cell for cell in frame[name] if not _is_missing(cell))
    return all(isinstance(cell, bool | np.bool_) for cell in cells)


def _is_ready(column: object) -> bool:
    if type(column) is np.ndarray:
        return column.ndim == 1 and column.dtype.kind in "biufMm"
    return isinstance(column, Categorical)


def _as_column(name: str, column: Any, is_labels: bool) -> Column:
    if isinstance(column, Categorical):
        return column
    if type(column) is list:
        # The most common lists are converted without testing each cell for a missing value.
        plain = set(map(type, column))
        if plain == {str} or (plain == {int} and is_labels):
            return Categorical.of(column)
        if plain <= {float, int}:
            return np.array(column, dtype=np.float64)
    return _from_cells(name, column, is_labels)


def _from_cells(name: str, column: Any, is_labels: bool) -> Column:
    if is_labels and hasattr(column, "to_list"):
        # A data frame's integers would become floats in an array if any of them were missing.
        column = column.to_list()
    # NumPy would turn a NaN in a list of labels into the label "nan".
    array = np.asarray(column, dtype=object if isinstance(column, list | tuple) else None)
    if array.ndim != 1:
        raise ValueError(f"The column {listing([name])} must be a list, with a value for each row.")
    if _is_ready(array):
        return array
    if set(map(type, array)) - {type(None)} == {str}:
        return Categorical.of(array)
    cells = [None if _is_missing(cell) else cell for cell in array]
    kinds = set(map(type, cells)) - {type(None)}
    if is_labels and all(issubclass(kind, Integral | np.bool_) for kind in kinds):
        return Categorical.of(
            cell.item() if isinstance(cell, np.generic) else cell for cell in cells
        )
    if all(issubclass(kind, Number | np.bool_) for kind in kinds):
        return np.array(cells, dtype=np.float64)
    if all(issubclass(kind, date | np.datetime64) for kind in kinds):
        return np.array([_in_utc(cell) for cell in cells], dtype="datetime64[us]")
    if kinds == {time} and not is_labels:
        return np.array([cell and _since_midnight(cell) for cell in cells], "timedelta64[us]")
    return Categorical.of(None if cell is None else str(cell) for cell in cells)


def _is_missing(cell: Any) -> bool:
    """Return whether the cell is None, NaN, NaT or pandas' NA.

    NaN and NaT are unequal to themselves, and NA is neither equal nor unequal to itself.
    """
    is_equal = cell == cell
    return cell is None or not (is_equal is True or is_equal is np.True_)


def _since_midnight(clock: time) -> Any:
    return datetime.combine(date.min, clock, tzinfo=None) - datetime.min


def _in_utc(cell: Any) -> Any:
    has_zone = isinstance(cell, datetime) and cell.tzinfo is not None
    return cell.astimezone(UTC).replace(tzinfo=None) if has_zone else cell
