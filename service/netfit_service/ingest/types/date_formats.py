"""The format in which a model's dates were written, and what else is read by it."""

import re
from functools import lru_cache

from netfit_service.ingest.types.date_numbers import EXCEL, UNIX_TICKS

_CLOCK = re.compile(r"(?:[Tt ]|, )%[HI].*")


def is_iso(date_format: str) -> bool:
    return day_format(date_format) == "%Y-%m-%d"


def is_all_digits(date_format: str) -> bool:
    """Return whether its fields are run together, as in `%d%m%Y`."""
    return re.fullmatch("(%[YymdjHMS])+", date_format) is not None


def day_format(date_format: str) -> str:
    return _CLOCK.sub("", date_format)


def field_order(date_format: str) -> str:
    """Such as `dmy`."""
    return "".join(re.findall("%([dmyY])", date_format)).lower()


@lru_cache(maxsize=256)
def strptime_formats(date_format: str | None) -> tuple[str, ...]:
    """Python's spellings of a format of Polars, then its day with no time or the usual ones."""
    if date_format is None or date_format in (EXCEL, *UNIX_TICKS):
        return ()
    day = day_format(date_format)
    formats = [date_format.replace("%#z", "%z"), day, f"{day} %H:%M", f"{day} %H:%M:%S"]
    formats = [one.replace("%.f", fraction) for one in formats for fraction in ("", ".%f")]
    if not is_all_digits(day) and not day.startswith("%Y"):
        # A spreadsheet may save the same dates with years of two digits.
        formats += [one.replace("%Y", "%y") for one in formats]
    return tuple(dict.fromkeys(one.replace("%B", name) for one in formats for name in ("%B", "%b")))
