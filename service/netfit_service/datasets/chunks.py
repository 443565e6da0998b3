"""How a table is stored: in chunks of consecutive rows, each of which is a Parquet file.

Parquet columns are named by position, "0", "1" and so on, and `line` holds each row's line in the
file. Values are Float64, Boolean, String, or Datetime in microseconds of UTC. Times of day are
String, as the file wrote them. If reading lost something from the cells of column 0, such as
leading zeros, units or missing-value markers, "0 original" holds the cells as they were before. "0
offsets" holds each date's UTC offset in seconds.
"""

from collections.abc import Iterator
from functools import partial
from io import BytesIO
from typing import NamedTuple

import numpy as np
import polars as pl

from netfit_service.datasets.schemas import ColumnDescription, Contents
from netfit_service.ingest.grid import Column, Grid, ReadTable, side_by_side
from netfit_service.ingest.options import ReadAs
from netfit_service.ingest.types.date_formats import is_iso
from netfit_service.ingest.types.dates import TIME, iso_text
from netfit_service.ingest.types.times import as_seconds, clock_text
from netfit_service.ingest.types.zones import distinct_offsets
from netfit_service.routing.attendance import stop_if_abandoned

LINE = "line"
_CHUNK_BYTES = 8 * 2**20


class Chunk(NamedTuple):
    first_row: int
    end_row: int
    parquet: bytes


def original_key(position: int) -> str:
    return f"{position} original"


def offsets_key(position: int) -> str:
    return f"{position} offsets"


def contents_of(table: ReadTable) -> Contents:
    columns = list(side_by_side(partial(_describe, read_as=table.read_as), table.grid.columns))
    return Contents(
        rows=len(table.grid.lines), read_as=table.read_as, columns=columns, warnings=table.warnings
    )


def chunks_of(grid: Grid) -> Iterator[Chunk]:
    cells = {str(position): column.cells for position, column in enumerate(grid.columns)}
    for position, column in enumerate(grid.columns):
        if column.original is not None:
            cells[original_key(position)] = column.original
        if column.offsets is not None:
            cells[offsets_key(position)] = column.offsets
    frame = pl.DataFrame({**cells, LINE: grid.lines})
    # A chunk has an overhead for each column, so wide tables get larger chunks.
    size = max(_CHUNK_BYTES, 8000 * frame.width)
    rows = max(1, int(frame.height * size / frame.estimated_size()))
    for first in range(0, frame.height, rows):
        part, parquet = frame.slice(first, rows), BytesIO()
        part.write_parquet(parquet, compression="lz4", statistics=False)
        yield Chunk(first, first + part.height, parquet.getvalue())


def _describe(column: Column, read_as: ReadAs) -> ColumnDescription:
    stop_if_abandoned()
    cells = column.cells
    description = ColumnDescription(
        name=column.name, type=column.type or "text", missing=cells.null_count(), distinct=0
    )
    if column.original is not None:
        description.has_original = True
    description.markers, description.units = (
        list(column.markers) or None,
        list(column.units) or None,
    )
    description.unit_of = column.unit_of
    if column.offsets is not None:
        description.offsets = distinct_offsets(column.offsets) or None
    if column.date_format and not is_iso(column.date_format):
        description.date_format = column.date_format
    # A plain decimal point is not recorded, unless the rest of the file suggests a decimal comma.
    usual = "." if read_as.decimal == "." and read_as.delimiter != ";" else None
    if (own := column.number_format) and not (own.is_plain and own.decimal in (None, usual)):
        description.number_format = str(own)
    if column.type == "time" and cells.count():
        seconds = as_seconds(cells.drop_nulls().unique()).sort()
        description.min, description.max = clock_text(seconds[0]), clock_text(seconds[-1])
    if cells.dtype not in (pl.Float64, TIME):
        description.distinct = cells.n_unique() - cells.has_nulls()
    elif cells.count():
        # Sorting puts the missing values last.
        values = np.sort(cells.to_numpy())[: cells.count()]
        description.distinct = 1 + int(np.count_nonzero(values[1:] != values[:-1]))
        ends = values[[0, -1]]
        description.min, description.max = (
            iso_text(pl.Series(ends)) if cells.dtype == TIME else ends.tolist()
        )
        if cells.dtype == pl.Float64:
            # Dividing first keeps the sum of huge numbers finite.
            description.mean = float((values / 2**32).mean()) * 2**32
    return description
