"""Reading a file whose columns are not known beforehand."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from netfit_service.errors import ProblemError, invalid_field
from netfit_service.ingest.formats.detection import read_grid
from netfit_service.ingest.grid import Grid, Reading, ReadTable
from netfit_service.ingest.layout.margins import refuse_sums
from netfit_service.ingest.limits import TableLimits
from netfit_service.ingest.names import find_columns
from netfit_service.ingest.options import ReadOptions
from netfit_service.ingest.problems import listed, quoted, refusal
from netfit_service.ingest.types.columns import ColumnReader
from netfit_service.ingest.types.date_numbers import take_number_dates
from netfit_service.ingest.types.identifiers import has_fragile_digits, mark_identifiers
from netfit_service.ingest.types.markers import take_markers
from netfit_service.ingest.types.units import add_unit_columns
from netfit_service.ingest.types.values import SHEET_ERRORS


def read_table(file: BinaryIO, options: ReadOptions, limits: TableLimits) -> ReadTable:
    """Read a file into typed columns. Raise a ProblemError, 413 or 422, rather than guess."""
    reading = Reading.start(options, limits)
    with naming_sheet(reading):
        return _read_table(file, reading)


@contextmanager
def naming_sheet(reading: Reading) -> Iterator[None]:
    """Add the sheet's name to any error about a workbook, since it may be the wrong sheet."""
    try:
        yield
    except ProblemError as error:
        if (sheet := reading.read_as.sheet) is not None:
            error.detail += f" The sheet is {quoted(sheet)}; `sheet` chooses another."
        raise


def _read_table(file: BinaryIO, reading: Reading) -> ReadTable:
    options = reading.options
    grid = read_grid(file, reading)
    _refuse_repeated_names(grid, reading)
    if len(grid.columns) == 1 and reading.is_delimited and not options.delimiter:
        reading.warn("one_column", "The table has one column. If it has more, set `delimiter`.")
    apply_types(grid, reading)
    reader = ColumnReader(grid.lines, reading)
    fragile = [(one, one.cells) for one in grid.columns if has_fragile_digits(one.cells)]
    reader.read(grid.columns)
    for column, written in fragile:
        if column.cells.dtype.is_float() and not column.units:
            column.original = written
    mark_identifiers(grid.columns, reading)
    numeric = [column for column in grid.columns if column.type == "numeric"]
    if options.skip_footer is None and reading.read_as.header is not None:
        refuse_sums(numeric, grid.lines)
    if options.markers != "keep":
        take_markers(numeric, grid.lines, reading)
    for column in numeric:
        if column.name not in reading.types and not column.units:
            take_number_dates(column, reading)
    if options.date_format and all(one.date_format != options.date_format for one in grid.columns):
        raise invalid_field("date_format", "No column holds dates in this format.")
    add_unit_columns(grid, reading)
    if errors := SHEET_ERRORS.intersection(reading.read_as.missing or ()) - set(options.missing):
        reading.warn("error_cells", f"Cells with {listed(sorted(errors))} count as missing.")
    return ReadTable(grid, reading.read_as, reading.warnings)


def apply_types(grid: Grid, reading: Reading) -> None:
    """Set the type of each column that the option `type` names."""
    names, types = [column.name for column in grid.columns], reading.options.types
    for name, positions in zip(types, find_columns(list(types), names), strict=True):
        if len(positions) != 1:
            message = f"No single column is named {quoted(name)}. There are {listed(names)}."
            raise invalid_field("type", message)
        column = grid.columns[positions[0]]
        column.type = reading.types[column.name] = types[name]


def _refuse_repeated_names(grid: Grid, reading: Reading) -> None:
    name, count = Counter(column.name for column in grid.columns).most_common(1)[0]
    if count > 1:
        places = [str(at) for at, column in enumerate(grid.columns, 1) if column.name == name]
        message = f"Columns {' and '.join(places[:5])} have the same name. Rename all but one"
        row = None
        if reading.read_as.header:
            row = (reading.read_as.skip_rows or 0) + 1
            message += f", or set header=false and skip_rows={row} to number the columns instead"
        raise refusal("repeated_column", f"{message}.", row, name)
