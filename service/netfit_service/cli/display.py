"""Prints output for people. Neither Rich nor the terminal interprets any text that passes here."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from netfit_service.terminal import printable

_results = Console(markup=False, emoji=False, highlight=False)
notes = Console(markup=False, emoji=False, highlight=False, stderr=True)

# People copy ids from tables, so a table is never squeezed to fit the terminal.
_ANY_WIDTH = 100_000
_SHOWN_ROWS = 3


def line(text: str = "", style: str = "") -> None:
    _results.print(Text(printable(text), style), soft_wrap=True)


def note(text: str, style: str = "dim") -> None:
    notes.print(Text(printable(text), style), soft_wrap=True)


def warn(warnings: Iterable[dict[str, Any]], unit: str = "row") -> None:
    for warning in warnings:
        note(f"Warning: {warning['message']}{_place(warning, unit)}", "yellow")


def _place(warning: dict[str, Any], unit: str) -> str:
    """Return a suffix with the warning's first rows, and its column unless the message names it."""
    places = []
    if "column" in warning and repr(warning["column"]) not in warning["message"]:
        places.append(f"column {warning['column']!r}")
    if rows := warning.get("rows", [])[:_SHOWN_ROWS]:
        more = warning.get("count", len(rows)) - len(rows)
        listing = ", ".join(map(str, rows)) + (f" and {more:,} more" if more else "")
        places.append(f"{unit}{'s' * (len(rows) > 1)} {listing}")
    return f" ({'; '.join(places)})" if places else ""


def table(headings: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    grid = Table(box=None, pad_edge=False)
    for index, heading in enumerate(headings):
        is_numeric = any(isinstance(row[index], int | float) for row in rows)
        grid.add_column(Text(printable(heading)), justify="right" if is_numeric else "left")
    for row in rows:
        grid.add_row(*(Text(printable(cell(value))) for value in row))
    Console(width=_ANY_WIDTH).print(grid)


def cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.4g}"
    return "-" if value is None else str(value)


def local_time(iso: str) -> str:
    return datetime.fromisoformat(iso).astimezone().strftime("%Y-%m-%d %H:%M")
