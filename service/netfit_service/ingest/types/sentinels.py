"""Numbers that loggers and instruments write in place of a reading."""

from typing import cast

import polars as pl

from netfit_service.ingest.grid import Column, Reading

# 9.9e37 and 9.91e37 are the overload and the not-a-number of SCPI instruments.
_USUAL = (999, 999.9, 999.99, 9999, 9999.9, 9999.99, 99999, 999999, 9.9e37, 9.91e37)


def warn_of_sentinels(column: Column, lines: pl.Series, reading: Reading) -> None:
    """Point out a value such as -9999 that lies far from all the others."""
    values = column.cells
    for end in cast(set[float | None], {values.min(), values.max()}):
        if end is None or abs(end) not in _USUAL:
            continue
        others = values.filter((values != end).fill_null(False)).to_numpy()
        if len(others) >= 5 and abs(others - end).min() > others.max() - others.min():
            written = f"{end:g}".replace("+", "")  # In a query, a plus is a space.
            reading.warn(
                "suspect_marker",
                f"{written} lies far from the other values, and was read as a number. If it marks "
                f"a missing value, set missing={written}.",
                column.name,
                lines.filter(values == end),
            )
