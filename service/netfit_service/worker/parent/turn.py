"""One turn of a search in one slot, and all that it writes.

A turn's row is used once, and every write first checks that it is still there. So a turn that was
taken for dead can write no more, and a search finishes once.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from netfit_service.db import Database, utc_now
from netfit_service.jobs import history, lifecycle, turns
from netfit_service.jobs.orm import ACTIVE, JobRow, TrialRow, TurnRow
from netfit_service.jobs.schemas import JobError
from netfit_service.jobs.workers import read_clock
from netfit_service.worker.messages import Choice, News, SearchState, Trained
from netfit_service.worker.parent.attempt import SupersededError, store_model

# A running turn moves the search's clock on this often. Of a long silence, which means an outage
# or a death, only the beginning counts.
CLOCK_SECONDS, _LONGEST_SILENCE = 1, 3


@dataclass(frozen=True)
class Turn:
    database: Database
    id: str
    job_id: str
    spec: dict[str, Any]

    @classmethod
    def start(cls, database: Database, turn_id: str, job_id: str, worker_id: str) -> "Turn | None":
        """None if the search has ended, or has no more use for this turn."""
        with database.writing() as session:
            job = lifecycle.lock(session, job_id)
            if job is None or job.status not in ACTIVE:
                return None
            if job.status == "queued":
                job.status, job.attempts, job.started_at = "running", 1, utc_now()
                job.leaderboard = []
                session.add(TurnRow(id=turn_id, job_id=job_id, is_spare=False))
            if (row := session.get(TurnRow, turn_id)) is None:
                return None
            if row.worker_id is not None:
                turns.lose(database, session, job, [turn_id], lifecycle.WORKER_LOST)
                return None
            if not any(turn.worker_id for turn in turns.of_job(session, job)):
                job.clock_read_at = read_clock(session)
            row.worker_id = worker_id
            return cls(database, turn_id, job_id, job.planned_spec)

    def look(self) -> SearchState:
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
        query = select(JobRow.stop_requested).join(TurnRow).where(TurnRow.id == self.id)
        with self.database.reading() as session:
            asked = session.scalar(query)
        if asked is None:
            raise SupersededError
        return asked

    def keep_time(self) -> None:
        with self._writing():
            pass

    def claim(self, choice: Choice, trial: dict[str, Any]) -> bool:
        """False if another turn was quicker to take the trial's number."""
        with self._writing(choice) as (session, job):
            if taken := session.get(TrialRow, (job.id, trial["number"])):
                return taken.turn_id == self.id  # Only the answer to our commit was lost.
            session.add(
                TrialRow(job_id=job.id, number=trial["number"], trial=trial, turn_id=self.id)
            )
            turns.offer_spares(self.database, session, job)
            return True

    def is_slot_wanted(self, *, by_searches_too: bool) -> bool:
        with self.database.reading() as session:
            return turns.is_a_job_waiting(session) or (
                by_searches_too and turns.is_a_poorer_search_waiting(session, self.job_id)
            )

    def store(self, outcome: bytes) -> None:
        with self._writing() as (session, job):
            self._end_trial(session, job, outcome)
            job.setbacks = 0

    def note_death(self, cause: JobError) -> None:
        """A trial's death is only that trial's failure, once the search has a model."""
        with self._writing() as (session, job):
            if not (self._end_trial(session, job, b"") and job.leaderboard):
                lifecycle.survives_setback(session, job, cause)

    def leave(self, choice: Choice | None = None) -> None:
        with self._writing(choice) as (session, job):
            turns.end(self.database, session, job, [self.id])

    def succeed(self, choice: Choice, trained: Trained) -> None:
        with self._writing(choice) as (session, job):
            store_model(session, job, trained)

    def fail(self, error: JobError) -> None:
        with self._writing() as (session, job):
            lifecycle.fail(session, job, error)

    def _end_trial(self, session: Session, job: JobRow, outcome: bytes) -> bool:
        """Whether this turn had one under way."""
        ended = select(TrialRow.place).where(TrialRow.job_id == job.id, TrialRow.place >= 0)
        place = len(session.scalars(ended).all())
        changed = session.scalar(
            update(TrialRow)
            .where(TrialRow.job_id == job.id, TrialRow.turn_id == self.id)
            .values(turn_id=None, outcome=outcome, place=place, ended_at_seconds=job.search_seconds)
            .returning(TrialRow.number)
        )
        return changed is not None

    def _check(self, session: Session) -> None:
        if session.get(TurnRow, self.id) is None:
            raise SupersededError

    @contextmanager
    def _writing(self, choice: Choice | None = None) -> Iterator[tuple[Session, JobRow]]:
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
    return job.search_seconds + min(max(now - job.clock_read_at, 0), _LONGEST_SILENCE)


def _points_reported(job: JobRow) -> int:
    return int(job.progress["iteration"]) + 1 if job.progress else 0


def _report(session: Session, job: JobRow, choice: Choice) -> None:
    """Another turn may have reported these trials, and later ones, in the meantime."""
    if points := [point for point in choice.points if point.iteration >= _points_reported(job)]:
        history.extend(session, job.id, points)
        job.progress = News(points).progress().model_dump()
        job.leaderboard = choice.leaderboard
