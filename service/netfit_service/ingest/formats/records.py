"""JSON records and JSON Lines.

Numbers stay as they were written, so a column is typed by the same rules as in a CSV.
"""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, TextIO

import polars as pl

from netfit_service.ingest.formats.counting import check_json_size, check_row_count, filled_lines
from netfit_service.ingest.formats.text import BLOCK_LENGTH, lines_of, rewind
from netfit_service.ingest.grid import Column, Grid, Reading
from netfit_service.ingest.limits import check_shape, past_limit
from netfit_service.ingest.names import tidy
from netfit_service.ingest.problems import quoted, refusal

_BATCH_ROWS = 20_000
# These match the text around the items of a document that is a single list of records.
_OPENING = re.compile(r"[ \t\r\n]*\[[ \t\r\n]*(?={)")
_AFTER_ITEM = re.compile(r"[ \t\r\n]*(?:(,)[ \t\r\n]*|\][ \t\r\n]*\Z)")


def read_json(stream: TextIO, reading: Reading) -> Grid:
    def blocks() -> Iterator[bytes]:
        rewind(stream)
        return iter(lambda: stream.read(BLOCK_LENGTH).encode("ascii", "replace"), b"")

    check_json_size(blocks, reading.limits)
    rewind(stream)
    text = stream.read()
    records = (
        _items(text, reading) if _OPENING.match(text) else _records(_parse(text, reading), reading)
    )
    return _grid(enumerate(records, 1), reading, depth=2)


def read_json_lines(stream: TextIO, reading: Reading) -> Grid:
    def records() -> Iterator[tuple[int, Any]]:
        rewind(stream)
        numbered = enumerate(lines_of(stream), 1)
        return ((row, _parse(line, reading, row)) for row, line in numbered if line.strip())

    fewest_columns = len(_grid(islice(records(), 1), reading, depth=1).columns)
    rewind(stream)
    check_row_count(stream, reading.limits, fewest_columns, filled_lines)
    return _grid(records(), reading, depth=1)


class _RepeatedKeyError(Exception):
    pass


class _Fraction(str):
    """A number with a point or an exponent, as opposed to text that looks like one."""

    __slots__ = ()


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(members := dict(pairs)) < len(pairs):
        raise _RepeatedKeyError(Counter(key for key, _ in pairs).most_common(1)[0][0])
    return members


_DECODER = json.JSONDecoder(
    parse_float=_Fraction, parse_int=str, parse_constant=str, object_pairs_hook=_object
)


def _parse(text: str, reading: Reading, row: int | None = None) -> Any:
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        near = quoted(text[max(0, error.pos - 10) : error.pos + 10])
        message = (
            f"The JSON is not valid at character {error.colno}, in {near}: {error.msg}. Mend it, "
            "or set `format` if the file is of another kind."
        )
        raise refusal("invalid_json", message, row or error.lineno) from None
    except RecursionError:
        raise past_limit(reading.limits, "max_json_depth", "levels of nesting", row) from None
    except _RepeatedKeyError as error:
        message = "One object has this key twice. Rename one of them."
        raise refusal("repeated_column", message, row, error.args[0]) from None


def _items(text: str, reading: Reading) -> Iterator[Any]:
    """Yield a list's items one at a time, as parsed objects take far more memory than text."""
    mark = _OPENING.match(text)
    with suppress(json.JSONDecodeError, RecursionError, _RepeatedKeyError):
        while mark:
            item, end = _DECODER.raw_decode(text, mark.end())
            yield item
            if (mark := _AFTER_ITEM.match(text, end)) and not mark[1]:
                return
    _parse(text, reading)  # Parsing the whole text raises an error that locates the fault.


