"""Parquet, whose types are converted to the few that training knows."""

from typing import BinaryIO

import polars as pl

from netfit_service.ingest.grid import Column, Grid, Reading, line_numbers
from netfit_service.ingest.limits import check_bytes, check_shape
from netfit_service.ingest.names import tidy
from netfit_service.ingest.problems import unreadable


def read_parquet(file: BinaryIO, reading: Reading) -> Grid:
    try:
        scan = pl.scan_parquet(file)
        rows = scan.select(pl.len()).collect().item()
        check_shape(reading.limits, rows, scan.collect_schema().len())
        columns, size = [], 0
        for position in range(scan.collect_schema().len()):
            cells = scan.select(pl.nth(position)).collect().to_series()
            if cells.dtype.is_nested() or cells.dtype == pl.Binary:
                message = (
                    f"A column of type {cells.dtype.base_type()} cannot train, and was left out."
                )
                reading.warn("unsupported_column", message, cells.name)
                continue
            if cells.dtype == pl.String:
                check_bytes(
                    reading.limits, size := size + int(cells.str.len_bytes().cast(pl.Int64).sum())
                )
            is_label = cells.dtype in (pl.Categorical, pl.Enum)
            columns.append(
                Column(tidy(cells.name), _plain(cells), "categorical" if is_label else None)
            )
    except (pl.exceptions.PolarsError, OSError) as error:
        raise unreadable("Parquet", error) from None
    return Grid(columns, line_numbers(1, rows))


def _plain(cells: pl.Series) -> pl.Series:
    kind = cells.dtype
    if kind == pl.Boolean:
        return cells
    if kind in (pl.Date, pl.Datetime):
        if getattr(kind, "time_zone", None):
            cells = cells.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        return cells.cast(pl.Datetime("us"))
    if kind == pl.Duration:
        return cells.dt.total_seconds(fractional=True)
    if kind.is_numeric():
        numbers = cells.cast(pl.Float64)
        # Integers too long for a float are most likely identifiers, which text keeps whole.
        if not (kind.is_integer() and (numbers.abs() >= 10**15).any()):
            return numbers
    return cells.cast(pl.String)
