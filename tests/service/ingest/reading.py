"""Short ways for tests to read a table and to look at the result."""

from io import BytesIO

import pytest

from netfit_service.errors import ProblemError
from netfit_service.ingest.limits import TableLimits
from netfit_service.ingest.options import ReadOptions
from netfit_service.ingest.reader import read_table


def as_bytes(content):
    return content.encode() if isinstance(content, str) else content


def read(content, limits=None, **options):
    limits = TableLimits(**limits or {})
    return read_table(BytesIO(as_bytes(content)), ReadOptions(**options), limits)


def values(content, **options):
    return {column.name: column.cells.to_list() for column in read(content, **options).grid.columns}


def types(content, **options):
    return {column.name: column.type for column in read(content, **options).grid.columns}


def warnings(content, **options):
    return [warning.code for warning in read(content, **options).warnings]


def refused(content, **options):
    with pytest.raises(ProblemError) as caught:
        read(content, **options)
    return caught.value


def place(error):
    return error.code, error.errors[0].row, error.errors[0].column
