"""From an uploaded file to a stored dataset."""

import re

from netfit_service.datasets.chunks import chunks_of, contents_of
from netfit_service.datasets.operations import store
from netfit_service.datasets.parsing import Parsers
from netfit_service.datasets.schemas import MAX_NAME_LENGTH, Dataset, UploadOptions
from netfit_service.db import Database
from netfit_service.ingest.formats.detection import is_packed
from netfit_service.ingest.limits import TableLimits
from netfit_service.ingest.reader import read_table
from netfit_service.routing.uploads import Upload

_LIGHT_BYTES = 2**19
_LIGHT_LINE_BYTES = 1000


def is_heavy(upload: Upload) -> bool:
    """Whether reading the file could take enough time or memory for other requests to feel it."""
    if upload.file.seek(0, 2) > _LIGHT_BYTES or is_packed(upload.file):
        return True
    # Each column costs a millisecond or two, however few its rows.
    upload.file.seek(0)
    return any(len(line) > _LIGHT_LINE_BYTES for line in upload.file.read().splitlines())


def add_dataset(
    database: Database,
    parsers: Parsers,
    upload: Upload,
    options: UploadOptions,
    limits: TableLimits,
) -> Dataset:
    name = options.name or _name_from(upload.filename or "")
    if is_heavy(upload):
        with parsers.parsed(upload.file, options, limits) as (contents, chunks):
            return store(database, name, contents, chunks)
    table = read_table(upload.file, options, limits)
    return store(database, name, contents_of(table), chunks_of(table.grid))


def _name_from(filename: str) -> str:
    base = re.split(r"[/\\]", filename)[-1][: 2 * MAX_NAME_LENGTH]
    stem = re.sub(r"(\.[a-z][a-z0-9]{0,6})?(\.gz)?$", "", base, count=1, flags=re.IGNORECASE)
    return "".join(filter(str.isprintable, stem)).strip()[:MAX_NAME_LENGTH] or "dataset"
