"""A search's use of one slot, and all that it writes.

Every write first checks that the allocation's row still exists. Recovery deletes the rows of a
worker that seems dead, so such a worker can write no more, and a search finishes once.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from netfit_service.db import Database, utc_now
from netfit_service.jobs import allocations, history, lifecycle
from netfit_service.jobs.orm import ACTIVE, AllocationRow, JobRow, TrialRow
from netfit_service.jobs.schemas import JobError
from netfit_service.jobs.workers import read_clock
from netfit_service.worker.messages import Ending, NextStep, SearchState, Update
from netfit_service.worker.parent.attempt import SupersededError

# A search's running time is updated this often. A gap that is longer than the second number means
# an outage or a crash, and counts only as that long.
CLOCK_SECONDS, _LONGEST_GAP = 1, 3


@dataclass(frozen=True)
class Allocation:
    database: Database
    id: str
    job_id: str
    spec: dict[str, Any]

    @classmethod
    def start(
        cls, database: Database, allocation_id: str, job_id: str, worker_id: str
    ) -> "Allocation | None":
        """None if the search has ended, or has no more use for this allocation."""
        with database.writing() as session:
            job = lifecycle.lock(session, job_id)
            if job is None or job.status not in ACTIVE:
                return None
            if job.status == "queued":
                job.status, job.attempts, job.started_at = "running", 1, utc_now()
                job.leaderboard = []
                session.add(AllocationRow(id=allocation_id, job_id=job_id, is_backfill=False))
            if (row := session.get(AllocationRow, allocation_id)) is None:
                return None
            if row.worker_id is not None:
                allocations.lose(database, session, job, [allocation_id], lifecycle.WORKER_LOST)
                return None
            if not any(allocation.worker_id for allocation in allocations.of_job(session, job)):
                job.clock_read_at = read_clock(session)
            row.worker_id = worker_id
            return cls(database, allocation_id, job_id, job.planned_spec)

    def read_state(self) -> SearchState:
        trials = select(TrialRow.number, TrialRow.trial, TrialRow.ended_at_seconds)
        trials = trials.where(TrialRow.job_id == self.job_id)
        with self.database.reading() as session:
            job = session.get(JobRow, self.job_id)
            rows = session.execute(trials.order_by(TrialRow.place)).all()
            self._check(session)
            assert job is not None
            return SearchState(
                ended={number: at for number, _, at in rows if at is not None},
                running=[trial for _, trial, at in rows if at is None],
                reported=_points_reported(job),
                seconds=_seconds_at(job, read_clock(session)),
                is_stopped=job.stop_requested,
            )

    def is_asked_to_stop(self) -> bool:
        query = select(JobRow.stop_requested).join(AllocationRow).where(AllocationRow.id == self.id)
        with self.database.reading() as session:
            asked = session.scalar(query)
        if asked is None:
            raise SupersededError
        return asked

    def update_clock(self) -> None:
        with self._writing():
            pass

    def claim(self, choice: NextStep, trial: dict[str, Any]) -> bool:
        """False if another allocation was quicker to take the trial's number."""
        with self._writing(choice) as (session, job):
            if taken := session.get(TrialRow, (job.id, trial["number"])):
                # It is ours if this is a retry, after a commit that only seemed to fail.
                return taken.allocation_id == self.id
            session.add(
                TrialRow(job_id=job.id, number=trial["number"], trial=trial, allocation_id=self.id)
            )
            allocations.offer_backfill(self.database, session, job)
            return True

    def is_slot_wanted(self, *, by_searches_too: bool) -> bool:
        with self.database.reading() as session:
            return allocations.is_a_job_waiting(session) or (
                by_searches_too and allocations.is_a_smaller_search_waiting(session, self.job_id)
            )

    def store_trial(self, outcome: bytes) -> None:
        with self._writing() as (session, job):
            self._end_trial(session, job, outcome)
            job.crashes = 0

    def record_crash(self, cause: JobError) -> None:
        """Once the search has a model, a crash in a trial fails only that trial."""
        with self._writing() as (session, job):
            if not (self._end_trial(session, job, b"") and job.leaderboard):
                lifecycle.count_crash(session, job, cause)

    def release(self, choice: NextStep | None = None) -> None:
        with self._writing(choice) as (session, job):
            allocations.end(self.database, session, job, [self.id])

    def finish(self, ending: Ending, choice: NextStep | None = None) -> None:
        with self._writing(choice) as (session, job):
            ending.store(session, job)

    def _end_trial(self, session: Session, job: JobRow, outcome: bytes) -> bool:
        """False if this allocation had no trial under way."""
        ended = select(TrialRow.place).where(TrialRow.job_id == job.id, TrialRow.place >= 0)
        place = len(session.scalars(ended).all())
        changed = session.scalar(
            update(TrialRow)
            .where(TrialRow.job_id == job.id, TrialRow.allocation_id == self.id)
            .values(
                allocation_id=None,
                outcome=outcome,
                place=place,
                ended_at_seconds=job.search_seconds,
            )
            .returning(TrialRow.number)
        )
        return changed is not None

    def _check(self, session: Session) -> None:
        if session.get(AllocationRow, self.id) is None:
            raise SupersededError

    @contextmanager
    def _writing(self, choice: NextStep | None = None) -> Iterator[tuple[Session, JobRow]]:
        with self.database.writing() as session:
            job = lifecycle.lock(session, self.job_id)
            self._check(session)
            assert job is not None
            now = read_clock(session)
            job.search_seconds, job.clock_read_at = _seconds_at(job, now), now
            if choice:
                _report(session, job, choice)
            if job.progress:
                fraction = min(job.search_seconds / self.spec["stopping"]["max_seconds"], 1.0)
                job.progress = {**job.progress, "fraction": fraction}
            yield session, job


def _seconds_at(job: JobRow, now: float) -> float:
    return job.search_seconds + min(max(now - job.clock_read_at, 0), _LONGEST_GAP)


def _points_reported(job: JobRow) -> int:
    return int(job.progress["iteration"]) + 1 if job.progress else 0


def _report(session: Session, job: JobRow, choice: NextStep) -> None:
    """Another allocation may have reported these trials, and later ones, in the meantime."""
    if points := [point for point in choice.points if point.iteration >= _points_reported(job)]:
        history.extend(session, job.id, points)
        job.progress = Update(points).progress().model_dump()
        job.leaderboard = choice.leaderboard
