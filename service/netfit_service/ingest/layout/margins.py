"""Rows that people put in a table and that are not data: repeated headers, totals and notes."""

import math
import re
from collections.abc import Sequence
from typing import cast

import polars as pl

from netfit_service.ingest.grid import Column, Grid, Reading, is_blank
from netfit_service.ingest.problems import quoted, refusal

_SUMMARY = re.compile(
    r"((grand |sub-?)?total[es]?|totaal|sum|summe|gesamt|average|avg|mean|median|mittelwert"
    r"|moyenne)\b\.? ?(\(.*\))?:?",
    re.IGNORECASE,
)
# One of these words alone may be a label: Max is a first name, and SD is a US state.
_STATISTIC = re.compile(
    r"(min(imum)?|max(imum)?|s\.?[de]|sem|std?\.? ?dev|std|standard deviation|var(iance)?|range"
    r"|count|n|cv|%?rsd)\.?:?",
    re.IGNORECASE,
)
_SUBTOTAL = r"(?i)^\s*(grand |sub-?)total\b"
_TOTAL = re.compile(r"((grand )?total[es]?|totaal|summe|gesamt|insgesamt):?", re.IGNORECASE)
_LAST_ROWS = 12


def trim_margins(grid: Grid, reading: Reading) -> None:
    """Drop repeated headers. Refuse totals and notes, unless the caller's options cover them."""
    _drop_repeated_headers(grid, reading)
    if reading.options.skip_footer is None and len(grid.lines) > 1:
        _refuse_summary_rows(grid)
        _refuse_note(grid)
    if reading.options.skip_after_header is None and len(grid.lines) > 2:
        _refuse_leading_total(grid)


def refuse_sums(columns: Sequence[Column], lines: pl.Series) -> None:
    """Refuse an unlabelled last row that holds the sums or the means of the rows above it."""
    filled = [column for column in columns if column.cells[-1] is not None]
    sums, means = [], []
    for column in filled:
        last, above = column.cells[-1], column.cells.head(-1)
        if not last or above.count() < 3:
            continue
        if math.isclose(last, above.sum(), rel_tol=1e-4) and (above != 0).sum() >= 3:
            sums.append(column)
        elif _is_mean(last, above):
            means.append(column)
    # A few small numbers can add up by chance; many rows or several columns do not.
    are_sums = 2 * len(sums) >= len(filled) and (len(sums) > 2 or (sums and len(lines) > 10))
    if are_sums or (len(means) == len(filled) > 1 and len(lines) > 10):
        kind, column = ("sum", sums[0]) if are_sums else ("mean", means[0])
        message = f"This row holds the {kind} of the rows above it."
        raise refusal("footer_row", f"{message} {_advice(1)}", lines[-1], column.name)


def _is_mean(number: float, values: pl.Series) -> bool:
    gap = abs(number - cast(float, values.mean()))
    return gap < 0.002 * abs(number) and gap < 0.01 * cast(float, values.std())


def _advice(rows: int) -> str:
    return f"Set skip_footer={rows} to end the table above it, or skip_footer=0 if it is data."


def _drop_repeated_headers(grid: Grid, reading: Reading) -> None:
    named = [column for column in grid.columns if column.name]
    if len(named) < 2 or any(column.cells.dtype.is_float() for column in named):
        return
    rows = named[0].cells.str.contains(named[0].name, literal=True).arg_true()
    for column in named:
        if rows.is_empty():
            return
        rows = rows.filter(column.cells.gather(rows).str.strip_chars() == column.name)
    if len(rows):
        lines = grid.lines.gather(rows)
        reading.warn("repeated_header", "Rows that repeat the header were left out.", rows=lines)
        grid.skipped_lines += lines.to_list()
        grid.keep(~grid.lines.is_in(lines.to_list()))


def _refuse_summary_rows(grid: Grid) -> None:
    count, marked = len(grid.lines), []
    for row in range(count - 1, max(0, count - 1 - _LAST_ROWS), -1):
        column, cell = _first_cell(grid, row)
        is_word = _SUMMARY.fullmatch(cell) or _STATISTIC.fullmatch(cell)
        if is_word and _stands_alone(column, cell):
            marked.append((row, column, cell))
        elif not _is_note(grid, row):
            break
    if len(marked) > 1 or any(_SUMMARY.fullmatch(cell) for _, _, cell in marked):
        row, column, cell = marked[-1]
        message = f"{quoted(cell)} marks a row that sums up the table. {_advice(count - row)}"
        raise refusal("footer_row", message, grid.lines[row], column.name or None)
    first = grid.columns[0]
    if len(rows := first.cells.str.contains(_SUBTOTAL).arg_true()):
        message = (
            f"{quoted(first.cells[rows[0]])} marks a row of totals. Remove such rows, or set "
            "skip_footer=0 if they are data."
        )
        raise refusal("footer_row", message, grid.lines[rows[0]], first.name or None)


def _refuse_leading_total(grid: Grid) -> None:
    """Refuse a first row of totals, which statistical offices and dashboards often write."""
    column, cell = _first_cell(grid, 0)
    if _TOTAL.fullmatch(cell) and _stands_alone(column, cell):
        message = (
            f"{quoted(cell)} marks a row that sums up the table. Set skip_after_header=1 to "
            "leave it out, or skip_after_header=0 if it is data."
        )
        raise refusal("footer_row", message, grid.lines[0], column.name or None)


def _stands_alone(column: Column, cell: str) -> bool:
    """Return whether the word occurs once in the column. A repeated word is an ordinary label."""
    return (column.cells.str.strip_chars() == cell).sum() == 1


def _refuse_note(grid: Grid) -> None:
    count, notes = len(grid.lines), 0
    while notes < min(count - 1, 50) and _is_note(grid, count - 1 - notes):
        notes += 1
    if not notes or len(grid.columns) < 2:
        return
    start = count - notes
    bare = pl.repeat(True, start, eager=True)
    for column in grid.columns[1:]:
        bare &= is_blank(column.cells.head(start))
    column, cell = _first_cell(grid, start)
    is_set_off = grid.lines[start] > grid.lines[start - 1] + 1
    reads_as_prose = re.search(r"[^\W\d]: |^[*#©]|\w+ \w+ \w+", cell)
    if not bare.any() and (is_set_off or reads_as_prose) and re.search(r"[^\W\d]{2}", cell):
        message = f"{quoted(cell)} looks like a note under the table. {_advice(notes)}"
        raise refusal("footer_row", message, grid.lines[start], column.name or None)


def _first_cell(grid: Grid, row: int) -> tuple[Column, str]:
    cells = ((column, _text(column, row)[:200]) for column in grid.columns)
    return next((pair for pair in cells if pair[1]), (grid.columns[0], ""))


def _is_note(grid: Grid, row: int) -> bool:
    return not any(_text(column, row) for column in grid.columns[1:])


def _text(column: Column, row: int) -> str:
    return "" if (cell := column.cells[row]) is None else str(cell).strip()
