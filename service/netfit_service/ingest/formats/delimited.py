"""CSV, TSV and whitespace-separated text, read a block at a time.

Polars parses blocks that are plain rectangles. It neither counts lines nor notices a short row,
so a block with blank lines, ragged rows or unusual quoting goes through the `csv` module.
"""

import io
import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, islice, takewhile
from typing import TextIO

import numpy as np
import polars as pl

from netfit_service.errors import Fault, ProblemError
from netfit_service.ingest.formats.counting import check_row_count, filled_lines
from netfit_service.ingest.formats.decimals import FIRST_ROWS, Decimals, NotDecimalError, suits
from netfit_service.ingest.formats.dialect import WHITESPACE, Dialect, find_dialect
from netfit_service.ingest.formats.text import BLOCK_LENGTH, blocks_of, lines_of, read_line, rewind
from netfit_service.ingest.grid import Column, Grid, Reading, is_blank, line_numbers
from netfit_service.ingest.layout.header import Record
from netfit_service.ingest.layout.margins import trim_margins
from netfit_service.ingest.layout.start import HEAD_RECORDS, Layout, find_layout
from netfit_service.ingest.limits import check_shape
from netfit_service.ingest.options import Format
from netfit_service.ingest.problems import LISTED, no_rows, quoted, refusal

# Loggers pad a file with NULs, and DOS programs end one with Ctrl-Z.
_FILLER = "\0\x1a"
_FORMATS: dict[str, Format] = {"\t": "tsv", WHITESPACE: "whitespace"}


def read_delimited(stream: TextIO, reading: Reading) -> Grid:
    options = reading.options
    skipped = options.skip_rows or 0
    delimiter = options.delimiter or {"tsv": "\t", "whitespace": " "}.get(options.format or "")
    stream.seek(0)
    reading.first_line = read_line(stream)
    rewind(stream)
    if hint := re.fullmatch(r'"?sep=([,;|\t :])"?[,;\t]*\s*', read_line(stream), re.IGNORECASE):
        delimiter, skipped = delimiter or hint[1], max(skipped, 1)

    head = _head(filter(str.strip, _lines_after(stream, skipped)))
    if not head:
        raise no_rows()
    if sum(line.rstrip(_FILLER).count("\0") for line in head) > len(head) / 4:
        raise refusal(
            "unknown_format",
            "The file is binary, and not xlsx, Parquet or gzip. Save it as one of these or as CSV; "
            "if it is text, name its `encoding`.",
        )
    dialect = find_dialect(head, delimiter, options.decimal)
    reading.read_as.format = _FORMATS.get(dialect.delimiter, "csv")
    reading.read_as.delimiter = dialect.delimiter

    layout = find_layout(_first_records(stream, dialect, skipped, reading), reading)
    try:
        grid = read_rows(stream, dialect, layout, reading, converts=suits(reading))
    except NotDecimalError:
        # The file is read again outside this block, where the error no longer holds the rows.
        grid = None
    grid = grid or read_rows(stream, dialect, layout, reading)
    if header := layout.header_line:
        records = dialect.records(_lines_after(stream, header - 1), header)
        lines = (record.line for record, _ in islice(records, 1, None))
        grid.skipped_lines += takewhile(lambda line: line < layout.body[0].line, lines)
    trim_margins(grid, reading)
    return grid


def read_rows(
    stream: TextIO, dialect: Dialect, layout: Layout, reading: Reading, converts: bool = False
) -> Grid:
    """Read the rows from the start of the layout's body to the last before `skip_footer`.

    With `converts`, the plain decimals of a long file become numbers as they are read, and
    NotDecimalError is raised if a later cell does not fit.
    """
    rows = _Rows(dialect, layout, reading, converts)
    line = layout.body[0].line
    _lines_after(stream, line - 1)
    count_rows = partial(_count_rows, dialect, stream)
    check_row_count(
        stream, reading.limits, rows.width, count_rows, reading.options.skip_footer or 0
    )
    for block in blocks_of(stream):
        line += rows.add_rectangle(block, line) or rows.add_records(block, line, stream)
        rows.check()
    return rows.grid()


def _count_rows(dialect: Dialect, stream: TextIO, block: str) -> int:
    """Count the rows in a block, reading on from `stream` to the end of its last record."""
    if dialect == Dialect(dialect.delimiter) and _is_plain(block, dialect.delimiter):
        return filled_lines(block, blanks=f'{dialect.delimiter}"{_FILLER}')
    return sum(not _is_empty(record) for record, _ in _records_of(block, 1, dialect, stream))


