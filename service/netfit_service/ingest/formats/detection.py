"""Detects the format of a file, and reads it into a grid."""

import gzip
import json
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from tempfile import TemporaryFile
from typing import BinaryIO, TextIO

import polars as pl

from netfit_service.errors import invalid_field
from netfit_service.ingest.formats.arff import read_arff
from netfit_service.ingest.formats.delimited import read_delimited
from netfit_service.ingest.formats.excel import read_xlsx
from netfit_service.ingest.formats.parquet import read_parquet
from netfit_service.ingest.formats.records import read_json, read_json_lines
from netfit_service.ingest.formats.text import decoded, rewind
from netfit_service.ingest.grid import Grid, Reading, is_blank
from netfit_service.ingest.limits import check_bytes, check_shape, past_limit
from netfit_service.ingest.options import Format
from netfit_service.ingest.problems import no_rows, refusal, unreadable
from netfit_service.scratch import temporary_folder

_GZIP = b"\x1f\x8b"
_SIGNATURES: dict[bytes, Format] = {b"PK\x03\x04": "xlsx", b"PAR1": "parquet"}
_FOREIGN = {
    b"\xd0\xcf\x11\xe0": "an xls workbook, or one locked by a password",
    b"\x89PNG": "a PNG image",
    b"\xff\xd8\xff": "a JPEG image",
    b"II*\0": "a TIFF image",
    b"7z\xbc\xaf": "a 7z archive",
    b"Rar!": "a RAR archive",
    b"%PDF": "a PDF",
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
    b"\xfd7zX": "compressed with xz",
    b"\x89HDF": "HDF5",
    b"\x93NUM": "a NumPy array",
}
_BINARY_READERS = {"xlsx": read_xlsx, "parquet": read_parquet}
_TEXT_READERS: dict[str, Callable[[TextIO, Reading], Grid]] = {
    "json": read_json,
    "jsonl": read_json_lines,
    "arff": read_arff,
}

_DELIMITED = ("csv", "tsv", "whitespace")
_FORMATS_OF_OPTION = {
    "encoding": (*_DELIMITED, *_TEXT_READERS),
    "delimiter": _DELIMITED,
    "header": (*_DELIMITED, "xlsx"),
    "skip_rows": (*_DELIMITED, "xlsx"),
    "skip_after_header": (*_DELIMITED, "xlsx"),
    "skip_footer": (*_DELIMITED, "xlsx"),
    "sheet": ("xlsx",),
}


def is_packed(file: BinaryIO) -> bool:
    """Whether the file may hold far more than its size suggests."""
    return _signature(file).startswith((_GZIP, *_SIGNATURES))


def read_grid(file: BinaryIO, reading: Reading) -> Grid:
    """Return the file's cells in named columns. Raise if the table exceeds the limits."""
    check_bytes(reading.limits, file.seek(0, 2))
    with _unzipped(file, reading) as plain:
        try:
            grid = _read_format(plain, reading)
        except BaseException as error:
            # The Rust parsers panic on some damaged files, and each has its own exception class.
            if type(error).__name__ != "PanicException":
                raise
            raise unreadable(reading.read_as.format, error) from None
    grid.columns = [
        column for column in grid.columns if column.name or not is_blank(column.cells).all()
    ]
    if not grid.columns or grid.lines.is_empty():
        raise no_rows()
    check_shape(reading.limits, len(grid.lines), len(grid.columns))
    _name_unnamed(grid)
    _check_cell_lengths(grid, reading)
    return grid


def _signature(file: BinaryIO) -> bytes:
    file.seek(0)
    signature = file.read(4)
    file.seek(0)
    return signature


@contextmanager
def _unzipped(file: BinaryIO, reading: Reading) -> Iterator[BinaryIO]:
    if not _signature(file).startswith(_GZIP):
        yield file
        return
    reading.read_as.compression = "gzip"
    with (
        TemporaryFile(dir=temporary_folder()) as plain,
        gzip.GzipFile(fileobj=file, mode="rb") as packed,
    ):
        try:
            while block := packed.read(2**20):
                plain.write(block)
                check_bytes(reading.limits, plain.tell())
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise unreadable("gzip", error) from None
        yield plain


def _read_format(file: BinaryIO, reading: Reading) -> Grid:
    signature = _signature(file)
    if not signature:
        raise no_rows()
    for start, what in _FOREIGN.items():
        if signature.startswith(start):
            raise refusal("unknown_format", f"The file is {what}. Save it as CSV, xlsx or Parquet.")
    asked = reading.options.format
    kind = asked or _SIGNATURES.get(signature)
    if kind in _BINARY_READERS:
        _settle_format(kind, reading)
        return _BINARY_READERS[kind](file, reading)
    with decoded(file, reading) as stream:
        kind = asked or ("csv" if reading.options.delimiter else _text_format(stream))
        _settle_format(kind, reading)
        return _TEXT_READERS.get(kind, read_delimited)(stream, reading)


def _text_format(stream: TextIO) -> Format:
    rewind(stream)
    # Skip comments, so that JSON after one is refused as JSON rather than read as a ragged CSV.
    head = re.sub(r"\A(?:\s*+(?://|#|```)[^\r\n]*+)*+\s*", "", stream.read(2**20))
    lines = filter(None, (line[0].strip() for line in re.finditer(r"[^\r\n]+", head)))
    if re.match(r'\[\s*(\{|\[|\]\s*$)|\{\s*["}]', head):
        first, *rest = islice(lines, 2)
        return "jsonl" if rest and _is_object(first) else "json"
    if re.match(r"<(\?xml|!doctype|html|table)", head, re.IGNORECASE):
        raise refusal("unknown_format", "The file is HTML or XML. Save it as CSV or xlsx.")
    first = next((line for line in lines if not line.startswith("%")), "")
    return "arff" if first.lower().startswith(("@relation", "@attribute")) else "csv"


def _is_object(line: str) -> bool:
    try:
        return isinstance(json.loads(line, parse_int=str), dict)
    except (ValueError, RecursionError):
        return False


def _settle_format(kind: Format, reading: Reading) -> None:
    reading.read_as.format = kind
    for option, formats in _FORMATS_OF_OPTION.items():
        if kind not in formats and getattr(reading.options, option) is not None:
            raise invalid_field(option, f"This option does not apply to {kind}. Leave it out.")


def _name_unnamed(grid: Grid) -> None:
    taken = {column.name for column in grid.columns}
    for position, column in enumerate(grid.columns, 1):
        if not column.name:
            column.name, column.is_named = f"c{position}", False
            while column.name in taken:
                column.name += "_"


def _check_cell_lengths(grid: Grid, reading: Reading) -> None:
    limit, what = reading.limits.max_cell_length, "characters in a cell"
    for column in grid.columns:
        if len(column.name) > limit:
            raise past_limit(reading.limits, "max_cell_length", what)
        if column.cells.dtype == pl.String and (column.cells.str.len_bytes() > limit).any():
            for row in (column.cells.str.len_chars() > limit).arg_true().head(1):
                raise past_limit(
                    reading.limits, "max_cell_length", what, grid.lines[row], column.name
                )
