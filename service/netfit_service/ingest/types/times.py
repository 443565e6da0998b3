"""Times of day. They are stored as written, since a model may know them as labels."""

import math
import re

import numpy as np
import polars as pl
from numpy.typing import NDArray

# Python and Polars read this pattern alike. The end of a day, 24:00, is the only time past 23:59.
TIME_OF_DAY = (
    r"^(?:(?:[01]?[0-9]|2[0-3])"
    r"(?::[0-5][0-9](?::[0-5][0-9](?:[.,][0-9]{1,9})?)?|\.[0-5][0-9]\.[0-5][0-9])"
    r"|24:00(?::00)?|24\.00\.00"
    r"|(?:0?[1-9]|1[0-2])(?::[0-5][0-9](?::[0-5][0-9](?:\.[0-9]{1,9})?)?)? ?[AaPp]\.?[Mm]\.?)$"
)
# Hours, minutes, seconds, and the half of the day.
TIME_PARTS = r"^([0-9]+)(?:[:.]([0-9]+))?(?:[:.]([0-9.,]+))? ?([AaPp])?"
_TIME_OF_DAY, _TIME_PARTS = re.compile(TIME_OF_DAY), re.compile(TIME_PARTS)


def are_times(cells: pl.Series) -> bool:
    """Whether every cell is a time, and the column can be nothing else."""
    present = cells.drop_nulls()
    if present.is_empty() or not _TIME_OF_DAY.match(present[0]):
        return False
    if not present.str.contains(TIME_OF_DAY).all():
        return False
    # 13.04.20 may be a date and 1.00.02 a version. No day or month is 00, or above 31.
    dotted = present.filter(present.str.contains(r"^[0-9.]+$"))
    return dotted.is_empty() or dotted.str.contains(r"^[0-9]{2}\.(00|3[2-9]|[45])").any()


def seconds_of(text: str) -> float:
    """Return the seconds since midnight, or NaN if the text is not a time of day."""
    parts = _TIME_OF_DAY.match(text) and _TIME_PARTS.match(text)
    if not parts:
        return math.nan
    hours, minutes, seconds, half = parts.groups("0")
    hour = int(hours) if half == "0" else int(hours) % 12 + 12 * (half in "Pp")
    return 3600 * hour + 60 * int(minutes) + float(seconds.replace(",", "."))


def as_seconds(cells: pl.Series) -> pl.Series:
    """Apply `seconds_of` to a whole column of times."""
    hours, minutes, seconds, half = cells.str.extract_groups(TIME_PARTS).struct.unnest()
    hour = hours.cast(pl.Float64)
    hour = (hour % 12 + 12 * half.is_in(["P", "p"]).cast(pl.Float64)).fill_null(hour)
    second = seconds.str.replace(",", ".", literal=True).cast(pl.Float64).fill_null(0)
    return 3600 * hour + 60 * minutes.cast(pl.Float64).fill_null(0) + second


def as_timedeltas(seconds: NDArray[np.float64]) -> NDArray[np.timedelta64]:
    return np.round(seconds * 1e6).astype("timedelta64[us]")


def clock_text(seconds: float) -> str:
    minutes, second = divmod(int(min(max(seconds, 0), 86400)), 60)
    return f"{minutes // 60:02}:{minutes % 60:02}:{second:02}"
