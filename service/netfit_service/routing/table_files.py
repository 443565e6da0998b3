"""Answers as files: CSV, xlsx or Parquet."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from io import BytesIO
from typing import Any

import numpy as np
import orjson
import polars as pl

from netfit_service.ingest.style import CsvStyle
from netfit_service.routing.csv_file import write_csv
from netfit_service.routing.xlsx_file import write_xlsx

JSON, CSV, PARQUET = "application/json", "text/csv", "application/vnd.apache.parquet"
XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
Cells = Sequence[Any] | np.ndarray[Any, Any] | pl.Series
# This is not a data frame, since Polars treats some column names as regular expressions.
Columns = dict[str, pl.Series]

_NAMES = {JSON: JSON, CSV: CSV, XLSX: XLSX, PARQUET: PARQUET, "application/x-parquet": PARQUET}
_ACCEPTED = re.compile(
    rf"({'|'.join(map(re.escape, _NAMES))})(?:[^,]{{0,99}}?;\s*q=([01](?:\.[0-9]+)?))?"
)


def accepted_file(headers: Mapping[str, str]) -> str | None:
    """Return the file type that Accept ranks above JSON, if any. The first listed wins a tie."""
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
    """Return the columns by name, appending underscores to a name that is already taken."""
    named: Columns = {}
    for name, cells in columns:
        while name in named:
            name += "_"
        named[name] = _series(cells).alias("")
    return named


def write_file(columns: Columns, media_type: str, style: CsvStyle | None = None) -> bytes:
    if media_type == CSV:
        return write_csv(columns, style or CsvStyle())
    return write_xlsx(columns) if media_type == XLSX else _write_parquet(columns)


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
    # The cells of a column may differ in type, so each is turned into text by its own type.
    return pl.Series([_text(cell) for cell in cells], dtype=pl.String)


def _text(cell: object) -> str | None:
    if cell is None or cell != cell:
        return None
    return orjson.dumps(cell).decode() if isinstance(cell, bool | list | dict) else str(cell)


def _write_parquet(columns: Columns) -> bytes:
    file = BytesIO()
    pl.DataFrame(columns).write_parquet(file)
    return file.getvalue()
