"""Reads single values by the same rules as columns, in plain Python, which is fast for one row."""

import math
import re
from collections.abc import Collection
from contextlib import suppress
from datetime import datetime

import numpy as np

from netfit_engine.host import NumericFeature, on_clock
from netfit_service.ingest.names import tidy
from netfit_service.ingest.problems import quoted
from netfit_service.ingest.types.date_formats import is_all_digits, strptime_formats
from netfit_service.ingest.types.date_numbers import NUMBER_FORMATS, times_for
from netfit_service.ingest.types.times import seconds_of

Label = str | int | float | bool

# The error values that a spreadsheet writes into a CSV.
SHEET_ERRORS = frozenset(
    {"#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!", "#FIELD!"}
    | {"#GETTING_DATA", "#BLOCKED!", "#CONNECT!", "#BUSY!", "#UNKNOWN!", "#ERROR!"}
)
# Missing-value markers among labels. Case matters, since "Na" is sodium. "None" is not here, since
# it is often a real answer.
MISSING_LABELS = SHEET_ERRORS | frozenset(
    ["NA", "N/A", "n/a", "#N/A", "#NA", "<NA>", "?", "NaN", "nan", "NULL", "null", "\\N", "NaT"]
)
# Missing-value markers among numbers and dates, in lower case. A dash is not one of them, since in
# accounts it means zero.
MISSING_NUMBERS = frozenset(
    {marker.lower() for marker in MISSING_LABELS} | {"n.a.", "none", "-nan", "missing", "."}
)
BOOLEANS = {"true": True, "false": False}
# The words, in lower case, that an input of zeros and ones also accepts.
TRUTHS = {"true": 1, "yes": 1, "t": 1, "y": 1, "false": 0, "no": 0, "f": 0, "n": 0}

_NUMBER = re.compile(r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
_ISO_DAY = re.compile("[0-9]{4}-[0-9]{2}-[0-9]{2}")
_ANY_DATES = NumericFeature("", "datetime")


def read_number(value: object) -> float:
    """Read a JSON value as a finite number, or as NaN if it is missing."""
    if isinstance(value, str):
        value = tidy(value)
        if not value or value.lower() in MISSING_NUMBERS:
            return math.nan
        if not _NUMBER.fullmatch(value):
            raise ValueError(f"{quoted(value)} is not a number. Write numbers like 1234.5.")
    elif value is None:
        return math.nan
    elif not isinstance(value, int | float):
        raise ValueError(f"{quoted(value)} is not a number.")
    try:
        number = float(value)
    except OverflowError:
        number = math.inf
    if math.isinf(number):
        raise ValueError("The number is infinite. Send null for a value that is not known.")
    return number


def read_flag(value: object) -> float:
    """Read a value like `read_number`, but also accept words such as `yes` for 1 and 0."""
    return read_number(TRUTHS.get(tidy(value).lower(), value) if isinstance(value, str) else value)


def read_datetime(value: object, feature: NumericFeature = _ANY_DATES) -> np.datetime64:
    """Read a JSON value as a time in the feature's time zone, or as NaT if it is missing."""
    if _is_missing(value):
        return np.datetime64("NaT", "us")
    text, date_format = (
        tidy(str(value)) if isinstance(value, str | int | float) else "",
        feature.format,
    )
    with suppress(ValueError, OverflowError):
        is_spelt_out = date_format not in NUMBER_FORMATS and is_all_digits(date_format or "")
        if is_spelt_out or not _NUMBER.fullmatch(text):
            return np.datetime64(on_clock(_parse_datetime(text, feature), feature.utc_offset), "us")
        time: np.datetime64 = times_for(np.array([float(text)]), feature, date_format)[0]
        if not np.isnat(time):
            return time
    trained = f", or as in training, {date_format[:100]}" if date_format else ""
    raise ValueError(
        f"{quoted(value)} is not a date. Write dates like 2020-04-03 or "
        f"2020-04-03T14:30:00Z{trained}."
    )


def _parse_datetime(text: str, feature: NumericFeature) -> datetime:
    for spelling in () if _ISO_DAY.match(text) else strptime_formats(feature.format):
        with suppress(ValueError, re.error):
            time = datetime.strptime(text, spelling)
            if "%y" in spelling and (last := feature.last_year):
                return time.replace(year=last - (last - time.year) % 100)
            return time
    return datetime.fromisoformat(text)


def read_time(value: object) -> float:
    """Read a JSON value as seconds since midnight, or as NaN if it is missing."""
    if _is_missing(value):
        return math.nan
    seconds = seconds_of(tidy(value)) if isinstance(value, str) else math.nan
    if math.isnan(seconds):
        raise ValueError(f"{quoted(value)} is not a time of day. Write it like 14:30 or 2:30 PM.")
    return seconds


def _is_missing(value: object) -> bool:
    if isinstance(value, str):
        return not (text := tidy(value)) or text.lower() in MISSING_NUMBERS
    return value is None or value != value


def read_category(value: object, categories: Collection[Label] = ()) -> Label | None:
    """Read a JSON value as a label, or None if missing. `categories` are those seen in training."""
    if isinstance(value, str):
        text = tidy(value)
        if text in categories:
            return text
        if not text or text in MISSING_LABELS:
            return None
        if text.lower() in BOOLEANS and any(isinstance(known, bool) for known in categories):
            return BOOLEANS[text.lower()]
        return text
    if isinstance(value, float) and math.isnan(value):
        return None
    if value is None or isinstance(value, int | float):
        return value
    raise ValueError(f"{quoted(value)} is not a category. Send text, a number, true or false.")
