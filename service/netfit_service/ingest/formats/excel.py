"""One sheet of an xlsx workbook."""

import re
import zipfile
import zlib
from typing import IO, BinaryIO

import fastexcel
import polars as pl

from netfit_service.errors import invalid_field
from netfit_service.ingest.grid import Column, Grid, Reading, is_blank, line_numbers, where
from netfit_service.ingest.layout.header import Record
from netfit_service.ingest.layout.margins import trim_margins
from netfit_service.ingest.layout.start import HEAD_RECORDS, find_layout
from netfit_service.ingest.limits import check_bytes, check_shape
from netfit_service.ingest.problems import listed, no_rows, quoted, refusal, unreadable
from netfit_service.ingest.types.numbers import may_group_by_points

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)
_FILLED_CELL = r'<(?:\w+:)?c\s[^>]*?\br="[A-Z]+[0-9]+"(?:[^>]*[^/>])?>'
_MERGED_DOWN = re.compile(rb'mergeCell ref="([A-Z]+([0-9]+):[A-Z]+(?!\2")[0-9]+)"')
# The day on which Excel puts a time that has no date.
_NO_DATE = "1899-12-31 "


def read_xlsx(file: BinaryIO, reading: Reading) -> Grid:
    try:
        _check_archive(file, reading)
    except _DAMAGE as error:
        raise unreadable("xlsx", error) from None
    file.seek(0)
    try:
        columns = _cells(fastexcel.read_excel(file.read()), reading)
    except fastexcel.FastExcelError as error:
        raise unreadable("xlsx", error) from None

    options = reading.options
    grid = Grid(columns, line_numbers(1, len(columns[0].cells)))
    filled = pl.DataFrame(~is_blank(column.cells) for column in columns)
    is_row = filled.select(pl.any_horizontal(pl.all())).to_series()
    grid.empty_lines = grid.lines.filter(~is_row).to_list()
    grid.keep(is_row & (grid.lines > (options.skip_rows or 0)))
    head_size = HEAD_RECORDS + (options.skip_after_header or 0)
    head = pl.DataFrame(column.cells.head(head_size).fill_null("") for column in columns)
    records = [Record(line, list(row)) for line, row in zip(grid.lines, head.rows(), strict=False)]
    layout = find_layout(records, reading)
    for column, name in zip(columns, layout.names, strict=False):
        column.name = name.removesuffix(" 00:00:00")
    is_above_footer = line_numbers(0, len(grid.lines)) < len(grid.lines) - (
        options.skip_footer or 0
    )
    grid.keep((grid.lines >= layout.body[0].line) & is_above_footer)
    trim_margins(grid, reading)
    return grid


def _check_archive(file: BinaryIO, reading: Reading) -> None:
    with zipfile.ZipFile(file) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise refusal(
                "unknown_format",
                "The file is a zip archive, but not an xlsx workbook. Send the table in it, "
                "plain or gzipped, or save it as xlsx or CSV.",
            )
        check_bytes(reading.limits, sum(member.file_size for member in archive.infolist()))
        for member in archive.infolist():
            with archive.open(member) as content:
                _check_extent(content if "sheet" in member.filename else None, reading)
                # Reading to the end proves the size that the archive states.
                while content.read(2**22):
                    pass


def _check_extent(sheet: IO[bytes] | None, reading: Reading) -> None:
    """Refuse a sheet with a cell far from the rest: the parser allocates all that lies between."""
    count, rows, columns, errors = 0, 0, 0, 0
    merged: list[str] = []
    while sheet and (block := sheet.read(2**22)):
        merged += [match[1].decode() for match in _MERGED_DOWN.finditer(block)]
        errors += block.count(b' t="e"')
        tags = pl.Series([block.decode(errors="replace")]).str.extract_all(_FILLED_CELL)[0]
        count += len(tags)
        for letters in tags.str.extract(r'\br="([A-Z]+)').unique():
            columns = max(
                columns, sum(26**at * (ord(c) - 64) for at, c in enumerate(letters[:-9:-1]))
            )
        numbers = tags.str.extract(r'\br="[A-Z]+([0-9]+)').cast(pl.Float64)
        rows = max(rows, int(numbers.to_numpy().max(initial=0).clip(max=2**40)))
    if rows * columns > max(10**7, 20 * count):
        raise refusal(
            "sparse_sheet",
            f"A sheet reaches to row {rows:,} and column {columns:,}, but is almost empty. "
            "Delete the stray cells outside its table.",
        )
    if merged:
        reading.warn(
            "merged_cells",
            f"The workbook has cells merged across rows: {listed(merged)}. Only the first row of "
            "each has the value; in the others it counts as missing.",
        )
    if errors:
        reading.warn(
            "error_cells",
            f"The workbook has {errors:,} cells with an error such as #DIV/0! or #N/A. "
            "Those in the table count as missing.",
        )


def _cells(workbook: fastexcel.ExcelReader, reading: Reading) -> list[Column]:
    sheet = _chosen_sheet(workbook, reading)
    reading.read_as.sheet = sheet.name
    check_shape(reading.limits, sheet.height - HEAD_RECORDS, sheet.width)
    # As text, numbers are cut to nine decimals, so they are taken from a second reading.
    numbers = workbook.load_sheet(sheet.name, header_row=None, skip_rows=0, dtypes="float")
    columns = []
    for text, exact in zip(sheet.to_polars(), numbers.to_polars(), strict=True):
        rounded = text.cast(pl.Float64, strict=False)
        text = where(rounded != exact, exact.cast(pl.String), text)
        columns.append(Column("", text.str.strip_prefix(_NO_DATE)))
    if doubtful := [at for at, column in enumerate(columns) if may_group_by_points(column.cells)]:
        # Read as booleans, text is null and numbers are not.
        stored = workbook.load_sheet(sheet.name, header_row=None, skip_rows=0, dtypes="boolean")
        flags = stored.to_polars().get_columns()
        for at in doubtful:
            cells = columns[at].cells.filter(flags[at].is_not_null())
            columns[at].has_stored_fractions = may_group_by_points(cells)
    return columns


def _chosen_sheet(workbook: fastexcel.ExcelReader, reading: Reading) -> fastexcel.ExcelSheet:
    def load(name: str) -> fastexcel.ExcelSheet:
        return workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")

    names, asked = workbook.sheet_names, reading.options.sheet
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
        sheets = [sheet for sheet in [load(asked)] if sheet.width]
    else:
        sheets = [sheet for sheet in map(load, names) if sheet.width and sheet.visible == "visible"]
        # A cover or a page of notes is one column or one row.
        sheets.sort(key=lambda sheet: min(sheet.width, sheet.height) < 2)
    if not sheets:
        raise no_rows()
    if others := [sheet.name for sheet in sheets[1:]]:
        reading.warn(
            "other_sheets",
            f"The sheet {quoted(sheets[0].name)} was read. To read another ({listed(others)}), "
            "set `sheet`.",
        )
    return sheets[0]
