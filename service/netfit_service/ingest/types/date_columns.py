"""A column of dates: read as text or as numbers, and put in its century."""

import polars as pl

from netfit_engine.host import NumericFeature
from netfit_service.ingest.grid import Column, Reading, where
from netfit_service.ingest.problems import quoted
from netfit_service.ingest.types.centuries import last_year_of_column, moved
from netfit_service.ingest.types.date_formats import is_all_digits
from netfit_service.ingest.types.date_numbers import (
    NUMBER_FORMATS,
    likeliest_format,
    times_for,
    times_of,
)
from netfit_service.ingest.types.dates import Dates, as_dates, as_remembered_dates
from netfit_service.ingest.types.numbers import to_floats
from netfit_service.ingest.types.zones import on_clocks


def date_readings(column: Column, values: pl.Series, asked: str | None) -> list[Dates]:
    """Return the readings of a column that must hold dates. `asked` is the option `date_format`."""
    date_format = asked or column.date_format
    if date_format not in NUMBER_FORMATS and is_all_digits(date_format or ""):
        return _text_readings(column, values, asked)
    numbers = to_floats(values.str.replace(",", ".", literal=True)).fill_nan(None)
    if not numbers.count():
        return _text_readings(column, values, asked)
    if column.feature is not None:
        times = times_for(numbers.to_numpy(), column.feature, date_format)
    else:
        if date_format not in NUMBER_FORMATS:
            date_format = likeliest_format(numbers.drop_nulls().to_numpy())
        if date_format is None:
            return _text_readings(column, values, asked)
        times = times_of(numbers.to_numpy(), date_format)
    counted, texts = pl.Series(times), where(numbers.is_not_null(), None, values)
    readings = _text_readings(column, texts, asked) if texts.count() else []
    merged = [Dates(one.values.fill_null(counted), one.format) for one in readings]
    return merged or [Dates(counted, date_format or "")]


def settle_century(column: Column, written: pl.Series, lines: pl.Series, reading: Reading) -> None:
    """Move the dates whose `written` years have two digits to their century, and say so."""
    years = on_clocks(column.cells, column.offsets, 0).dt.year()
    is_short = ~pl.select(
        pl.lit(written).str.contains(pl.lit(years).cast(pl.String), literal=True)
    ).to_series()
    if is_short.any() and not _has_short_digits(column.date_format or ""):
        # A number such as 43934 does not spell out its year either.
        is_short &= to_floats(written.str.replace(",", ".", literal=True)).is_null()
    if not is_short.any():
        return
    short = where(~is_short, None, years)
    if isinstance(feature := column.feature, NumericFeature):
        if feature.last_year is not None:
            column.cells = moved(column.cells, short, feature.last_year)
        return
    last_year = last_year_of_column(short, years.filter(~is_short), column.name)
    column.cells = moved(column.cells, short, last_year)
    # Programs agree on the century only for the years from 1970 to 2029.
    for row in (is_short & ~column.cells.dt.year().is_between(1970, 2029)).arg_true().head(1):
        reading.warn(
            "century_assumed",
            f"Years of two digits were read as {last_year - 99} to {last_year}, so "
            f"{quoted(written[row])} is a day in {column.cells[row].year}.",
            column.name,
            lines.filter(is_short),
        )


def _has_short_digits(date_format: str) -> bool:
    return "%y" in date_format and is_all_digits(date_format)


def _text_readings(column: Column, values: pl.Series, asked: str | None) -> list[Dates]:
    if column.date_format and not asked and column.date_format not in NUMBER_FORMATS:
        return as_remembered_dates(values, column.date_format)
    return as_dates(values, asked)
