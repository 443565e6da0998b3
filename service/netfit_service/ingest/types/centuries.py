"""The century of a year that is written with two digits.

Such a year is the latest with those digits that is not after a column's *last year*.
"""

from datetime import date

import numpy as np
import polars as pl

from netfit_service.ingest.grid import where
from netfit_service.ingest.names import words_of

# The last year of the parser, which a model that records none was trained with.
PARSER_LAST_YEAR = 2069
_OF_BIRTHS = frozenset({"birth", "born", "dob", "birthday", "birthdate"})
# Dates that run on from the present, as maturities do, reach at most this many years ahead.
_MOST_YEARS_AHEAD = 30
# A model is asked about dates up to this many years after its table, or after its training.
_YEARS_OF_USE = 10


def in_century(years: pl.Series, last_year: int) -> pl.Series:
    return last_year - (last_year - years) % 100


def moved(times: pl.Series, years: pl.Series, last_year: int) -> pl.Series:
    """Return the times, each moved so that its year is in the century. Null `years` do not move."""
    shifts = in_century(years, last_year) - years
    for shift in shifts.filter(shifts != 0).unique():
        times = where(shifts == shift, times.dt.offset_by(f"{shift}y"), times)
    return times


def last_year_of_column(short: pl.Series, full: pl.Series, name: str) -> int:
    """Return the last year for the `short` years of a column that also has these `full` ones.

    It is the present one, unless the full years lie ahead or the short ones run on from now.
    """
    now = date.today().year
    if words_of(name) & _OF_BIRTHS:
        return now
    if (full > now).any():
        return max(now, int(np.median(full.drop_nulls().to_numpy())) + 50)
    # On a circle of 100 years, the column starts after its widest gap and ends before it.
    digits = np.unique(short.drop_nulls().to_numpy() % 100)
    widest = int(np.diff(digits, append=digits[0] + 100).argmax())
    start = now + 2 - (now + 2 - int(digits[(widest + 1) % len(digits)])) % 100
    end = start + (int(digits[widest]) - start) % 100
    runs_on = end <= now + _MOST_YEARS_AHEAD and end - start <= 70
    return max(now, end) if runs_on else now


def last_year_of_model(first: int, last: int) -> int:
    """Return the last year for a model whose training dates span these years."""
    now = date.today().year
    nearest = min((first + last) // 2 + 50, max(last, now) + _YEARS_OF_USE)
    return min(9999, max(last, nearest, min(now, first + 99)))
