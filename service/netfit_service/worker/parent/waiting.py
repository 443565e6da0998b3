"""Notices when a job waits in the queue because no slot is free."""

import time

from netfit_service.db import Database
from netfit_service.jobs.queue import is_a_job_waiting


class QueueWatch:
    """A free slot takes a job within moments, so only a queue that stays filled counts."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._since: float | None = None

    def has_waited(self, seconds: float) -> bool:
        with self._database.reading() as session:
            is_waiting, now = is_a_job_waiting(session), time.monotonic()
        self._since = (self._since or now) if is_waiting else None
        return self._since is not None and now - self._since >= seconds
