"""The tasks that a search is made of."""

import contextlib
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from threadpoolctl import ThreadpoolController

from netfit_engine import Resources, UnreadableCheckpointError
from netfit_engine.host import FIRST_SECONDS, Outcome, Search, Step, Trial
from netfit_service.db import Database, retry
from netfit_service.jobs.orm import TrialRow
from netfit_service.jobs.request import JobRequest
from netfit_service.jobs.schemas import HistoryPoint
from netfit_service.worker.child.context import TaskContext
from netfit_service.worker.messages import NextStep, SearchState
from netfit_service.worker.trained import Trained


@dataclass
class _Loaded:
    """What a process keeps of a search from one task to the next."""

    job_id: str
    request: JobRequest
    search: Search
    outcomes: dict[int, Outcome] = field(default_factory=dict)
    blas: ThreadpoolController = field(default_factory=ThreadpoolController)

    def done(self, database: Database, state: SearchState) -> list[Outcome]:
        for number in state.ended.keys() - self.outcomes.keys():
            self.outcomes[number] = self._read(database, number)
        return [self.outcomes[number] for number in state.ended]

    def leaderboard(self, done: Sequence[Outcome]) -> list[dict[str, Any]]:
        # Each row is a job that users can submit. It gets a name of its own as it is shown.
        request = replace(self.request, name=None)
        return [
            vars(row) | {"spec": request.with_spec(row.spec).to_json()}
            for row in self.search.leaderboard(done)
        ]

    def _read(self, database: Database, number: int) -> Outcome:
        def fetch() -> TrialRow:
            with database.reading() as session:
                return session.get_one(TrialRow, (self.job_id, number))

        row = retry(fetch)
        with contextlib.suppress(UnreadableCheckpointError):
            if row.outcome:
                return self.search.read_outcome(row.outcome)
        return Outcome(Trial.from_json(row.trial))


@dataclass(frozen=True)
class SearchJob:
    id: str
    spec: dict[str, Any]
    resources: Resources

    def load(self, context: TaskContext) -> _Loaded:
        return context.cache.get(self.id, lambda: self._load(context))

    def _load(self, context: TaskContext) -> _Loaded:
        request, table, lines = context.load_job(self.spec)
        return _Loaded(self.id, request, Search.of(table, request.spec, self.resources, lines))


@dataclass(frozen=True)
class ChooseStep:
    job: SearchJob
    state: SearchState

    def run(self, context: TaskContext) -> NextStep:
        began, state = time.perf_counter(), self.state
        loaded = self.job.load(context)
        search, done = loaded.search, loaded.done(context.database, state)
        with loaded.blas.limit(limits=1):
            points = [
                HistoryPoint(**vars(point))
                for count, seconds in enumerate(state.ended.values(), 1)
                if count > state.reported and (point := search.history_point(done[:count], seconds))
            ]
            leaderboard = loaded.leaderboard(done) if points else []
            seconds = state.seconds + time.perf_counter() - began
            step = self._step(search, done, seconds)
        return NextStep(
            step.to_json() if isinstance(step, Trial) else step, seconds, points, leaderboard
        )

    def _step(self, search: Search, done: list[Outcome], seconds: float) -> Step:
        running = [Trial.from_json(trial) for trial in self.state.running]
        if not self.state.is_stopped:
            return search.next_step(done, running, seconds)
        if running:
            return "wait"
        if any(outcome.values is not None for outcome in done):
            return "finish"
        # A stopped job must still end with a model, so run one short trial to get one.
        step = search.next_step(done, running, seconds)
        if isinstance(step, Trial):
            return replace(step, seconds=min(step.seconds, FIRST_SECONDS))
        return step


@dataclass(frozen=True)
class RunTrial:
    job: SearchJob
    state: SearchState
    trial: dict[str, Any]

    def run(self, context: TaskContext) -> bytes:
        def should_stop() -> bool:
            # A trial that began after the stop is the one that gives the job its model.
            return context.flags.stop.value and not self.state.is_stopped

        loaded, trial = self.job.load(context), Trial.from_json(self.trial)
        done = loaded.done(context.database, self.state)
        with loaded.blas.limit(limits=1):
            outcome = loaded.search.run(trial, done, should_stop)
        return outcome.to_bytes()


@dataclass(frozen=True)
class MakeModel:
    job: SearchJob
    state: SearchState
    seconds: float

    def run(self, context: TaskContext) -> Trained:
        began, loaded = time.perf_counter(), self.job.load(context)
        context.cache.clear()
        done = loaded.done(context.database, self.state)
        with loaded.blas.limit(limits=1):
            result = loaded.search.result(done, self.seconds, stopped=self.state.is_stopped)
        seconds = self.seconds + time.perf_counter() - began
        return Trained.of(
            loaded.request, replace(result, seconds=seconds), context.dataset(loaded.request)
        )
