"""Numbers such as -999, which loggers, instruments and surveys write in place of a value.

A marker is the least or the greatest value of its column, has a conventional form, and is set apart
from the other values. The more ordinary a number is, the more evidence it needs.
"""

import re
from collections.abc import Collection, Sequence
from typing import cast

import numpy as np
import polars as pl

from netfit_engine.host import Floats, label_text
from netfit_service.ingest.grid import Column, Reading, where
from netfit_service.ingest.names import words_of

_NINES = re.compile(r"-?99+(\.9+)?")
# These may be further markers, so they do not count towards the range of the other values.
_LONG_NINES = [sign * (10.0**digits - 1) for digits in range(3, 7) for sign in (1, -1)]
# The limits of integer types, and the overload and the not-a-number of SCPI instruments.
_OF_MACHINES = frozenset(
    {-32768, -32767, 32767, 65535, -(2**31), 2**31 - 1, 2**32 - 1, 9.9e37, -9.9e37, 9.91e37}
)
# Under these names, 999 and -100 are ordinary values.
_MONEY = frozenset({"price", "prices", "cost", "costs", "fee", "fare", "amount", "sales", "rent"})
_SIGNED = frozenset(
    {"profit", "profits", "loss", "gain", "return", "returns", "change", "growth", "balance", "net"}
    | {"pnl", "margin", "delta", "diff", "payoff", "payout", "reward", "amount", "cash", "offset"}
)
_FEWEST_OTHERS, _FEWEST_REPEATS = 5, 3
# A column may have several markers, such as -999 and -9999.
_MOST_MARKERS = 3
_MOST_LEVELS = 12


def take_markers(columns: Sequence[Column], lines: pl.Series, reading: Reading) -> None:
    """Make each column's markers missing values, and say so."""
    found: set[float] = set()
    for _ in range(_MOST_MARKERS):
        # A marker that one column proves needs less evidence in the others.
        marked = [(one, end) for one in columns for end in _markers_of(one, found)]
        for column, marker in marked:
            text, rows = label_text(marker), lines.filter(column.cells == marker)
            drop_markers(column, [text])
            message = (
                f"{text} is set apart from the other values, and was read as a missing value. To "
                "keep it as a number, set markers=keep."
            )
            reading.warn("missing_marker", message, column.name, rows)
        if not marked:
            break
        found |= {marker for _, marker in marked}


def drop_markers(column: Column, markers: Sequence[str]) -> None:
    """Record the markers of a column of numbers, and put nulls in their place."""
    column.markers = list(dict.fromkeys([*column.markers, *markers]))
    if column.original is None:
        column.original = column.cells
    column.cells = where(column.cells.is_in([float(one) for one in markers]), None, column.cells)


def _markers_of(column: Column, proven: Collection[float]) -> list[float]:
    ends = cast(set[float], {column.cells.min(), column.cells.max()} - {None})
    return [end for end in sorted(ends) if _is_marker(end, column, end in proven)]


def _is_marker(end: float, column: Column, is_proven: bool) -> bool:
    is_nines = bool(_NINES.fullmatch(label_text(end)))
    is_conventional = is_nines or end in _OF_MACHINES
    is_round = end < 0 and (end % 100 == 0 or end in (-1, -9, -888, -8888, -777, -7777))
    if not (is_conventional or is_round):
        return False
    others = column.cells.filter(~column.cells.is_in([end, *_LONG_NINES])).to_numpy()
    if len(others) < _FEWEST_OTHERS or others.min() == others.max():
        return False
    if not is_proven and _is_level(column.cells) and abs(end) <= 1000:
        return False
    gap = float(np.abs(others - end).min() / (others.max() - others.min()))
    repeats = is_proven or (column.cells == end).sum() >= _FEWEST_REPEATS
    if end > 0:
        return gap > 3 and (repeats or end >= 999) and not _are_prices(end, others, column.name)
    is_only_negative, is_signed = bool(others.min() >= 0), bool(words_of(column.name) & _SIGNED)
    if is_conventional and not (is_signed and end > -999):
        is_apart = is_only_negative or (gap > 0.25 and len(others) >= 20)
        return gap > 1 or (is_apart and (repeats or (is_only_negative and end <= -999)))
    if is_signed or not repeats:
        return False
    if end in (-1, -9):
        # In -1, 0, 1, 2 and so on, the -1 continues the scale.
        return is_only_negative and others.min() - end > 1 and len(np.unique(others)) > 10
    if end == -100 and not is_proven:
        return gap > 3  # It is also the loss of a whole stake, in percent.
    return (gap > 1 or is_only_negative or (is_proven and gap > 0.25)) and not _are_steps(others)


def _is_level(cells: pl.Series) -> bool:
    """Return whether a few values are all equally common, as in a designed experiment."""
    if cells.head(1000).n_unique() > _MOST_LEVELS:
        return False
    counts = cells.drop_nulls().unique_counts().to_numpy()
    return bool(counts.max() <= 1.1 * counts.min() and counts.min() > 1)


def _are_prices(end: float, others: Floats, name: str) -> bool:
    """Return whether a run of nines may be one more price, as it is after 49, 99 and 199."""
    if end > 1e4 * others.max():
        return False
    distinct = np.unique(others)
    ends_in_nine = (distinct % 10 == 9) | (np.round(distinct * 100) % 100 >= 95)
    return bool(words_of(name) & _MONEY) or bool(ends_in_nine.mean() > 0.5)


def _are_steps(others: Floats) -> bool:
    """Return whether all values are round, so that -200 is one more setting beside 0 and 50."""
    return bool((others % 50 == 0).all())
