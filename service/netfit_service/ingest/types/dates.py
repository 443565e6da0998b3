"""Dates and times, which are all brought to UTC."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import cast

import polars as pl

from netfit_service.errors import ProblemError, invalid_field
from netfit_service.ingest.grid import where
from netfit_service.ingest.types.date_formats import field_order
from netfit_service.ingest.types.date_numbers import EXCEL, UNIX_TICKS

TIME = pl.Datetime("us")

_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]{0,6}"
_N, _NN, _YEAR = "[0-9]{1,2}", "[0-9]{2}", "[0-9]{4}"
# Each pattern of a date, with its formats for the orders day first, month first and year first.
_DAYS: list[tuple[str, tuple[str, ...]]] = [
    *((f"{_YEAR}[{s}]{_N}[{s}]{_N}", (f"%Y{s}%m{s}%d",)) for s in "-/."),
    *((f"{_N}{s}{_N}{s}{_YEAR}", (f"%d{s}%m{s}%Y", f"%m{s}%d{s}%Y")) for s in "-/"),
    (rf"{_N}\.{_N}\.{_YEAR}", ("%d.%m.%Y",)),
    (f"{_N}/{_N}/{_NN}", ("%d/%m/%y", "%m/%d/%y")),
    (f"{_NN}-{_NN}-{_NN}", ("%d-%m-%y", "%m-%d-%y", "%y-%m-%d")),
    *((f"{_N}{s}{_MONTH}{s}{_YEAR}", (f"%d{s}%B{s}%Y",)) for s in (" ", "-", "/", "")),
    (f"{_N}-{_MONTH}-{_NN}", ("%d-%B-%y",)),
    *((f"{_MONTH} {_N}{s}{_YEAR}", (f"%B %d{s}%Y",)) for s in (", ", " ")),
]
_CLOCK = (
    r"(?:(?P<gap>[Tt ]|, )[0-9]{1,2}:[0-9]{2}(?P<seconds>:[0-9]{2}(?:\.[0-9]+)?)?"
    r"(?:(?P<half> ?)[AaPp][Mm])?"
    r"(?:(?P<zone> ?)(?:[+-][0-9]{2}(?::?[0-9]{2})?|Z)|(?P<utc> ?(?:UTC|GMT)))?)?"
)
_ANY_DATE = "^(?:" + "|".join(day for day, _ in _DAYS) + f"){_CLOCK}$"
_PATTERNS = [(re.compile(day + _CLOCK), formats) for day, formats in _DAYS]
_MAX_FORMATS = 12


@dataclass(frozen=True)
class Dates:
    """A column of text read as dates, with null for each cell that is not a date."""

    values: pl.Series
    format: str


def as_dates(cells: pl.Series, date_format: str | None) -> list[Dates]:
    """Return the readings that fit the most cells. There are several if the column is ambiguous."""
    if date_format and date_format not in (EXCEL, *UNIX_TICKS):
        given = _parse_as_asked(cells, date_format)
        if 2 * given.count() >= cells.count() > 0:
            return [Dates(given, date_format)]
    present = cells.drop_nulls()
    sample = present.gather_every(len(present) // 1000 + 1)
    if 2 * sample.str.contains(_ANY_DATE).sum() < max(len(sample), 1):
        return []
    is_iso = cells.str.contains(f"^{_YEAR}").all()
    readings = [_read(cells, order) for order in range(1 if is_iso else 3)]
    readings += _year_first(cells, readings)
    most = max(dates.values.count() for dates in readings)
    best: list[Dates] = []
    for dates in readings:
        is_new = not any(dates.values.equals(other.values) for other in best)
        if dates.values.count() == most > 0 and is_new:
            best.append(dates)
    return best


def as_remembered_dates(cells: pl.Series, date_format: str) -> list[Dates]:
    """Read dates in the format that a model remembers, if all cells fit it.

    Otherwise the format is detected, and the remembered one decides the order of day and month.
    """
    with suppress(ProblemError):
        if (values := _parse_as_asked(cells, date_format)).count() == cells.count():
            return [Dates(values, date_format)]
    readings = as_dates(cells, None)
    order = field_order(date_format)
    # ISO dates are left out here, since a reading takes its format from its first cell.
    others = as_dates(where(cells.str.contains(f"^{_YEAR}-"), None, cells), None)
    if len(others) == len(readings):
        pairs = zip(readings, others, strict=True)
        return [dates for dates, other in pairs if field_order(other.format) == order] or readings
    return readings


def iso_text(times: pl.Series) -> pl.Series:
    """Format times as ISO 8601 text in UTC."""
    return times.dt.to_string("%Y-%m-%dT%H:%M:%S%.fZ")


def _year_first(cells: pl.Series, others: list[Dates]) -> list[Dates]:
    """Read dates such as 21/03/01, 21/03/02, … with the year first, as data loggers write them.

    Most columns like 13/04/20 fit this order too, so it is used only if its dates span less time
    than those of the other orders.
    """
    if not cells.str.contains(f"^{_NN}/{_NN}/{_NN}(?:[^0-9]|$)").all():
        return []
    dates = _read(cells.str.replace_all("/", "-", literal=True), order=2)
    rivals = [other.values for other in others if 2 * other.values.count() > cells.count()]
    if not dates.values.count() or any(_span(rival) <= _span(dates.values) for rival in rivals):
        return []
    return [Dates(dates.values, dates.format.replace("-", "/"))]


def _span(times: pl.Series) -> timedelta:
    return cast(timedelta, (times - times.min()).max())


def _read(cells: pl.Series, order: int) -> Dates:
    """Parse dates in one field order. Formats may be mixed, as when midnight has no time."""
    values = pl.Series([], dtype=TIME).clear(len(cells))
    tried: list[str] = []
    while len(tried) < _MAX_FORMATS:
        left = where(values.is_not_null(), None, cells)
        shapes = (_shape(cell, order) for cell in left.drop_nulls().head(1000))
        shape = next((shape for shape in shapes if shape and shape[1] not in tried), None)
        if shape is None:
            break
        pattern, date_format = shape
        tried.append(date_format)
        # Polars would take the 20 of 20-03-04 for a year of four digits.
        left = where(~left.str.contains(f"^{pattern}$"), None, left)
        values = values.fill_null(_parse(left, date_format))
    return Dates(values, tried[0] if tried else "")


def _shape(cell: str, order: int) -> tuple[str, str] | None:
    """Return the pattern that a cell matches and the format that parses it, or None."""
    for pattern, formats in _PATTERNS:
        if match := pattern.fullmatch(cell):
            parts = [formats[min(order, len(formats) - 1)]]
            if match["gap"]:
                parts += [match["gap"], "%H:%M" if match["half"] is None else "%I:%M"]
                parts += [":%S%.f"] if match["seconds"] else []
                parts += [] if match["half"] is None else [match["half"], "%p"]
                parts += [match["utc"] or ""] if match["zone"] is None else [match["zone"], "%#z"]
            return pattern.pattern, "".join(parts)
    return None


def _parse_as_asked(cells: pl.Series, date_format: str) -> pl.Series:
    try:
        values = _parse(cells, date_format.replace(".%f", "%.f"))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        reason = str(error).partition("\n")[0]
        raise invalid_field("date_format", f"This format cannot be used: {reason}") from None
    return where(values.dt.year() < 100, None, values)


def _parse(cells: pl.Series, date_format: str) -> pl.Series:
    times = cells.str.to_datetime(date_format, time_unit="us", strict=False)
    return times.dt.replace_time_zone(None)
