"""Where the table starts in a text file or a sheet: titles, then a header or none, then data."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

import polars as pl

from netfit_service.ingest.grid import Reading
from netfit_service.ingest.layout.header import (
    Record,
    is_header,
    is_numbered_header,
    is_value,
    names_expected_column,
    recurs,
    words_over_values,
)
from netfit_service.ingest.names import tidy
from netfit_service.ingest.problems import listed, no_rows, quoted

# The layout is decided from this many records at the top. Types are decided from all rows.
HEAD_RECORDS = 200

_UNIT = re.compile(r"\(.+\)|\[.+\]")


@dataclass(frozen=True)
class Layout:
    # A column with no name has an empty string, as do all columns if there is no header.
    names: list[str]
    # The first records of data.
    body: Sequence[Record]
    header_line: int | None

    @property
    def fields(self) -> int:
        """How many fields most rows have."""
        return _usual_length(self.body, len(self.names))


def find_layout(records: Sequence[Record], reading: Reading) -> Layout:
    """Find the layout of a table from its first records, none of which may be blank."""
    options, read_as = reading.options, reading.read_as
    records = [Record(line, [tidy(cell) for cell in cells]) for line, cells in records]
    if not records:
        raise no_rows()
    if read_as.delimiter == " ":
        width = _usual_length(records[len(records) // 2 :])
        records = [
            Record(line, _with_units_joined(cells) if len(cells) > width else cells)
            for line, cells in records
        ]
    if options.skip_rows is None:
        records = _without_titles(_without_comments(records, reading), reading)
    first, under = records[0], options.skip_after_header or 0
    has_header = options.header
    if has_header is None:
        has_header = is_header(first, records[1 + under :], reading)
    body = records[has_header + under :]
    if not body:
        raise no_rows()
    read_as.header, read_as.skip_rows = has_header, first.line - 1
    if has_header:
        return Layout(_with_row_names(first.cells, body, reading), body, first.line)
    if options.header is None:
        reading.warn(
            "no_header",
            f"Row {first.line} looks like data, so the columns are named c1, c2 and so on. "
            "If it names the columns, set header=true.",
        )
    return Layout([""] * _usual_length(body, len(first.cells)), body, None)


def _with_units_joined(cells: list[str]) -> list[str]:
    """Join each unit to the name before it, so that `Load (kN)` stays one name."""
    joined: list[str] = []
    for cell in cells:
        name = joined[-1] if joined else ""
        if _UNIT.fullmatch(cell) and name[-1:].isalnum() and not is_value(name):
            joined[-1] += f" {cell}"
        else:
            joined.append(cell)
    return joined


def _usual_length(records: Sequence[Record], preferred: int = 0) -> int:
    counts = Counter(len(record.cells) for record in records)
    return max(counts, key=lambda length: (counts[length], length == preferred, length))


def _without_comments(records: list[Record], reading: Reading) -> list[Record]:
    """Drop the `#` or `%` lines at the top, except a last one that names the columns."""
    # One line that starts with % may be a header, such as "% fat,mass".
    mark = "%" if all(record.cells[0].startswith("%") for record in records[:2]) else "#"
    count = len(list(takewhile(lambda record: record.cells[0].startswith(mark), records)))
    if count in (0, len(records)):
        return records
    last, rest = records[count - 1], records[count:]
    cells = [last.cells[0].removeprefix(f"{mark} "), *last.cells[1:]]
    if cells[0] == mark and reading.read_as.delimiter == " ":
        cells = cells[1:]
    fits = len(cells) == _usual_length(rest) and all(cells[1:])
    if fits and reading.options.header is not False and not words_over_values(rest[0], rest[1:]):
        return [Record(last.line, cells), *rest]
    return rest


def _without_titles(records: list[Record], reading: Reading) -> list[Record]:
    lower = records[len(records) // 2 :]
    width = _usual_length(lower)
    used = len({at for row in lower for at, cell in enumerate(row.cells[:width]) if cell})

    def is_title(record: Record) -> bool:
        filled = sum(map(bool, record.cells))
        if len(record.cells) != width:
            return True
        # R and pandas leave the first column unnamed.
        return filled < used and filled <= max(2, used / 2) and not all(record.cells[1:])

    # A header may have one field more or fewer than its rows, and so look like a title. The last
    # title is therefore tried as the header too.
    count = max(len(list(takewhile(is_title, records[:-1]))), _settings_above(records))
    for start in range(count, max(0, count - 2), -1):
        titles, header, rows = records[:start], records[start], records[start + 1 :]
        if rows and _follows_titles(header, titles, rows, used, reading):
            lines = pl.Series([title.line for title in titles])
            text = listed(next(filter(None, title.cells)) for title in titles[:3])
            reading.warn(
                "title_rows",
                f"The header is row {header.line}, and the rows above it were left out: {text}. "
                "To start elsewhere, set `skip_rows`.",
                rows=lines,
            )
            return records[start:]
    return records


def _settings_above(records: Sequence[Record]) -> int:
    """Count the `name,value` lines that an instrument wrote above a table of numbers."""
    worded = list(takewhile(lambda record: not is_value(record.cells[0]), records[:-1]))
    if not all(is_value(record.cells[0]) for record in records[len(worded) :]):
        return 0
    starts = [
        at
        for at in range(2, len(worded))
        if (worded[at].line > worded[at - 1].line + 1 or not any(worded[at - 1].cells[1:]))
        and not any(map(is_value, worded[at].cells))
    ]
    return max(starts, default=0)


def _follows_titles(
    header: Record, titles: Sequence[Record], rows: Sequence[Record], used: int, reading: Reading
) -> bool:
    if sum(map(bool, header.cells)) < max(used - 1, 1) or reading.options.header is False:
        return False
    if any(names_expected_column(title, reading) for title in titles):
        return names_expected_column(header, reading)
    if words_over_values(header, rows) or is_numbered_header(header, rows):
        return True
    # If the table holds only words, only a row with a single cell is certain to be a title.
    lone = all(sum(map(bool, title.cells)) == 1 for title in titles)
    return lone and not any(map(is_value, header.cells)) and not recurs(header, rows)


def _with_row_names(names: list[str], body: Sequence[Record], reading: Reading) -> list[str]:
    """Add an unnamed first column if rows start with a row name, as R's write.table writes them."""
    # In a comma-separated file, an extra field may instead come from a decimal comma or an unquoted
    # "Smith, John".
    is_numbered = all(row.cells[0] == str(number) for number, row in enumerate(body, 1))
    if (
        (reading.read_as.delimiter != "," or (is_numbered and len(body) >= 10))
        and all(len(row.cells) == len(names) + 1 for row in body)
        and any(row.cells[-1] for row in body)
        and len({row.cells[0] for row in body}) == len(body) > 1
        and all(row.cells[0].isdigit() or not is_value(row.cells[0]) for row in body)
        and len(names) > 1
    ):
        reading.warn(
            "row_names",
            "The header is one field short, so the first column was taken for the names of the "
            f"rows, and {quoted(names[0])} for the name of the second.",
        )
        return ["", *names]
    return names