def _records_of(
    block: str, first_line: int, dialect: Dialect, stream: TextIO
) -> Iterator[tuple[Record, int]]:
    """Yield the records that start in the block, as `Dialect.records` does."""
    lines = io.StringIO(block, newline="").readlines()
    for record, count in dialect.records(chain(lines, lines_of(stream)), first_line):
        yield record, count
        if count >= len(lines):
            return


def _lines_after(stream: TextIO, count: int) -> Iterator[str]:
    rewind(stream)
    lines = lines_of(stream)
    for _ in islice(lines, count):
        pass
    return lines


def _head(lines: Iterator[str]) -> list[str]:
    head, length = [], 0
    for line in islice(lines, HEAD_RECORDS):
        head.append(line)
        if (length := length + len(line)) > BLOCK_LENGTH:
            break
    return head


def _first_records(stream: TextIO, dialect: Dialect, skip: int, reading: Reading) -> list[Record]:
    records: list[Record] = []
    wanted = HEAD_RECORDS + (reading.options.skip_after_header or 0)
    for record, _ in dialect.records(_lines_after(stream, skip), skip + 1):
        check_shape(reading.limits, 0, len(record.cells))
        if not _is_empty(record):
            records.append(record)
            wanted -= not record.cells[0].startswith("#") or len(records) > 10 * HEAD_RECORDS
        if wanted == 0:
            break
    return records


def _is_empty(record: Record) -> bool:
    return not "".join(record.cells).strip().strip(_FILLER)


