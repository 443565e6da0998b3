"""Refusing text with too many rows before any of them takes memory."""

from collections.abc import Callable, Iterator
from typing import TextIO

import polars as pl

from netfit_service.ingest.formats.text import blocks_of
from netfit_service.ingest.limits import TableLimits, check_shape


def check_row_count(
    stream: TextIO,
    limits: TableLimits,
    width: int,
    count_rows: Callable[[str], int],
    spare: int = 0,
) -> None:
    """Of the rest of the stream, less `spare` rows. `count_rows` is for one block of lines.

    Each bound is cheaper than the next, and most files need only the first.
    """
    most = min(limits.max_rows, limits.max_cells // max(width, 1)) + spare
    start = stream.tell()

    def blocks() -> Iterator[str]:
        stream.seek(start)
        return blocks_of(stream)

    def has_too_many(count: Callable[[str], int]) -> bool:
        total = 0
        return any((total := total + count(block)) > most for block in blocks())

    may_have = stream.seek(0, 2) > most * width and has_too_many(_line_ends)
    if may_have and has_too_many(count_rows):
        check_shape(limits, most - spare + 1, width)
    stream.seek(start)


def filled_lines(block: str, blanks: str = "") -> int:
    """How many lines have more than white space and these characters."""
    marks = "".join(rf"\x{ord(mark):02x}" for mark in blanks)
    pattern = rf"[^\s{marks}][^\r\n]*"
    return int(pl.Series([block]).str.count_matches(pattern)[0])


def _line_ends(block: str) -> int:
    return block.count("\n") or block.count("\r")
