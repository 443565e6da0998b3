"""Writes a workbook of one sheet, in which text stays text and nothing is cut or rounded."""

from collections.abc import Mapping
from io import BytesIO

import polars as pl
from xlsxturbo import df_to_xlsx

from netfit_service.errors import ProblemError
from netfit_service.ingest.grid import where
from netfit_service.ingest.problems import quoted
from netfit_service.scratch import temporary_folder

_ROWS, _COLUMNS, _CELL_LENGTH, _DIGITS = 2**20 - 1, 2**14, 2**15 - 1, 15
_NANOSECONDS_OF_DAY = 86_400 * 10**9


def numbers_or_text(numbers: pl.Series, text: pl.Series) -> pl.Series:
    """Return a column for a sheet that has the text wherever there is no number."""
    return pl.DataFrame({"number": numbers, "text": text}).to_struct()


def write_xlsx(columns: Mapping[str, pl.Series]) -> bytes:
    if len(columns) > _COLUMNS or any(len(cells) > _ROWS for cells in columns.values()):
        raise _too_large(f"A sheet holds {_ROWS:,} rows and {_COLUMNS:,} columns.")
    for name, cells in columns.items():
        _check_lengths(name, cells)
    sheet, file = {name: _for_sheet(cells) for name, cells in columns.items()}, BytesIO()
    widths = {at: 20 if one.dtype.is_temporal() else 14 for at, one in enumerate(sheet.values())}
    # The writer has no type for a time of day, and takes a name with a star for a pattern.
    times = [name for name, cells in sheet.items() if cells.dtype == pl.Time and "*" not in name]
    sheet |= {name: sheet[name].cast(pl.Int64) / _NANOSECONDS_OF_DAY for name in times}
    temporary_folder()  # The writer keeps the rows there until it packs them.
    df_to_xlsx(
        pl.DataFrame(sheet),
        file,
        header_format={"bold": True},
        column_formats={name: {"num_format": "hh:mm:ss"} for name in times},
        freeze_panes=True,
        column_widths=widths,
        constant_memory=True,
    )
    return file.getvalue()


def _check_lengths(name: str, cells: pl.Series) -> None:
    """Excel counts UTF-16 units, of which an emoji has two."""
    text = cells.struct["text"] if cells.dtype == pl.Struct else cells
    for own in pl.Series([name]), text:
        if own.dtype == pl.String:
            lengths = own.str.len_chars() + own.str.count_matches(r"[^\x00-\uffff]")
            if (lengths > _CELL_LENGTH).any():
                raise _too_large(
                    f"A sheet's cell holds {_CELL_LENGTH:,} characters, or half as many emoji, and "
                    f"the column {quoted(name)} has a longer one."
                )


def _for_sheet(cells: pl.Series) -> pl.Series:
    """A sheet would round a longer integer, and has no earlier date and no NaN."""
    if cells.dtype == pl.Struct:
        pairs = zip(cells.struct["number"], cells.struct["text"], strict=True)
        return pl.Series([text if x is None else x for x, text in pairs], dtype=pl.Object)
    if cells.dtype.is_float():
        return where(~cells.is_finite(), None, cells)
    is_long = cells.dtype.is_integer() and (cells.cast(pl.Float64).abs() >= 10**_DIGITS).any()
    is_early = cells.dtype in (pl.Date, pl.Datetime) and (cells.dt.year() <= 1900).any()
    return cells.cast(pl.String) if is_long or is_early else cells


def _too_large(cause: str) -> ProblemError:
    return ProblemError(413, "request_too_large", f"{cause} Ask for CSV or Parquet.")
