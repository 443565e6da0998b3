"""One sheet of an xlsx workbook."""

import re
from functools import cache, partial
from typing import BinaryIO

import fastexcel
import numpy as np
import polars as pl

from netfit_service.errors import invalid_field
from netfit_service.ingest.formats.padding import shown
from netfit_service.ingest.formats.workbook import SheetNotes, open_workbook
from netfit_service.ingest.grid import Column, Grid, Reading, is_blank, line_numbers, where
from netfit_service.ingest.layout.header import Record
from netfit_service.ingest.layout.margins import trim_margins
from netfit_service.ingest.layout.start import HEAD_RECORDS, find_layout
from netfit_service.ingest.limits import check_shape
from netfit_service.ingest.problems import listed, no_rows, quoted, unreadable
from netfit_service.ingest.types.numbers import may_group_by_points

# The day on which Excel puts a time that has no date.
_NO_DATE = "1899-12-31 "
_DATE_OR_TIME = r"^([0-9]{4}-[0-9]{2}-[0-9]{2} )?[0-9]{2}:[0-9]{2}:[0-9]{2}"


def read_xlsx(file: BinaryIO, reading: Reading) -> Grid:
    workbook = open_workbook(file, reading)
    try:
        parser = fastexcel.read_excel(workbook.content)
        sheet = _chosen_sheet(parser, workbook.notes, reading)
        columns = _cells(parser, sheet, reading)
        in_seconds = _durations(parser, sheet, columns) if workbook.may_hold_durations else {}
    except fastexcel.FastExcelError as error:
        raise unreadable("xlsx", error) from None
    notes = workbook.notes[sheet.name]
    for (at, code), rows in notes.padded.items():
        if at < len(columns):
            _note_padding(columns[at], code, pl.concat(rows))
    _warn_of(notes, reading)
    grid = _table(columns, reading)
    for at, seconds in in_seconds.items():
        column, cells = columns[at], seconds.gather(grid.lines - 1).cast(pl.String)
        column.cells, column.has_stored_fractions = cells.fill_null(column.cells), True
        reading.warn("durations", "Durations were read as seconds.", column.name or None)
    for at, spans in notes.merged.items():
        if 0 <= at < len(columns):
            _fill_merged(columns[at], spans, grid.lines, reading)
    return grid


def _table(columns: list[Column], reading: Reading) -> Grid:
    options = reading.options
    grid = Grid(columns, line_numbers(1, len(columns[0].cells)))
    filled = pl.DataFrame([~is_blank(column.cells) for column in columns])
    is_row = filled.select(pl.any_horizontal(pl.all())).to_series()
    grid.empty_lines = grid.lines.filter(~is_row).to_list()
    grid.keep(is_row & (grid.lines > (options.skip_rows or 0)))
    head_size = HEAD_RECORDS + (options.skip_after_header or 0)
    head = pl.DataFrame([column.cells.head(head_size).fill_null("") for column in columns])
    records = [Record(line, list(row)) for line, row in zip(grid.lines, head.rows(), strict=False)]
    layout = find_layout(records, reading)
    for column, name in zip(columns, layout.names, strict=False):
        column.name = name.removesuffix(" 00:00:00")
    is_above_footer = line_numbers(0, len(grid.lines)) < len(grid.lines) - (
        options.skip_footer or 0
    )
    grid.keep((grid.lines >= layout.body[0].line) & is_above_footer)
    if layout.header_line:
        grid.skipped_lines += range(layout.header_line + 1, layout.body[0].line)
    trim_margins(grid, reading)
    return grid


def _note_padding(column: Column, code: str, rows: pl.Series) -> None:
    """Keep the cells as their format pads them, for answers to return. Models read the numbers."""
    cells = column.cells if column.original is None else column.original
    is_padded = line_numbers(1, len(cells)).cast(pl.Int64).is_in(rows.implode())
    column.original = where(is_padded, shown(cells, code), cells)


