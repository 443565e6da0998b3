"""Telling a row of names from a row of data."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from netfit_service.ingest.grid import Reading
from netfit_service.ingest.names import folded
from netfit_service.ingest.problems import listed, refusal
from netfit_service.ingest.types.values import BOOLEANS, MISSING_NUMBERS

_NUMBER = re.compile(r"[-+−(]?[$€£]? ?[.,]?\d[\d.,'\s]*+(?:[eEdD][-+]?\d+)? ?[%€)]?|[-+]?inf")
_DATE = re.compile(r"\d{1,4}([-/])\w{1,3}\1\d{1,4}\b.*|\d\d?:\d\d\b.*")


class Record(NamedTuple):
    line: int
    cells: list[str]


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def is_value(cell: str) -> bool:
    """Whether the cell is a number, a date or a boolean, as a column's name seldom is."""
    return is_number(cell) or bool(_DATE.fullmatch(cell)) or cell.lower() in BOOLEANS


def _is_present(cell: str) -> bool:
    return bool(cell) and cell.lower() not in MISSING_NUMBERS


def _under(position: int, rows: Sequence[Record]) -> list[str]:
    cells = (row.cells[position] for row in rows[:20] if position < len(row.cells))
    return [cell for cell in cells if _is_present(cell)]


def words_over_values(record: Record, rows: Sequence[Record]) -> int:
    """Count the record's cells that are words above a column of numbers or dates."""
    return sum(
        bool(cell)
        and not is_value(cell)
        and _is_present(cell)
        and 2 * sum(map(is_value, under := _under(position, rows))) >= len(under) > 0
        for position, cell in enumerate(record.cells)
    )


def names_expected_column(record: Record, reading: Reading) -> bool:
    expected = set(map(folded, reading.expected_names))
    return any(folded(cell) in expected for cell in record.cells if not is_value(cell))


def is_header(first: Record, rows: Sequence[Record], reading: Reading) -> bool:
    expected = set(map(folded, reading.expected_names))
    if expected and expected <= set(map(folded, first.cells)):
        return True
    if names_expected_column(first, reading):
        return True
    values = [cell for cell in first.cells if is_value(cell)]
    words = words_over_values(first, rows)
    if not values:
        return bool(words) or not recurs(first, rows)
    if words >= len(values) or is_numbered_header(first, rows):
        return True
    if words and _rises(first) and len(values) > 2:
        return True
    if words or (rows and _is_scale(first) and not any(map(_rises, rows[:20]))):
        raise refusal(
            "ambiguous_header",
            f"This row, which holds {listed(first.cells[:5])}, could be names or data. Set "
            "header=true or header=false; if it is a title, set `skip_rows`.",
            first.line,
        )
    return False


def recurs(first: Record, rows: Sequence[Record]) -> bool:
    """Return whether most of the record's cells recur in their columns, as names would not."""
    rows = [row for row in rows if row.cells != first.cells]
    again = sum(
        any(row.cells[at : at + 1] == [cell] for row in rows)
        for at, cell in enumerate(first.cells)
        if cell
    )
    return 2 * again > len(first.cells)


def _numbers(cells: Sequence[str]) -> list[float]:
    return [float(cell) for cell in cells if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", cell)]


def _rises(record: Record) -> bool:
    numbers = _numbers(record.cells)
    return len(numbers) > 1 and all(a < b for a, b in pairwise(numbers))


def _is_scale(record: Record) -> bool:
    """Return whether the record's numbers are evenly spaced, like wavelengths above spectra."""
    numbers = _numbers(record.cells)
    steps = {round(b - a, 6) for a, b in pairwise(numbers)}
    return len(numbers) >= 5 and len(steps) == 1 and steps != {0}


def is_numbered_header(first: Record, rows: Sequence[Record]) -> bool:
    """Whether the names are years, or the 0, 1, 2 that pandas gives to unnamed columns."""
    names = [cell for cell in first.cells if is_value(cell)]
    under = [
        cell for at, name in enumerate(first.cells) if is_value(name) for cell in _under(at, rows)
    ]
    if len(names) < 2 or not under:
        return False
    if names == [str(position) for position in range(len(names))]:
        return 2 * sum(not cell.lstrip("-").isdigit() for cell in under) > len(under)
    is_year = re.compile(r"(18|19|20)\d\d").fullmatch
    are_years = all(map(is_year, names)) and len(set(names)) == len(names)
    return are_years and 2 * sum(bool(is_year(cell)) for cell in under) < len(under)
