"""Manages SQLite's disk space, so that deleting frees space and works even on a full disk."""

import logging
import os
import shutil
import sqlite3
import threading
import time
from contextlib import closing, suppress
from pathlib import Path

logger = logging.getLogger(__name__)

_MIB = 2**20
# Enough space to log a delete, and to checkpoint what the log held when the disk filled.
_RESERVE_BYTES = 16 * _MIB
_STEP = "PRAGMA incremental_vacuum(512); PRAGMA wal_checkpoint"
# The file shrinks only once its log is emptied, which any reader can prevent for a moment.
_TRIES, _SECONDS_BETWEEN_TRIES = 30, 0.5
_INCREMENTAL = 2


class SqliteFile:
    """The database file, with a reserve file beside it that holds disk space for deletes.

    Even a delete must write to the log, so on a full disk the reserve is released to make room.
    """

    def __init__(self, path: Path, timeout_seconds: float) -> None:
        self.path = path
        self._timeout_seconds = timeout_seconds
        self._reserve = Path(f"{path}-reserve")
        self._shrinking, self._queued = threading.Lock(), threading.Lock()

    def set_modes(self) -> None:
        """Turn on incremental vacuum and WAL mode, which SQLite stores in the file.

        Two processes that do this at once can both fail.
        """
        self.release_reserve_if_full()
        with closing(self._connect()) as connection:
            if connection.execute("PRAGMA auto_vacuum").fetchone()[0] != _INCREMENTAL:
                try:
                    connection.executescript("PRAGMA auto_vacuum = INCREMENTAL; VACUUM")
                except sqlite3.OperationalError as error:
                    logger.warning(
                        "%s cannot shrink until a start rewrites it: %s", self.path, error
                    )
            connection.execute("PRAGMA journal_mode = WAL")

    def grow_reserve(self) -> None:
        """Grow the reserve only into spare space, as another process may just have released it."""
        self._fill_reserve(leaving=_RESERVE_BYTES)

    def release_reserve_if_full(self) -> None:
        if self._free_bytes() < _RESERVE_BYTES:
            self._reserve.unlink(missing_ok=True)

    def shrink_soon(self) -> None:
        """Shrink the file in the background, or at once if the reserve has been released.

        In that case something else could take the reserve's space during a delay.
        """
        if not self._reserve.exists():
            self.shrink()
        # At most one thread waits for its turn, and it covers all deletes made until then.
        elif self._queued.acquire(blocking=False):
            threading.Thread(target=self._shrink_in_turn, daemon=True).start()

    def shrink(self, tries: int = _TRIES) -> None:
        """Give free pages back to the disk, and then take the reserve again."""
        try:
            self._shrink()
        except sqlite3.Error as error:
            if tries > 1:
                again = threading.Timer(_SECONDS_BETWEEN_TRIES, self.shrink, [tries - 1])
                again.daemon = True
                again.start()
            else:
                message = "%s did not shrink, and will at the next delete: %s"
                logger.warning(message, self.path, error)

    def _shrink_in_turn(self) -> None:
        with self._shrinking:
            self._queued.release()
        self.shrink()

    def _shrink(self) -> None:
        with self._shrinking, closing(self._connect()) as connection:
            # Each step needs little disk, and lets other writers in after it.
            while _can_shrink(connection):
                began = time.monotonic()
                self.release_reserve_if_full()
                connection.executescript(_STEP)
                time.sleep(min(time.monotonic() - began, 0.1))
            # Waiting long for readers would hold up every writer.
            connection.execute("PRAGMA busy_timeout = 100")
            if connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                raise sqlite3.OperationalError("another connection is still using the log")
        with closing(self._connect()) as connection:
            # The write lock ensures that no delete is using the space.
            connection.execute("BEGIN IMMEDIATE")
            self._fill_reserve(leaving=0)

    def _fill_reserve(self, leaving: int) -> None:
        """Grow the reserve in step with the database, so that a small database stays small."""
        with suppress(OSError):
            held = _size(self.path) + _size(Path(f"{self.path}-wal"))
            lacking = min(held // _MIB * _MIB, _RESERVE_BYTES) - _size(self._reserve)
            if (more := min(lacking, self._free_bytes() - leaving)) > 0:
                with self._reserve.open("ab") as file:
                    # Zeros would take no space on a disk that compresses.
                    file.write(os.urandom(more))

    def _free_bytes(self) -> int:
        return shutil.disk_usage(self.path.parent).free

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(self.path, timeout=self._timeout_seconds)


def _can_shrink(connection: sqlite3.Connection) -> bool:
    query = "SELECT freelist_count AND auto_vacuum FROM pragma_freelist_count, pragma_auto_vacuum"
    return bool(connection.execute(query).fetchone()[0])


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0