class _Rows:
    """The rows read so far. Ragged ones are kept apart, since they may prove to be the footer."""

    def __init__(self, dialect: Dialect, layout: Layout, reading: Reading, converts: bool) -> None:
        self.dialect, self.layout, self.reading = dialect, layout, reading
        self.converts = converts
        self.decimals: Decimals | None = None
        self.named = max((at + 1 for at, name in enumerate(layout.names) if name), default=0)
        # Rows may end in delimiters that the header lacks, or lack those that it ends in.
        self.fields = layout.fields if layout.fields >= self.named else len(layout.names)
        self.width = min(self.fields, len(layout.names))
        # LabVIEW names a last column Comment, but leaves the field out of rows with no comment.
        if layout.names[-1] == "Comment" and layout.fields == self.named - 1:
            self.named -= 1
        self.ends_filled = all(
            row.cells[self.width - 1 : self.width] != [""] for row in layout.body
        )
        self.schema = {str(position): pl.String for position in range(self.width)}
        self.frames: list[pl.DataFrame] = []
        self.count = 0
        self.ragged: list[Record] = []
        self.empty_lines: list[int] = []

    def add_rectangle(self, block: str, first_line: int) -> int:
        """Add a block in which each line is a full row. Return its line count, or else 0."""
        delimiter = self.dialect.delimiter
        block = block if block.endswith("\n") else block + "\n"
        if self.dialect != Dialect(delimiter) or not _is_plain(block, delimiter):
            return 0
        # The header goes first, so that Polars cannot mistake the first bytes for compressed data.
        data = (delimiter.join(map(str, range(self.fields))) + "\n" + block).encode()
        try:
            frame = pl.read_csv(data, separator=delimiter, infer_schema=False)
        except pl.exceptions.PolarsError:
            return 0
        marks = np.count_nonzero(np.frombuffer(data, np.uint8) == ord(delimiter))
        unexplained = marks - (frame.height + 1) * (self.fields - 1)
        if '"' in block:
            quoted_marks = pl.all().str.count_matches(delimiter, literal=True).sum()
            unexplained -= sum(frame.select(quoted_marks).row(0))
        if unexplained or not all(is_blank(cells).all() for cells in frame[:, self.width :]):
            return 0
        self._add(frame[:, : self.width], line_numbers(first_line, frame.height))
        return frame.height

    def add_records(self, block: str, first_line: int, stream: TextIO) -> int:
        """Add a block, reading on to the end of its last record. Return the count of lines read."""
        rows, numbers, count = [], [], 0
        for record, count in _records_of(block, first_line, self.dialect, stream):  # noqa: B007
            cells = record.cells
            if len(cells) == self.fields == self.width or self._fits(cells):
                rows.append(cells[: self.width] + [""] * (self.width - len(cells)))
                numbers.append(record.line)
            elif _is_empty(record):
                self._note_empty([record.line])
            else:
                self.ragged.append(record)
                self.check()
        frame = pl.DataFrame(rows, self.schema, orient="row")
        self._add(frame, pl.Series(numbers, dtype=pl.UInt32))
        return count

    def _fits(self, cells: list[str]) -> bool:
        if any(map(str.strip, cells[self.width :])):
            return False
        if len(cells) == self.fields:
            return True
        # A row may have more or fewer blank fields at its end, unless that could hide shifted
        # cells.
        last = self.named or self.width
        is_full = len(cells) >= last and bool(cells[last - 1].strip())
        return is_full and (len(cells) < self.fields or self.ends_filled)

    def _add(self, frame: pl.DataFrame, lines: pl.Series) -> None:
        frame = frame.with_columns(line=lines)
        if is_blank(frame.to_series(0)).any():
            cells = pl.exclude("line").str.strip_chars().fill_null("")
            is_row = frame.select(pl.any_horizontal(cells != "")).to_series()
            self._note_empty(lines.filter(~is_row))
            frame = frame.filter(is_row)
        if self.converts and not self.decimals and self.count >= FIRST_ROWS:
            names = self.layout.names[: self.width]
            self.decimals = Decimals(pl.concat(self.frames), names, self.reading)
        self.frames.append(frame)
        while self.decimals and self.frames:
            self.decimals.add(self.frames.pop(0))
        self.count += frame.height

    def _note_empty(self, lines: Iterable[int]) -> None:
        if self.reading.expected_names:
            self.empty_lines.extend(lines)

    def check(self) -> None:
        """Stop early, rather than read on through a file that is sure to be refused."""
        footer = self.reading.options.skip_footer or 0
        check_shape(self.reading.limits, self.count - footer, self.width)
        if len(self.ragged) > footer + 10 * LISTED:
            raise self._ragged_refusal(self.ragged, rows_after=None)

    def grid(self) -> Grid:
        frame = pl.concat(self.decimals.frames() if self.decimals else self.frames, rechunk=False)
        ragged = self.ragged
        if footer := self.reading.options.skip_footer:
            ends = sorted([*frame["line"].tail(footer), *(record.line for record in ragged)])
            first_dropped = ends[-footer:][0]
            frame = frame.head((frame["line"] < first_dropped).arg_true().len())
            ragged = [record for record in ragged if record.line < first_dropped]
        if ragged:
            after = (frame["line"] > ragged[0].line).arg_true().len()
            raise self._ragged_refusal(ragged, after)
        columns = [
            Column(name, frame[str(at)]) for at, name in enumerate(self.layout.names[: self.width])
        ]
        for key, markers in self.decimals.markers.items() if self.decimals else ():
            columns[int(key)].decimal_markers = sorted(markers)
        return Grid(columns, frame["line"], self.empty_lines)

    def _ragged_refusal(self, ragged: list[Record], rows_after: int | None) -> ProblemError:
        options, first = self.reading.options, ragged[0]
        header_line = self.layout.header_line
        if rows_after == 0 and self.count:
            footer = len(ragged) + (options.skip_footer or 0)
            advice = f"If the table ends above this row, set skip_footer={footer}."
        elif first.line == self.layout.body[0].line and header_line:
            advice = (
                f"If row {header_line} is a title, set skip_rows={header_line}; if this row is no "
                "data, set `skip_after_header`; to do without the header, set header=false and "
                f"skip_rows={first.line - 1}; else check `delimiter` and `decimal`."
            )
        else:
            advice = (
                "Mend the row, quoting any cell that holds the delimiter, or check `delimiter` "
                "and `skip_rows`."
            )
        faults = [self._fault(record) for record in ragged[:LISTED]]
        message = f"{faults[0].message} {advice}"
        return refusal("ragged_row", message, first.line, faults[0].column, faults[1:])

    def _fault(self, record: Record) -> Fault:
        count, delimiter = len(record.cells), self.dialect.delimiter
        at = min(count, self.width - 1)
        expected = self.width if count == self.fields else self.fields
        return Fault(
            row=record.line,
            column=self.layout.names[at] or f"c{at + 1}",
            message=f"The row {quoted(delimiter.join(record.cells))} has {count} "
            f"field{'s' * (count != 1)} where {expected} are expected, split at {delimiter!r}.",
        )


def _is_plain(block: str, delimiter: str) -> bool:
    """Whether quotes only ever wrap a whole field, and lines end only between rows."""
    mark = rf"\x{ord(delimiter):02x}"
    bare = rf'[^"\s{mark}]+' if delimiter == WHITESPACE else rf'[^"\r\n{mark}]*'
    field = rf'(?:{bare}|"(?:[^"\r\n]|"")*")'
    if delimiter != WHITESPACE and '"' not in block and "\r" not in block:
        return True
    return bool(pl.Series([block]).str.contains(rf"\A(?:{field}(?:{mark}{field})*\r?\n)*\z")[0])
