"""Numbers that loggers and instruments write in place of a reading."""

from typing import cast

import polars as pl

from netfit_service.ingest.grid import Column, Reading

# 9.9e37 and 9.91e37 are the overload and the not-a-number of SCPI instruments.
_USUAL = (999, 999.9, 999.99, 9999, 9999.9, 9999.99, 99999, 999999, 9.9e37, 9.91e37)


def warn_of_sentinels(column: Column, lines: pl.Series, reading: Reading) -> None:
    """Point out a -9999 that lies far from the rest, or a -200 that is the only negative."""
    values = column.cells
    for end in cast(set[float | None], {values.min(), values.max()}):
        if end is not None and _looks_like_marker(end, values):
            written = f"{end:g}".replace("+", "")  # In a query, a plus is a space.
            reading.warn(
                "suspect_marker",
                f"{written} lies far from the other values, and was read as a number. If it marks "
                f"a missing value, set missing={written}.",
                column.name,
                lines.filter(values == end),
            )


def _looks_like_marker(end: float, values: pl.Series) -> bool:
    is_round_negative = end < 0 and (end % 100 == 0 or end in (-99, -99.9, -99.99))
    if abs(end) not in _USUAL and not is_round_negative:
        return False
    others = values.filter((values != end).fill_null(False)).to_numpy()
    if len(others) < 5:
        return False
    is_far = abs(others - end).min() > others.max() - others.min()
    repeats = values.count() - len(others) >= 3
    is_only_negative = end < 0 <= others.min()
    return bool((is_far and (repeats or abs(end) in _USUAL)) or (repeats and is_only_negative))