def _records(document: Any, reading: Reading) -> Iterable[Any]:
    """Return the rows of a list of records, or of the other shapes that pandas and R write."""
    if isinstance(document, list):
        return document
    if not isinstance(document, dict):
        return [document]
    names, data = document.get("columns"), document.get("data")
    if isinstance(names, list) and isinstance(data, list):
        return (_named(names, cells, row) for row, cells in enumerate(data, 1))
    lists = [value for value in document.values() if isinstance(value, list)]
    tables = [rows for rows in lists if rows and isinstance(rows[0], dict)]
    if len(tables) == 1:
        return tables[0]
    if lists and len(lists) == len(document) and len(set(map(len, lists))) == 1 and not tables:
        return (dict(zip(document, cells, strict=True)) for cells in zip(*lists, strict=True))
    if lists or all(isinstance(value, dict) for value in document.values()):
        raise refusal(
            "unreadable_file",
            "The JSON does not show which part is the table. Send a list of records, such as "
            '[{"x": 1, "y": 2}]; pandas writes one with orient="records".',
        )
    return [document]


def _named(names: list[Any], cells: Any, row: int) -> dict[str, Any]:
    if not isinstance(cells, list) or len(cells) != len(names):
        raise refusal("ragged_row", f"The row must be a list of {len(names)} values.", row)
    if len(record := dict(zip(map(str, names), cells, strict=True))) < len(names):
        repeated = Counter(map(str, names)).most_common(1)[0][0]
        raise refusal("repeated_column", "Two columns have this name. Rename one.", None, repeated)
    return record


def _grid(records: Iterable[tuple[int, Any]], reading: Reading, depth: int) -> Grid:
    positions: dict[str, int] = {}
    with_lists: set[str] = set()
    with_fractions: set[str] = set()
    batches: list[pl.DataFrame] = []
    rows: list[dict[int, str | None]] = []
    lines: list[int] = []
    for line, record in records:
        if not isinstance(record, dict):
            message = f'{quoted(record)} is not a record. Write each row like {{"x": 1, "y": 2}}.'
            raise refusal("unreadable_file", message, line)
        row: dict[int, str | None] = {}
        for name, value in _flattened(record, "", depth, line, reading):
            if isinstance(value, list):
                with_lists.add(name)
            elif isinstance(value, _Fraction):
                with_fractions.add(name)
            position = positions.setdefault(name, len(positions))
            if position in row:
                raise refusal("repeated_column", "The record has this key twice.", line, name)
            row[position] = value if value is None or isinstance(value, str) else json.dumps(value)
        rows.append(row)
        lines.append(line)
        check_shape(reading.limits, len(lines), len(positions))
        if len(rows) == _BATCH_ROWS:
            batches.append(_batch(rows, len(positions)))
            rows.clear()
    frame = pl.concat([*batches, _batch(rows, len(positions))], how="diagonal")
    columns = [
        Column(
            name,
            frame[str(position)],
            "text" if name in with_lists else None,
            has_stored_fractions=name in with_fractions,
        )
        for name, position in positions.items()
    ]
    return Grid(columns, pl.Series(lines, dtype=pl.UInt32))


def _batch(rows: list[dict[int, str | None]], width: int) -> pl.DataFrame:
    # Column 0 is always there, so that records with no keys still count as rows.
    return pl.DataFrame(
        [pl.Series(str(at), [row.get(at) for row in rows], pl.String) for at in range(width or 1)]
    )


def _flattened(
    record: dict[str, Any], prefix: str, depth: int, line: int, reading: Reading
) -> Iterator[tuple[str, Any]]:
    """Yield the record's values with their column names. `{"a": {"b": 1}}` gives `a.b`."""
    for key, value in record.items():
        name = prefix + tidy(key)
        if isinstance(value, dict | list) and _is_deeper(
            value, reading.limits.max_json_depth - depth
        ):
            raise past_limit(reading.limits, "max_json_depth", "levels of nesting", line, name)
        if isinstance(value, dict):
            yield from _flattened(value, f"{name}.", depth + 1, line, reading)
        else:
            yield name, value


def _is_deeper(value: Any, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    members = value.values() if isinstance(value, dict) else value
    return levels <= 0 or any(_is_deeper(member, levels - 1) for member in members)
