"""CSV that a spreadsheet can open without running any of it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

_FORMULA = r"^(\s*[=+\-@]|[\t\r\n])"


def write_csv(columns: Mapping[str, Sequence[Any] | np.ndarray[Any, Any]]) -> bytes:
    """UTF-8 CSV with a header. Text that would run as a formula is led by an apostrophe."""
    header = pl.DataFrame([_inert(pl.Series(list(columns), dtype=pl.String))]).transpose()
    body = pl.DataFrame({str(at): _cells(values) for at, values in enumerate(columns.values())})
    return "".join(part.write_csv(include_header=False) for part in (header, body)).encode()


def _cells(values: Sequence[Any] | np.ndarray[Any, Any]) -> pl.Series:
    if isinstance(values, np.ndarray) and values.dtype.kind in "biuf":
        series = pl.Series(values)
        return series.fill_nan(None) if series.dtype.is_float() else series
    # Labels of one column may differ in type, and each is written as its own.
    return _inert(pl.Series([_text(value) for value in values], dtype=pl.String))


def _text(value: object) -> str | None:
    if value is None or value != value:
        return None
    return str(value).lower() if isinstance(value, bool | np.bool_) else str(value)


def _inert(cells: pl.Series) -> pl.Series:
    is_formula = cells.str.contains(_FORMULA) & cells.cast(pl.Float64, strict=False).is_null()
    return ("'" + cells).zip_with(is_formula.fill_null(False), cells)
