"""Converts Polars series to the engine's columns."""

import numpy as np
import polars as pl

from netfit_engine import Categorical
from netfit_engine.host import Column, as_categorical
from netfit_service.ingest.types.times import as_seconds, as_timedeltas


def engine_column(cells: pl.Series, column_type: str) -> Column:
    """Convert one column. Numeric identifiers stay numbers, in case a job lists them as inputs."""
    if column_type == "time":
        return as_timedeltas(as_seconds(cells).to_numpy())
    if cells.dtype in (pl.String, pl.Boolean):
        levels = cells.drop_nulls().unique().sort()
        positions = pl.int_range(len(levels), dtype=pl.Int32, eager=True)
        codes = cells.replace_strict(levels, positions, default=-1, return_dtype=pl.Int32)
        return Categorical(np.asarray(codes.to_numpy(), dtype=np.int32), tuple(levels))
    values = cells.to_numpy()
    return as_categorical(values) if column_type == "categorical" else values
