"""Lets any number of requests wait for their jobs, sharing one query and holding no threads."""

import asyncio
import contextlib
import time
from dataclasses import dataclass, field

from sqlalchemy import select

from netfit_service.db import UNAVAILABLE, Database
from netfit_service.jobs.orm import ACTIVE, JobRow

# Most jobs are short, so the pause between queries grows with the time already waited.
_SHORTEST_PAUSE, _LONGEST_PAUSE, _SHARE_OF_WAIT = 0.02, 0.25, 0.1


@dataclass(eq=False)
class _Waiter:
    job_id: str
    since: float = field(default_factory=time.monotonic)
    over: asyncio.Event = field(default_factory=asyncio.Event)


class JobWatcher:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiters: set[_Waiter] = set()
        self._waiter_added = asyncio.Event()
        self._watching: asyncio.Task[None] | None = None

    async def wait(self, job_id: str, seconds: float) -> None:
        """Return once the job has ended or is gone, or after `seconds`."""
        waiter = _Waiter(job_id)
        self._waiters.add(waiter)
        self._waiter_added.set()
        if self._watching is None or self._watching.done():
            self._watching = asyncio.create_task(self._watch())
        try:
            await _wait_for(waiter.over, seconds)
        finally:
            self._waiters.remove(waiter)

    def release_all(self) -> None:
        """End every wait now, so that none holds up a server that is stopping."""
        for waiter in self._waiters:
            waiter.over.set()

    async def _watch(self) -> None:
        while waiters := list(self._waiters):
            self._waiter_added.clear()
            # Jobs survive an outage, so the waiting goes on through one.
            with contextlib.suppress(*UNAVAILABLE):
                active = await asyncio.to_thread(self._active, {one.job_id for one in waiters})
                for waiter in waiters:
                    if waiter.job_id not in active:
                        waiter.over.set()
            waited = time.monotonic() - max(waiter.since for waiter in waiters)
            await asyncio.sleep(_SHORTEST_PAUSE)
            await _wait_for(self._waiter_added, min(_SHARE_OF_WAIT * waited, _LONGEST_PAUSE))

    def _active(self, job_ids: set[str]) -> set[str]:
        with self._database.reading() as session:
            query = select(JobRow.id).where(JobRow.id.in_(job_ids), JobRow.status.in_(ACTIVE))
            return set(session.scalars(query))


async def _wait_for(event: asyncio.Event, seconds: float) -> None:
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(event.wait(), seconds)
