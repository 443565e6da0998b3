"""Gathers the rows to be logged, and writes them in batches, off the path of the answers."""

import contextlib
import logging
import threading
import time
from collections.abc import Iterator

from sqlalchemy.exc import IntegrityError

from netfit_service.db import UNAVAILABLE, Database, log_outage
from netfit_service.models.loaded import LoadedModel
from netfit_service.serving.log import chunks
from netfit_service.serving.log.entries import Entry, frame_of

logger = logging.getLogger(__name__)

WRITE_SECONDS, TIDY_SECONDS, SWEEP_SECONDS, LAST_WRITE_SECONDS = 0.5, 5.0, 3600.0, 60.0
# Rows wait in about this much memory, and in the second amount during an outage. More are dropped.
MOST_WAITING_BYTES, MOST_BYTES_IN_OUTAGE, ENTRY_BYTES = 2**30, 2**26, 1500


class Logbook:
    """`written` and `dropped` count this process's rows."""

    def __init__(self, database: Database, retention: chunks.Retention) -> None:
        self.retention, self.written, self.dropped = retention, 0, 0
        self._database = database
        self._waiting: dict[str, tuple[LoadedModel, list[Entry]]] = {}
        self._size, self._has_failed = 0, False
        self._untidy: set[str] = set()
        # A request takes only the first, which is never held while the database is asked.
        self._adding, self._writing = threading.Lock(), threading.Lock()

    def add(self, loaded: LoadedModel, entry: Entry | None) -> None:
        if entry is None or not len(entry.ids):
            return
        with self._adding:
            if self._size > (MOST_BYTES_IN_OUTAGE if self._has_failed else MOST_WAITING_BYTES):
                self.dropped += len(entry.ids)
                return
            self._size += _size_of(entry)
            self._waiting.setdefault(loaded.id, (loaded, []))[1].append(entry)

    @property
    def waiting(self) -> int:
        with self._adding:
            return sum(len(one.ids) for _, own in self._waiting.values() for one in own)

    def tidy_soon(self, name: str) -> None:
        self._untidy.add(name)

    def write(self) -> None:
        """Store all that waits, and block until then. In an outage, the rest waits on."""
        with self._writing:
            for model_id, (loaded, entries) in list(self._waiting.items()):
                batch = entries[:]
                try:
                    self._store(loaded, batch)
                except UNAVAILABLE:
                    self._has_failed = True
                    raise
                except Exception as error:
                    self.dropped += sum(len(one.ids) for one in batch)
                    # The model may have been deleted since it was asked.
                    if not isinstance(error, IntegrityError):
                        logger.exception("Predictions of %s could not be logged.", loaded.ref)
                size, self._has_failed = sum(map(_size_of, batch)), False
                with self._adding:
                    del entries[: len(batch)]
                    self._size -= size
                    if not entries:
                        del self._waiting[model_id]

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        stopped = threading.Event()
        # They are daemons, so that a database that hangs cannot keep the process from ending.
        writer, tidier = (
            threading.Thread(target=work, args=(stopped,), name="log", daemon=True)
            for work in (self._keep_writing, self._keep_tidy)
        )
        writer.start()
        tidier.start()
        try:
            yield
        finally:
            stopped.set()
            writer.join(LAST_WRITE_SECONDS)
            if lost := self.waiting:
                logger.warning("%d predictions could not be logged before the stop.", lost)

    def _store(self, loaded: LoadedModel, batch: list[Entry]) -> None:
        frame = frame_of(loaded.model, batch)
        rows = list(chunks.packed(loaded.name, loaded.id, frame))
        with self._database.writing() as session:
            session.add_all(rows)
        self.written += frame.height
        self.tidy_soon(loaded.name)

    def _keep_writing(self, stopped: threading.Event) -> None:
        is_last = False
        while not is_last:
            is_last = stopped.wait(WRITE_SECONDS)
            try:
                self.write()
            except UNAVAILABLE as error:
                log_outage(error)

    def _keep_tidy(self, stopped: threading.Event) -> None:
        next_sweep = 0.0
        while not stopped.wait(TIDY_SECONDS):
            try:
                # Rows also grow too old in a log that nobody writes to.
                if time.monotonic() > next_sweep:
                    self._untidy.update(chunks.names_logged(self._database))
                    next_sweep = time.monotonic() + SWEEP_SECONDS
                for name in list(self._untidy):
                    self._untidy.discard(name)
                    chunks.tidy(self._database, name, self.retention)
            except Exception as error:
                log_outage(error)


def _size_of(entry: Entry) -> int:
    cells = entry.prediction.cells
    texts = (getattr(column, "levels", ()) for column in entry.spelt.values())
    spelt = sum(len(str(level)) for levels in texts for level in levels) if entry.spelt else 0
    return ENTRY_BYTES + spelt + (0 if cells is None else cells.nbytes)
