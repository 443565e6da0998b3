"""What the parser of xlsx must be spared, or does not tell: both are found in the archive's XML."""

import re
import zipfile
import zlib
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import PurePosixPath
from typing import IO, BinaryIO
from xml.etree import ElementTree

import polars as pl

from netfit_service.ingest.grid import Reading
from netfit_service.ingest.limits import check_bytes
from netfit_service.ingest.problems import quoted, refusal, unreadable

_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, ElementTree.ParseError),
    *(EOFError, LookupError, OSError, RuntimeError, ValueError),
)
_FILLED_CELL = r'<(?:\w+:)?c\s[^>]*?\br="[A-Z]+[0-9]+"(?:[^>]*[^/>])?>'
_MERGED_DOWN = re.compile(rb'mergeCell ref="([A-Z]+)([0-9]{1,7}):[A-Z]+(?!\2")([0-9]{1,7})"')
# Up to an error cell's value, past any formula.
_ERROR_VALUE = re.compile(rb'( t="e"[^<]*+(?:</?(?:\w+:)?f\b[^<]*+)*+<(?:\w+:)?v>)[^<]*+')
# Format 46 is the built-in [h]:mm:ss.
_ELAPSED_FORMAT = re.compile(rb'numFmtId="46"|\[(h+|m+|s+)\]', re.IGNORECASE)


@dataclass
class SheetNotes:
    # The first and last rows of each cell that is merged across rows, by its column's position.
    merged: dict[int, list[tuple[int, int]]] = field(default_factory=dict)
    error_cells: int = 0
    # The last row that has a filled cell, and how many columns have any.
    height: int = 0
    width: int = 0


@dataclass(frozen=True)
class Workbook:
    content: bytes
    notes: dict[str, SheetNotes]
    may_hold_durations: bool


def open_workbook(file: BinaryIO, reading: Reading) -> Workbook:
    try:
        with zipfile.ZipFile(file) as archive:
            notes = _inspect(archive, reading)
            has_styles = "xl/styles.xml" in archive.namelist()
            styles = archive.read("xl/styles.xml") if has_styles else b""
            file.seek(0)
            has_errors = any(sheet.error_cells for sheet in notes.values())
            content = _with_plain_errors(archive) if has_errors else file.read()
    except _DAMAGE as error:
        raise unreadable("xlsx", error) from None
    return Workbook(content, notes, bool(_ELAPSED_FORMAT.search(styles)))


def _inspect(archive: zipfile.ZipFile, reading: Reading) -> dict[str, SheetNotes]:
    if "xl/workbook.xml" not in archive.namelist():
        raise refusal(
            "unknown_format",
            "The file is a zip archive, but not an xlsx workbook. Send the table in it, "
            "plain or gzipped, or save it as xlsx or CSV.",
        )
    check_bytes(reading.limits, sum(member.file_size for member in archive.infolist()))
    names, notes = _sheet_names(archive), {}
    for member in archive.infolist():
        with archive.open(member) as content:
            name = names.get(PurePosixPath(member.filename).name.lower())
            if name is not None:
                notes[name] = _inspect_sheet(content, name)
            # Reading to the end proves the size that the archive states.
            while content.read(2**22):
                pass
    return notes


def _sheet_names(archive: zipfile.ZipFile) -> dict[str, str]:
    """By the name of each sheet's file, in lower case."""
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    files = {link.get("Id"): PurePosixPath(link.get("Target", "")).name.lower() for link in links}
    return {
        files[value]: sheet.attrib["name"]
        for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        for key, value in sheet.items()
        if key.endswith("}id") and value in files
    }


def _inspect_sheet(sheet: IO[bytes], name: str) -> SheetNotes:
    """Refuses a sheet with a cell far from the rest: the parser allocates all that lies between."""
    notes, count, rows, used = SheetNotes(), 0, 0, set[int]()
    merged: list[tuple[bytes, bytes, bytes]] = []
    while block := sheet.read(2**22):
        merged += _MERGED_DOWN.findall(block)
        notes.error_cells += block.count(b' t="e"')
        tags = pl.Series([block.decode(errors="replace")]).str.extract_all(_FILLED_CELL)[0]
        count += len(tags)
        for letters in tags.str.extract(r'\br="([A-Z]+)').unique():
            used.add(_column_number(letters))
        numbers = tags.str.extract(r'\br="[A-Z]+([0-9]+)').cast(pl.Float64)
        rows = max(rows, int(numbers.to_numpy().max(initial=0).clip(max=2**40)))
    notes.height, notes.width, columns = rows, len(used), max(used, default=0)
    if rows * columns > max(10**7, 20 * count):
        raise refusal(
            "sparse_sheet",
            f"The sheet {quoted(name)} reaches to row {rows:,} and column {columns:,}, but is "
            "almost empty. Delete the stray cells outside its table.",
        )
    first_column = min(used, default=1)
    for column, first, last in merged:
        position = _column_number(column.decode()) - first_column
        notes.merged.setdefault(position, []).append((int(first), int(last)))
    return notes


def _column_number(letters: str) -> int:
    return int(sum(26**at * (ord(c) - 64) for at, c in enumerate(letters[:-9:-1])))


def _with_plain_errors(archive: zipfile.ZipFile) -> bytes:
    """The workbook with #N/A for each error, as the parser refuses newer ones such as #SPILL!."""
    copy = BytesIO()
    with zipfile.ZipFile(copy, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as mended:
        for name in dict.fromkeys(archive.namelist()):
            mended.writestr(name, _ERROR_VALUE.sub(rb"\1#N/A", archive.read(name)))
    return copy.getvalue()
