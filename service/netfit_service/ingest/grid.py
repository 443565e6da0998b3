"""A file cut into cells, before anything is known of what they mean."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass, field
from typing import TypeVar

import polars as pl

from netfit_engine.host import Feature
from netfit_service.errors import Notice
from netfit_service.ingest.limits import TableLimits
from netfit_service.ingest.number_formats import NumberFormat
from netfit_service.ingest.options import ColumnType, ReadAs, ReadOptions
from netfit_service.ingest.problems import LISTED

Result = TypeVar("Result")

_MAX_WARNINGS = 100


@dataclass
class Reading:
    """The state of reading one file: its options, and what has been found so far."""

    options: ReadOptions
    limits: TableLimits
    read_as: ReadAs
    # The model's input names, if this is for a prediction. They help to find the header.
    expected_names: Sequence[str] = ()
    # The types from the option `type`, keyed by the column names as the file spells them.
    types: dict[str, ColumnType] = field(default_factory=dict)
    warnings: list[Notice] = field(default_factory=list)
    # The first line of a delimited file, with any byte-order mark and its line end.
    first_line: str = ""

    @classmethod
    def start(cls, options: ReadOptions, limits: TableLimits) -> "Reading":
        given = options.model_dump(include=set(ReadAs.model_fields), exclude_defaults=True)
        return cls(options, limits, ReadAs.model_validate({"format": "csv", **given}))

    @property
    def is_delimited(self) -> bool:
        return self.read_as.delimiter is not None

    def found_markers(self, markers: Iterable[str]) -> None:
        self.read_as.missing = sorted({*(self.read_as.missing or ()), *markers}) or None

    def warn(
        self, code: str, message: str, column: str | None = None, rows: pl.Series | None = None
    ) -> None:
        notice = Notice(code=code, message=message, column=column)
        if rows is not None:
            notice.count, notice.rows = len(rows), rows.head(LISTED).to_list()
        if len(self.warnings) < _MAX_WARNINGS:
            self.warnings.append(notice)


@dataclass
class Column:
    """A column of cells. They are text, or Float64, Boolean or Datetime if the format has types."""

    name: str
    cells: pl.Series
    # At first, the type that the file or the caller declared, if any. Reading always sets it.
    type: ColumnType | None = None
    is_named: bool = True
    # Whether the file stored fractions here as numbers, so that 1.234 cannot mean 1234.
    has_stored_fractions: bool = False
    # The format of its dates: at first the one that a model remembers, then the one found.
    date_format: str | None = None
    # The format of its numbers, which is set in the same way.
    number_format: NumberFormat | None = None
    # The cells as the file has them, if `cells` lost something that an answer should pass through.
    original: pl.Series | None = None
    # Set if plain decimals were converted during reading. It lists the markers that became NaN.
    decimal_markers: Sequence[str] | None = None
    # The missing-value markers of this column alone, such as -999.
    markers: Sequence[str] = ()
    # The units that its numbers carried, the commonest first.
    units: Sequence[str] = ()
    # If this column holds the units of another, the name of that column.
    unit_of: str | None = None
    # Each date's UTC offset in seconds, or null if the date has no time zone.
    offsets: pl.Series | None = None
    # In a prediction, the model's feature that this column is read for.
    feature: Feature | None = None


@dataclass
class Grid:
    columns: list[Column]
    # For each row its 1-based line, or its position in a format that has no lines.
    lines: pl.Series
    # The lines of rows that were left out for being empty.
    empty_lines: list[int] = field(default_factory=list)
    # The lines of other rows under the header that hold no data, such as units or a repeated
    # header.
    skipped_lines: list[int] = field(default_factory=list)

    def keep(self, rows: pl.Series) -> None:
        if not rows.all():
            self.lines = self.lines.filter(rows)
            for column in self.columns:
                column.cells = column.cells.filter(rows)
                column.original = None if column.original is None else column.original.filter(rows)
                column.offsets = None if column.offsets is None else column.offsets.filter(rows)


@dataclass(frozen=True)
class ReadTable:
    """A grid whose columns have their types, with a record of how it was read."""

    grid: Grid
    read_as: ReadAs
    warnings: list[Notice]


def side_by_side(work: Callable[[Column], Result], columns: Sequence[Column]) -> Iterator[Result]:
    """Map `work` over the columns, in threads if they are long: Polars uses one core per column."""
    if not columns or len(columns[0].cells) < 50_000:
        yield from map(work, columns)
        return
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        context = copy_context()
        yield from pool.map(lambda column: context.copy().run(work, column), columns)


def line_numbers(first: int, count: int) -> pl.Series:
    return pl.int_range(first, first + count, dtype=pl.UInt32, eager=True)


def is_blank(cells: pl.Series) -> pl.Series:
    if cells.dtype != pl.String:
        return cells.is_null()
    return (cells.str.strip_chars() == "").fill_null(True)


def where(condition: pl.Series, chosen: pl.Series | None, otherwise: pl.Series) -> pl.Series:
    """Return `chosen` where the condition is true, and `otherwise` where it is false or null."""
    condition = condition.fill_null(False)
    if not condition.any():
        return otherwise
    return (otherwise.clear(1) if chosen is None else chosen).zip_with(condition, otherwise)
