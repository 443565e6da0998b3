"""Weka's ARFF: declared attributes, then delimited rows.

SciPy's reader gives no line numbers, and takes neither string attributes nor accented labels.
"""

import re
from dataclasses import replace
from itertools import islice
from typing import TextIO

from netfit_service.ingest.formats.delimited import read_rows
from netfit_service.ingest.formats.dialect import Dialect, find_dialect
from netfit_service.ingest.formats.text import lines_of, rewind
from netfit_service.ingest.grid import Grid, Reading
from netfit_service.ingest.layout.header import Record
from netfit_service.ingest.layout.start import HEAD_RECORDS, Layout
from netfit_service.ingest.limits import check_shape
from netfit_service.ingest.names import tidy
from netfit_service.ingest.options import ColumnType
from netfit_service.ingest.problems import no_rows, quoted, refusal

_ATTRIBUTE = re.compile(r"""@attribute\s+(?:'(.*?)'|"(.*?)"|([^\s{]+))\s*(\{|\w+)""", re.IGNORECASE)
_SINGLY_QUOTED = re.compile(r"""(?<![^,\s])'(?:[^'\\]|\\.)*+'(?![^,\s])""")
_TYPES: dict[str, ColumnType | None] = {
    "{": "categorical",
    "numeric": "numeric",
    "real": "numeric",
    "integer": "numeric",
    "date": "datetime",
    "string": None,
}


def read_arff(stream: TextIO, reading: Reading) -> Grid:
    rewind(stream)
    numbered = enumerate(map(str.strip, lines_of(stream)), 1)
    lines = ((number, line) for number, line in numbered if line and not line.startswith("%"))
    names, types = [], []
    for number, line in lines:
        if line.lower().startswith("@data"):
            break
        if not line.lower().startswith("@relation"):
            match = _ATTRIBUTE.match(line)
            if not match or match[4].lower() not in _TYPES:
                message = f"{quoted(line)} declares no numeric, nominal, string or date attribute."
                raise refusal("unreadable_file", message, number)
            names.append(tidy(match[1] or match[2] or match[3] or ""))
            types.append(_TYPES[match[4].lower()])
            check_shape(reading.limits, 0, len(names))
    head = list(islice(lines, HEAD_RECORDS))
    if not head or not names:
        raise no_rows()
    first_line, first = head[0]
    if first.startswith("{"):
        message = (
            "Sparse ARFF is not supported. Save the file with Weka's SparseToNonSparse filter."
        )
        raise refusal("unreadable_file", message, first_line)

    texts = [line for _, line in head]
    dialect = find_dialect(texts, "," if "," in first or len(names) == 1 else None)
    if dialect.quote == "'" or not any('"' in _SINGLY_QUOTED.sub("", text) for text in texts):
        dialect = Dialect(dialect.delimiter, "'", "\\")
    layout = Layout(names, [Record(first_line, [""] * len(names))], None)
    grid = read_rows(stream, replace(dialect, comment="%"), layout, reading)
    for column, declared in zip(grid.columns, types, strict=True):
        column.type = declared
        column.cells = column.cells.str.strip_chars().replace("?", None)
    return grid
