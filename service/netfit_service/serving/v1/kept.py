"""The columns of a request that its answer passes through."""

from collections.abc import Sequence
from datetime import time
from typing import Any

import polars as pl

from netfit_service.errors import invalid_field
from netfit_service.ingest.features import FeatureRows
from netfit_service.ingest.grid import Column, Reading, where
from netfit_service.ingest.limits import TableLimits
from netfit_service.ingest.names import find_columns
from netfit_service.ingest.options import ReadOptions
from netfit_service.ingest.problems import listed, quoted
from netfit_service.ingest.style import CsvStyle
from netfit_service.ingest.types.numbers import as_numbers
from netfit_service.models.loaded import LoadedModel
from netfit_service.routing.limits import Limits
from netfit_service.routing.table_files import PARQUET, XLSX, Cells
from netfit_service.routing.xlsx_file import numbers_or_text
from netfit_service.serving.v1.schemas import Split

Kept = Sequence[tuple[str, Cells]]
# Excel would show a longer number with an exponent, which spoils a code.
_STORED_NUMBER = r"^-?(0|[1-9][0-9]{0,10})(\.[0-9]*[1-9](e-[0-9]+)?)?$"
# Matches digits that are a code, such as a phone number, a postcode or the lot number 1e5.
_CODE = r"^(\+|-?0[0-9]|[0-9]+[eE][0-9]+$)"
_LONG_NUMBER = 10**11
_ISO_DATE = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}$"


def kept_positions(keep: Sequence[str], names: Sequence[str]) -> list[int]:
    """Return the positions of the columns to keep. Commas separate names, unless within a name."""
    wanted = [
        part for entry in keep for part in ([entry] if entry in names else entry.split(",")) if part
    ]
    if "*" in wanted:
        return list(range(len(names)))
    wanted = [name if name in names else name.strip() for name in wanted]
    found = find_columns(wanted, names)
    for name, positions in zip(wanted, found, strict=True):
        if not positions:
            message = f"There is no column {quoted(name)} to keep. There are {listed(names)}."
            raise invalid_field("keep", message)
    return list(dict.fromkeys(at for positions in found for at in positions))


def kept_of_request(loaded: LoadedModel, rows: Any, keep: Sequence[str], limits: Limits) -> Kept:
    """Return the columns to keep from a JSON request whose rows have been validated."""
    if isinstance(rows, dict):
        return _of_columns(rows, keep)
    names = list(loaded.feature_names)
    if isinstance(rows, Split):
        names, rows = list(map(str, rows.columns or names)), rows.data
    records = [_record(names, row) for row in rows]
    names = list(dict.fromkeys(name for record in records for name in record))
    kept = [names[at] for at in kept_positions(keep, names)] if records else []
    # Without this check, rows that each have different keys would give an answer of quadratic size.
    limits.check_values(len(kept) * len(records))
    return [(name, [record.get(name) for record in records]) for name in kept]


def kept_of_file(rows: FeatureRows, keep: Sequence[str], answer_type: str | None) -> Kept:
    positions = kept_positions(keep, [column.name for column in rows.given])
    columns = [rows.given[at] for at in positions]
    if rows.format == "xlsx":
        return [(column.name, _workbook_cells(column)) for column in columns]
    kept = [(column.name, _typed_cells(column, answer_type)) for column in columns]
    if answer_type == XLSX and rows.format != "parquet":
        return [(name, _as_opened(cells, rows.style)) for name, cells in kept]
    return kept


def kept_of_dataset(
    stored: Sequence[tuple[str, pl.Series]], style: CsvStyle, answer_type: str | None
) -> Kept:
    kept = [(name, plain_cells(cells)) for name, cells in stored]
    if answer_type == XLSX:
        return [(name, _as_opened(cells, style)) for name, cells in kept]
    return kept


def _as_opened(cells: pl.Series, style: CsvStyle) -> pl.Series:
    """Convert a column of text to numbers or dates for a workbook, if it holds those.

    Only ISO dates are converted. If any cell is a code that conversion would corrupt, the whole
    column stays text.
    """
    if cells.dtype != pl.String:
        return cells
    text = cells.str.strip_chars().replace("", None)
    if text.str.contains(_ISO_DATE).all():
        dates = text.str.to_date("%Y-%m-%d", strict=False)
        return dates if dates.count() == text.count() else cells
    digits = where(~text.str.contains("[0-9]"), None, text)
    if digits.str.contains(_CODE).any():
        return cells
    options = ReadOptions(decimal=style.decimal, delimiter=style.delimiter)
    found = as_numbers(digits, Reading.start(options, TableLimits()))
    numbers = found.values
    is_long = (numbers.abs() >= _LONG_NUMBER) & ~digits.str.contains("[eE]") & (numbers % 1 == 0)
    # The versions 1.1 and 1.10 would become one number.
    are_apart = numbers.n_unique() == digits.n_unique()
    if found.symbol or numbers.is_finite().sum() < digits.count() or is_long.any() or not are_apart:
        return cells
    return numbers_or_text(numbers, cells)


def _typed_cells(column: Column, answer_type: str | None) -> pl.Series:
    """Return a column's cells for the answer.

    Parquet keeps every original type. In other formats, values that would change become text.
    """
    if (original := column.original) is None:
        return plain_cells(column.cells)
    kind = original.dtype
    if answer_type == PARQUET or (answer_type == XLSX and kind == pl.Time):
        return original
    if kind == pl.Float32:
        return original.cast(pl.String).cast(pl.Float64)
    if kind == pl.Decimal or (isinstance(kind, pl.Datetime) and kind.time_zone):
        return where(column.cells.is_null(), None, original).cast(pl.String)
    return plain_cells(column.cells)


def plain_cells(cells: pl.Series) -> pl.Series:
    """Return numbers and dates as a person would type them: 12 and not 12.0, and no 00:00."""
    if cells.dtype.is_float() and ((cells % 1 == 0) & (cells.abs() < 2**53)).all():
        return cells.cast(pl.Int64)
    if cells.dtype == pl.Datetime and (cells.dt.time() == time()).all():
        return cells.dt.date()
    return cells


def _workbook_cells(column: Column) -> pl.Series:
    """Restore the type of a workbook's column, read as text, if its cells would look the same."""
    cells = (column.cells if column.original is None else column.original).replace("", None)
    if cells.str.contains(_STORED_NUMBER).all():
        return plain_cells(cells.cast(pl.Float64))
    dates = cells.str.to_datetime("%Y-%m-%d %H:%M:%S", strict=False)
    is_dates = dates.count() == cells.count()
    return plain_cells(dates) if is_dates else cells


def _record(names: Sequence[str], row: Any) -> dict[str, Any]:
    if isinstance(row, dict):
        return row
    return dict(zip(names, row if isinstance(row, list) else [row], strict=False))


def _of_columns(columns: dict[str, Any], keep: Sequence[str]) -> Kept:
    named = list(columns.items())
    kept = [named[at] for at in kept_positions(keep, list(columns))]
    if not all(isinstance(cells, list) for _, cells in kept):
        raise invalid_field("keep", "A column to keep must be a list, with a value for each row.")
    return kept
