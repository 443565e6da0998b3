"""Sees a turn of a search through: trial after trial, until there is none or the slot is wanted."""

import logging
import threading
import time
from functools import partial

from netfit_service.db import UNAVAILABLE, log_outage, patiently
from netfit_service.worker.child.main import Returned, Task
from netfit_service.worker.child.searching import ChooseStep, MakeModel, RunTrial, SearchJob
from netfit_service.worker.messages import Choice, Failed, Trained
from netfit_service.worker.parent.runner import TICK_SECONDS, WorkerStopping, log_failure
from netfit_service.worker.parent.slots import ProcessDiedError, Slot
from netfit_service.worker.parent.turn import CLOCK_SECONDS, Turn

logger = logging.getLogger(__name__)

# A slot that changes searches loads a table and its trials, so it does not change at every trial.
_SECONDS_BEFORE_ANOTHER_SEARCH = 3


class TurnRunner:
    def __init__(self, turn: Turn, job: SearchJob, slot: Slot, stopping: threading.Event) -> None:
        self._turn = turn
        self._job = job
        self._slot = slot
        self._stopping = stopping
        self._first_trial_at: float | None = None

    def run(self) -> None:
        goes_on = True
        while goes_on:
            try:
                goes_on = self._take_step()
            except ProcessDiedError as death:
                logger.warning("A process of %s died: %s", self._job.id, death)
                patiently(partial(self._turn.note_death, death.cause))
            except WorkerStopping:
                self._slot.close()
                patiently(self._turn.leave)
                raise

    def _take_step(self) -> bool:
        """Whether the turn goes on."""
        state = patiently(self._turn.look)
        choice = self._do(ChooseStep(self._job, state))
        if isinstance(choice, Failed):
            self._fail(choice)
            return False
        assert isinstance(choice, Choice)
        if choice.step == "finish":
            self._finish(choice, MakeModel(self._job, state, choice.seconds))
            return False
        # Whoever ends the trial that is waited for will choose again, and call for spares.
        if choice.step == "wait" or (not state.is_stopped and self._must_give_way()):
            patiently(lambda: self._turn.leave(choice))
            return False
        trial = choice.step
        if patiently(lambda: self._turn.claim(choice, trial)):
            self._try(RunTrial(self._job, state, trial))
        return True

    def _must_give_way(self) -> bool:
        """Never before the turn's first trial, so that a search gets on however long the queue."""
        if self._first_trial_at is None:
            return False
        is_long = time.monotonic() - self._first_trial_at > _SECONDS_BEFORE_ANOTHER_SEARCH
        return patiently(lambda: self._turn.is_slot_wanted(by_searches_too=is_long))

    def _try(self, task: RunTrial) -> None:
        self._first_trial_at = self._first_trial_at or time.monotonic()
        outcome = self._do(task)
        patiently(lambda: self._turn.store(outcome if isinstance(outcome, bytes) else b""))
        if isinstance(outcome, Failed):
            log_failure(f"A trial of {self._job.id}", outcome)

    def _finish(self, choice: Choice, task: MakeModel) -> None:
        outcome = self._do(task)
        if isinstance(outcome, Trained):
            patiently(lambda: self._turn.succeed(choice, outcome))
            logger.info("%s succeeded.", self._job.id)
        else:
            assert isinstance(outcome, Failed)
            self._fail(outcome)

    def _fail(self, failed: Failed) -> None:
        # In this order, as a task also fails when its job has ended and its rows are gone.
        patiently(lambda: self._turn.fail(failed.error))
        log_failure(self._job.id, failed)

    def _do(self, task: Task) -> object:
        self._slot.begin(task)
        clock_due = time.monotonic() + CLOCK_SECONDS
        while not self._stopping.is_set():
            if isinstance(message := self._slot.receive(TICK_SECONDS), Returned):
                return message.outcome
            self._slot.check_memory()
            try:
                self._slot.wishes.stop.value = self._turn.is_asked_to_stop()
                if time.monotonic() >= clock_due:
                    self._turn.keep_time()
                    clock_due = time.monotonic() + CLOCK_SECONDS
            except UNAVAILABLE as error:
                log_outage(error)
                self._stopping.wait(1)
        raise WorkerStopping
