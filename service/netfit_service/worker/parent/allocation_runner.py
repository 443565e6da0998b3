"""Runs a search's trials in one slot, until there are no more or other work needs the slot."""

import logging
import threading
import time
from functools import partial
from typing import Any

from netfit_service.db import retry
from netfit_service.processes import Task
from netfit_service.worker.child.searching import ChooseStep, MakeModel, RunTrial, SearchJob
from netfit_service.worker.messages import Ending, Failed, NextStep, end_job, log_outcome
from netfit_service.worker.parent.allocation import CLOCK_SECONDS, Allocation
from netfit_service.worker.parent.slots import CrashError, Slot, WorkerStopping

logger = logging.getLogger(__name__)

# Switching to another search means loading its table and trials, so a slot stays this long.
_SECONDS_BEFORE_ANOTHER_SEARCH = 3


class AllocationRunner:
    def __init__(
        self, allocation: Allocation, job: SearchJob, slot: Slot, stopping: threading.Event
    ) -> None:
        self._allocation = allocation
        self._job = job
        self._slot = slot
        self._stopping = stopping
        self._first_trial_at: float | None = None
        self._clock_due = 0.0

    def run(self) -> None:
        goes_on = True
        while goes_on:
            try:
                goes_on = self._take_step()
            except CrashError as crash:
                logger.warning("A process of %s died: %s", self._job.id, crash)
                retry(self._allocation.record_crash, crash.cause)
            except WorkerStopping:
                self._slot.close()
                retry(self._allocation.release)
                raise

    def _take_step(self) -> bool:
        """Whether the search keeps the slot."""
        state = retry(self._allocation.read_state)
        choice: NextStep | Failed = self._do(ChooseStep(self._job, state))
        if isinstance(choice, Failed):
            self._finish(choice)
            return False
        if choice.step == "finish":
            self._finish(self._do(MakeModel(self._job, state, choice.seconds)), choice)
            return False
        # There is no need to wait here: the slot that ends the awaited trial chooses the next one.
        if choice.step == "wait" or (not state.is_stopped and self._must_yield_slot()):
            retry(self._allocation.release, choice)
            return False
        if retry(self._allocation.claim, choice, choice.step):
            self._run_trial(RunTrial(self._job, state, choice.step))
        return True

    def _must_yield_slot(self) -> bool:
        """Never before the first trial, so that a search advances however long the queue is."""
        if self._first_trial_at is None:
            return False
        is_long = time.monotonic() - self._first_trial_at > _SECONDS_BEFORE_ANOTHER_SEARCH
        return retry(self._allocation.is_slot_wanted, by_searches_too=is_long)

    def _run_trial(self, task: RunTrial) -> None:
        self._first_trial_at = self._first_trial_at or time.monotonic()
        outcome = self._do(task)
        retry(self._allocation.store_trial, b"" if isinstance(outcome, Failed) else outcome)
        if isinstance(outcome, Failed):
            log_outcome(f"A trial of {self._job.id}", outcome)

    def _finish(self, ending: Ending, choice: NextStep | None = None) -> None:
        # A task also fails when its job was cancelled. Then this raises, and nothing is logged.
        save = partial(self._allocation.finish, choice=choice)
        end_job(self._allocation.database, self._job.id, ending, save)
        log_outcome(self._job.id, ending)

    def _do(self, task: Task) -> Any:
        self._slot.begin(task)
        self._clock_due = time.monotonic() + CLOCK_SECONDS
        if returned := self._slot.follow(self._stopping, self._tick):
            return returned.outcome
        raise WorkerStopping

    def _tick(self) -> None:
        self._slot.flags.stop.value = self._allocation.is_asked_to_stop()
        if time.monotonic() >= self._clock_due:
            self._allocation.update_clock()
            self._clock_due = time.monotonic() + CLOCK_SECONDS
