"""Single values, read by the rules that columns are read by. Plain Python, so quick for one row."""

import math
import re
from collections.abc import Collection
from datetime import UTC, datetime

import numpy as np

from netfit_service.ingest.names import tidy
from netfit_service.ingest.problems import quoted

Label = str | int | float | bool

# Among labels the exact spelling counts, since "Na" is sodium and "None" is often an answer.
MISSING_LABELS = frozenset(
    ["NA", "N/A", "n/a", "#N/A", "#NA", "<NA>", "?", "NaN", "nan", "NULL", "null", "\\N", "NaT"]
)
# Among numbers and dates, in lower case. A dash is not here: in accounts it means zero.
MISSING_NUMBERS = frozenset(
    {marker.lower() for marker in MISSING_LABELS} | {"n.a.", "none", "-nan", "missing", "."}
)
BOOLEANS = {"true": True, "false": False}

_NUMBER = re.compile(r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")


def read_number(value: object) -> float:
    """A JSON value as a finite number, or NaN when it is missing."""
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


def read_datetime(value: object) -> np.datetime64:
    """A JSON value in ISO 8601 as a time in UTC, or NaT when it is missing."""
    text = tidy(value) if isinstance(value, str) else None
    if value is None or text == "" or (text and text.lower() in MISSING_NUMBERS):
        return np.datetime64("NaT", "us")
    try:
        time = datetime.fromisoformat(text or "")
        return np.datetime64(
            time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time, "us"
        )
    except (ValueError, OverflowError):
        raise ValueError(
            f"{quoted(value)} is not a date. Write dates like 2020-04-03 or 2020-04-03T14:30:00Z."
        ) from None


def read_category(value: object, categories: Collection[Label] = ()) -> Label | None:
    """A JSON value as a label of a column that was trained with `categories`, or None."""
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