def _fill_merged(
    column: Column, spans: list[tuple[int, int]], lines: pl.Series, reading: Reading
) -> None:
    """Give each row of a merged cell its value, which the workbook keeps in the first row alone."""
    numbers, sources = lines.to_numpy(), np.arange(len(lines))
    for first, last in spans:
        start, end = np.searchsorted(numbers, [first, last + 1])
        if start < end and numbers[start] == first:
            sources[start:end] = start
    if (is_filled := pl.Series(sources != np.arange(len(lines)))).any():
        column.cells = column.cells.gather(sources)
        message = "A cell that is merged across rows gave its value to each of them."
        reading.warn("merged_cells", message, column.name or None, lines.filter(is_filled))


def _warn_of(notes: SheetNotes, reading: Reading) -> None:
    if notes.error_cells:
        reading.warn(
            "error_cells",
            f"The sheet has errors such as #DIV/0! or #N/A in {notes.error_cells:,} of its cells. "
            "Those in the table count as missing.",
        )


def _durations(
    workbook: fastexcel.ExcelReader, sheet: fastexcel.ExcelSheet, columns: list[Column]
) -> dict[int, pl.Series]:
    """Return the seconds of each column formatted like [h]:mm, whose text looks like dates."""
    load = partial(workbook.load_sheet, sheet.name, header_row=None)
    # The parser reports a type only for a whole column, so it is given a single row to read.
    kinds_in = cache(lambda row: load(skip_rows=row, n_rows=1).to_polars().dtypes)
    elapsed = []
    for at, column in enumerate(columns):
        rows = column.cells.str.contains(_DATE_OR_TIME).arg_true()
        if len(rows) and kinds_in(rows[len(rows) // 2])[at] == pl.Duration:
            elapsed.append(at)
    spans = load(skip_rows=0, dtypes="duration").to_polars().get_columns() if elapsed else []
    return {at: spans[at].dt.total_seconds(fractional=True) for at in elapsed}


def _cells(
    workbook: fastexcel.ExcelReader, sheet: fastexcel.ExcelSheet, reading: Reading
) -> list[Column]:
    check_shape(reading.limits, sheet.height - HEAD_RECORDS, sheet.width)
    # Reading as text cuts numbers to nine decimals, so the sheet is also read as floats.
    numbers = workbook.load_sheet(sheet.name, header_row=None, skip_rows=0, dtypes="float")
    columns = []
    for text, exact in zip(sheet.to_polars(), numbers.to_polars(), strict=True):
        rounded = text.cast(pl.Float64, strict=False)
        text = where(rounded != exact, exact.cast(pl.String), text)
        columns.append(Column("", text.str.strip_prefix(_NO_DATE)))
    if doubtful := [at for at, column in enumerate(columns) if may_group_by_points(column.cells)]:
        # When the sheet is read as booleans, text cells are null and numeric cells are not.
        stored = workbook.load_sheet(sheet.name, header_row=None, skip_rows=0, dtypes="boolean")
        flags = stored.to_polars().get_columns()
        for at in doubtful:
            cells = columns[at].cells.filter(flags[at].is_not_null())
            columns[at].has_stored_fractions = may_group_by_points(cells)
    return columns


def _chosen_sheet(
    parser: fastexcel.ExcelReader, notes: dict[str, SheetNotes], reading: Reading
) -> fastexcel.ExcelSheet:
    """Load the sheet to read.

    The choice is made from `notes`, so only the chosen sheet is parsed, and only if it is within
    the limits.
    """
    names, asked = parser.sheet_names, reading.options.sheet
    if asked is not None:
        if (
            asked not in names
            and re.fullmatch("[1-9][0-9]{0,3}", asked)
            and int(asked) <= len(names)
        ):
            asked = names[int(asked) - 1]
        if asked not in names:
            message = f"The workbook has no sheet {quoted(asked)}. It has {listed(names)}."
            raise invalid_field("sheet", message)
    filled = [name for name in names if name in notes and notes[name].width]
    wanted = [
        name for name in filled if name == asked or (asked is None and notes[name].is_visible)
    ]
    wanted.sort(key=lambda name: notes[name].is_cover)
    for at, name in enumerate(wanted):
        reading.read_as.sheet = name
        check_shape(reading.limits, notes[name].height - HEAD_RECORDS, notes[name].width)
        sheet = parser.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        if not sheet.width:
            continue
        if others := wanted[at + 1 :]:
            reading.warn(
                "other_sheets",
                f"The sheet {quoted(name)} was read. To read another ({listed(others)}), "
                "set `sheet`.",
            )
        return sheet
    raise no_rows()
