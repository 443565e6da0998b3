"""Reads an uploaded file and stores it as a dataset."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle, send_handle

from netfit_service.datasets.chunks import Chunk, chunks_of, contents_of
from netfit_service.datasets.operations import Filing, store, stored_before
from netfit_service.datasets.schemas import MAX_NAME_LENGTH, Dataset, UploadOptions
from netfit_service.db import Database
from netfit_service.errors import ProblemError
from netfit_service.ingest.formats.detection import is_packed
from netfit_service.ingest.grid import ReadTable
from netfit_service.ingest.limits import TableLimits
from netfit_service.ingest.reader import read_table
from netfit_service.processes.tasks import ChildProcess, ProcessDiedError
from netfit_service.routing.attendance import next_message
from netfit_service.routing.idempotency import Claim, once
from netfit_service.routing.lanes import Lane
from netfit_service.routing.uploads import Upload

_LIGHT_BYTES = 2**19
_LIGHT_LINE_BYTES = 1000


def is_heavy(upload: Upload) -> bool:
    """Whether reading the file could take enough time or memory to slow other requests."""
    if upload.file.seek(0, 2) > _LIGHT_BYTES or is_packed(upload.file):
        return True
    # Each column costs a millisecond or two, however few its rows.
    upload.file.seek(0)
    return any(len(line) > _LIGHT_LINE_BYTES for line in upload.file.read().splitlines())


def add_dataset(
    database: Database,
    lane: Lane,
    upload: Upload,
    options: UploadOptions,
    limits: TableLimits,
    key: str | None = None,
) -> Dataset:
    claim = Claim.of(key, lambda: [options.model_dump(exclude_defaults=True), _digest(upload)])
    filing = Filing(options.name or _name_from(upload.filename or ""), options.tag, claim)
    return once(
        lambda: stored_before(database, claim),
        lambda: _read_and_store(database, lane, upload, filing, options, limits),
    )


def _digest(upload: Upload) -> str:
    """Hash only the file, since a multipart form's boundary changes with each retry."""
    digest = hashlib.sha256()
    upload.file.seek(0)
    while block := upload.file.read(2**20):
        digest.update(block)
    return digest.hexdigest()


def _read_and_store(
    database: Database,
    lane: Lane,
    upload: Upload,
    filing: Filing,
    options: UploadOptions,
    limits: TableLimits,
) -> Dataset:
    if not is_heavy(upload):
        table = read_table(upload.file, options, limits)
        return store(database, filing, contents_of(table), chunks_of(table.grid))

    descriptor = upload.file.fileno()  # This moves a file that is still in memory to disk.
    upload.file.flush()
    try:
        with lane.child(_ReadFile(options, limits)) as child:
            with suppress(ConnectionError):  # If the child has died, `receive` will report why.
                send_handle(child.pipe, descriptor, None)
            return store_received(database, filing, child)
    except ProcessDiedError as death:
        if not (death.is_signal or death.is_out_of_memory):
            raise
        detail = (
            "The server ran out of memory reading the file. Unless it is damaged, send fewer rows "
            "or columns, or give the server more memory."
        )
        raise ProblemError(413, "table_too_large", detail) from None


@dataclass(frozen=True)
class _ReadFile:
    """A task for a child process, which receives an open file and sends back its table."""

    options: UploadOptions
    limits: TableLimits

    def run(self, pipe: Connection) -> None:
        with os.fdopen(recv_handle(pipe), "rb") as file:
            table = read_table(file, self.options, self.limits)
        send_table(pipe, table)


def send_table(pipe: Connection, table: ReadTable) -> None:
    """Send a table from a child process: its description, and then its chunks."""
    pipe.send(contents_of(table))
    for chunk in chunks_of(table.grid):
        pipe.send(chunk)


def store_received(database: Database, filing: Filing, child: ChildProcess) -> Dataset:
    """Store what the child sends with `send_table`, as it comes."""
    return store(database, filing, next_message(child), _chunks_from(child))


def _chunks_from(child: ChildProcess) -> Iterator[Chunk]:
    while isinstance(message := next_message(child), Chunk):
        yield message


def _name_from(filename: str) -> str:
    base = re.split(r"[/\\]", filename)[-1][: 2 * MAX_NAME_LENGTH]
    stem = re.sub(r"(\.[a-z][a-z0-9]{0,6})?(\.gz)?$", "", base, count=1, flags=re.IGNORECASE)
    return "".join(filter(str.isprintable, stem)).strip()[:MAX_NAME_LENGTH] or "dataset"
