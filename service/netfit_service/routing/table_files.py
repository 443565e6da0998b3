"""Answers as files: CSV, xlsx or Parquet. A spreadsheet opens them without running any text."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from io import BytesIO
from typing import Any

import numpy as np
import orjson
import polars as pl
from xlsxwriter import Workbook

from netfit_service.errors import ProblemError
from netfit_service.ingest.grid import where

JSON, CSV, PARQUET = "application/json", "text/csv", "application/vnd.apache.parquet"
XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
Cells = Sequence[Any] | np.ndarray[Any, Any] | pl.Series
# Not a data frame, since Polars takes some names of columns for patterns.
Columns = dict[str, pl.Series]

_NAMES = {JSON: JSON, CSV: CSV, XLSX: XLSX, PARQUET: PARQUET, "application/x-parquet": PARQUET}
_ACCEPTED = re.compile(
    rf"({'|'.join(map(re.escape, _NAMES))})(?:[^,]{{0,99}}?;\s*q=([01](?:\.[0-9]+)?))?"
)
_FORMULA = r"^(\s*[=+\-@]|[\t\r\n])"
_SHEET_ROWS, _SHEET_COLUMNS, _CELL_CHARACTERS, _SHEET_DIGITS = 2**20 - 1, 2**14, 2**15 - 1, 15


def accepted_file(headers: Mapping[str, str]) -> str | None:
    """The type of file that Accept ranks above JSON, if any. Of equals, the first named wins."""
    return _preferred_file(headers.get("accept", ""))


@lru_cache(maxsize=16)
def _preferred_file(accept: str) -> str | None:
    ranked = [
        (float(quality or 1), -position, _NAMES[name])
        for position, (name, quality) in enumerate(_ACCEPTED.findall(accept.lower()))
    ]
    quality, _, media_type = max(ranked, default=(0, 0, JSON))
    return media_type if quality > 0 and media_type != JSON else None


def named_columns(columns: Iterable[tuple[str, Cells]]) -> Columns:
    """A name that is taken gets an underscore."""
    named: Columns = {}
    for name, cells in columns:
        while name in named:
            name += "_"
        named[name] = _series(cells).alias("")
    return named


def write_file(columns: Columns, media_type: str) -> bytes:
    return _WRITERS[media_type](columns)


def _series(cells: Cells) -> pl.Series:
    if isinstance(cells, pl.Series):
        return cells
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "biuf":
        is_float = cells.dtype.kind == "f"
        return pl.Series(
            np.where(np.isinf(cells), np.nan, cells) if is_float else cells, nan_to_null=True
        )
    kinds = set(map(type, cells)) - {type(None)}
    are_small_integers = kinds == {int} and all(abs(cell or 0) < 2**63 for cell in cells)
    if are_small_integers or kinds in ({float}, {bool}):
        return pl.Series(cells)
    # The cells of one column may differ in type, and each is written as its own.
    return pl.Series([_text(cell) for cell in cells], dtype=pl.String)


def _text(cell: object) -> str | None:
    if cell is None or cell != cell:
        return None
    return orjson.dumps(cell).decode() if isinstance(cell, bool | list | dict) else str(cell)


def _write_csv(columns: Columns) -> bytes:
    """Text that would run as a formula is led by an apostrophe."""
    header = pl.DataFrame([_inert(pl.Series(list(columns), dtype=pl.String))]).transpose()
    body = pl.DataFrame({str(at): _inert(cells) for at, cells in enumerate(columns.values())})
    rows = body.write_csv(
        include_header=False, datetime_format="%Y-%m-%d %H:%M:%S%.f", time_format="%H:%M:%S%.f"
    )
    return (header.write_csv(include_header=False) + rows).encode()


def _inert(cells: pl.Series) -> pl.Series:
    if cells.dtype != pl.String:
        return cells
    is_formula = cells.str.contains(_FORMULA) & cells.cast(pl.Float64, strict=False).is_null()
    return ("'" + cells).zip_with(is_formula.fill_null(False), cells)


def _write_xlsx(columns: Columns) -> bytes:
    frame = pl.DataFrame({str(at): _for_sheet(one) for at, one in enumerate(columns.values())})
    texts = (cells.str.len_chars() for cells in frame if cells.dtype == pl.String)
    is_too_long = any((lengths > _CELL_CHARACTERS).any() for lengths in texts)
    if frame.height > _SHEET_ROWS or frame.width > _SHEET_COLUMNS or is_too_long:
        detail = (
            f"A sheet holds {_SHEET_ROWS:,} rows, {_SHEET_COLUMNS:,} columns and "
            f"{_CELL_CHARACTERS:,} characters in a cell. Ask for CSV or Parquet."
        )
        raise ProblemError(413, "request_too_large", detail)
    file = BytesIO()
    with Workbook(file, {"constant_memory": True}) as workbook:
        sheet = workbook.add_worksheet()
        # By default, text that looks like a formula or an address would become one.
        sheet.add_write_handler(str, type(sheet).write_string)
        sheet.freeze_panes(1, 0)
        sheet.write_row(0, 0, list(columns), workbook.add_format({"bold": True}))
        shown = {pl.Date: "yyyy-mm-dd", pl.Datetime: "yyyy-mm-dd hh:mm:ss", pl.Time: "hh:mm:ss"}
        for at, cells in enumerate(frame):
            style = workbook.add_format({"num_format": shown.get(cells.dtype.base_type(), 0)})
            sheet.set_column(at, at, 20 if cells.dtype.is_temporal() else 14, style)
        for at, row in enumerate(frame.iter_rows(), 1):
            sheet.write_row(at, 0, row)
    return file.getvalue()


def _for_sheet(cells: pl.Series) -> pl.Series:
    """A sheet would round a longer integer, and has no earlier date and no NaN."""
    if cells.dtype.is_float():
        return where(~cells.is_finite(), None, cells)
    is_long = cells.dtype.is_integer() and (cells.cast(pl.Float64).abs() >= 10**_SHEET_DIGITS).any()
    is_early = cells.dtype in (pl.Date, pl.Datetime) and (cells.dt.year() <= 1900).any()
    return cells.cast(pl.String) if is_long or is_early else cells


def _write_parquet(columns: Columns) -> bytes:
    file = BytesIO()
    pl.DataFrame(columns).write_parquet(file)
    return file.getvalue()


_WRITERS: dict[str, Callable[[Columns], bytes]] = {
    CSV: _write_csv,
    XLSX: _write_xlsx,
    PARQUET: _write_parquet,
}
