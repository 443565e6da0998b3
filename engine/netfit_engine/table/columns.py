"""The tables that the engine trains on and predicts from: named columns of equal length."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from netfit_engine.common.arrays import Floats, Integers, Mask
from netfit_engine.table.words import has_words

Label = str | int | float | bool
ColumnType = Literal["numeric", "categorical", "datetime", "time", "text"]
# This many labels show whether a column holds words.
SAMPLED_LABELS = 100


@dataclass(frozen=True)
class Categorical:
    """A column of labels: each code is a position in `levels`, or -1 for a missing cell."""

    codes: Integers
    levels: tuple[Label, ...]

    @classmethod
    def of(cls, labels: Iterable[Label | None]) -> "Categorical":
        """Return the labels as a column, with levels in order of appearance. None is missing."""
        positions: dict[Label, int] = {}
        codes = [
            -1 if label is None else positions.setdefault(label, len(positions)) for label in labels
        ]
        return cls(np.array(codes, dtype=np.int32), tuple(positions))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Integers | Mask | slice) -> "Categorical":
        return Categorical(self.codes[rows], self.levels)

    @property
    def are_repeated(self) -> Mask:
        """For each row, whether another has its label."""
        return np.asarray(np.bincount(self.codes + 1)[self.codes + 1] > 1)

    def compacted(self) -> "Categorical":
        """Return the same column without the levels that no row has."""
        used = np.unique(self.codes[self.codes >= 0])
        codes = np.where(self.codes < 0, -1, np.searchsorted(used, self.codes))
        return Categorical(codes, tuple(self.levels[code] for code in used.tolist()))


# An array holds numbers, with NaN for a missing cell. It may instead hold dates as datetime64, or
# times of day as timedelta64 since midnight, with NaT for a missing cell.
Column = NDArray[Any] | Categorical
Table = Mapping[str, Column]


@dataclass(frozen=True)
class ColumnSummary:
    """What planning needs to know about a column.

    `missing` counts its empty cells, and `distinct` its different values. `min` and `max` are None
    for a column of labels or one without values. Labels may be words, as `has_words` tells.
    """

    name: str
    type: ColumnType
    missing: int
    distinct: int
    min: float | None = None
    max: float | None = None
    has_words: bool = False


class TablePart(Table):
    """A view of the given `rows` of `table`. Each access copies a column, and nothing is cached."""

    def __init__(self, table: Table, rows: Integers) -> None:
        self._table: Table = table
        self._rows: Integers = rows
        if isinstance(table, TablePart):
            self._table, self._rows = table._table, table._rows[rows]

    def __getitem__(self, name: str) -> Column:
        return self._table[name][self._rows]

    def __contains__(self, name: object) -> bool:
        return name in self._table

    def __iter__(self) -> Iterator[str]:
        return iter(self._table)

    def __len__(self) -> int:
        return len(self._table)


def row_count(table: Table) -> int:
    return len(next(iter(table.values()), ()))


def take(table: Table, rows: Integers | Mask | slice) -> Table:
    return {name: column[rows] for name, column in table.items()}


def is_datetime(column: Column) -> bool:
    return not isinstance(column, Categorical) and column.dtype.kind == "M"


def type_of(column: Column) -> Literal["numeric", "categorical", "datetime", "time"]:
    if isinstance(column, Categorical):
        return "categorical"
    return (
        "datetime"
        if column.dtype.kind == "M"
        else "time"
        if column.dtype.kind == "m"
        else "numeric"
    )


def is_missing(column: Column) -> Mask:
    return column.codes < 0 if isinstance(column, Categorical) else np.isnan(column)


def as_numbers(column: Column) -> Floats:
    """Return floats: dates become seconds since 1970, and times seconds since midnight."""
    if isinstance(column, Categorical):
        raise TypeError("Expected a column of numbers or dates, not of labels.")
    if column.dtype.kind == "M":
        return np.asarray((column - np.datetime64(0, "s")) / np.timedelta64(1, "s"))
    if column.dtype.kind == "m":
        return np.asarray(column / np.timedelta64(1, "s"))
    return np.asarray(column, dtype=np.float64)


def as_categorical(column: Column) -> Categorical:
    """Return any column as labels. Whole numbers become integers, and dates and times ISO text."""
    if isinstance(column, Categorical):
        return column
    present = ~is_missing(column)
    values, positions = np.unique(column[present], return_inverse=True)
    codes = np.full(len(column), -1, dtype=np.int32)
    codes[present] = positions
    if is_datetime(column):
        return Categorical(codes, tuple(np.datetime_as_string(values, unit="auto").tolist()))
    if type_of(column) == "time":
        clocks = np.datetime_as_string(np.datetime64(0, "D") + values, unit="s").tolist()
        return Categorical(codes, tuple(text.partition("T")[2] for text in clocks))
    return Categorical(codes, tuple(map(_whole_if_exact, values.tolist())))


def label_text(label: Label) -> str:
    """Return the label's text as both JSON and CSV spell it."""
    return str(label).lower() if isinstance(label, bool) else str(_whole_if_exact(label))


def summarize(name: str, column: Column) -> ColumnSummary:
    missing = is_missing(column)
    if isinstance(column, Categorical):
        codes, gaps = np.flatnonzero(np.bincount(column.codes[~missing])), int(missing.sum())
        words = has_words(
            column.levels[code] for code in codes[:: 1 + len(codes) // SAMPLED_LABELS]
        )
        is_text = words and seldom_repeat(len(codes), len(column) - gaps)
        kind: ColumnType = "text" if is_text else "categorical"
        return ColumnSummary(name, kind, gaps, len(codes), has_words=words)
    values = as_numbers(np.unique(column[~missing]))
    low, high = (float(values[0]), float(values[-1])) if len(values) else (None, None)
    return ColumnSummary(name, type_of(column), int(missing.sum()), len(values), low, high)


def seldom_repeat(distinct: int, count: int) -> bool:
    """Return whether so many different labels among `count` are identifiers or prose."""
    return distinct == count >= 10 or distinct > max(20, 2 / 3 * count)


def _whole_if_exact(label: Label) -> Label:
    is_whole = isinstance(label, float) and label.is_integer() and abs(label) <= 2**53
    return int(label) if is_whole else label
