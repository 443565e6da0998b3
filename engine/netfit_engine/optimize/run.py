"""The clock, history and checkpoints that the minimisations of one job share.

A job is a fixed sequence of minimisations. A checkpoint holds the outcomes of those that ended and
the state of the one under way; a resumed job runs again from its start and passes over them. Those
that can go on side by side are put in branches, each with a run of its own.
"""

import io
import math
import time
import zipfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from netfit_engine.common.arrays import Floats
from netfit_engine.optimize.loop import Outcome, minimize
from netfit_engine.optimize.method import Method
from netfit_engine.optimize.observer import Iteration, RunObserver
from netfit_engine.optimize.problem import Problem
from netfit_engine.optimize.progress import Progress, Saved, nested, section
from netfit_engine.optimize.stopping import Rules

# Raise this when saved states, or the sequence of minimisations for a spec, change their meaning.
CHECKPOINT_VERSION = 1


class UnreadableCheckpointError(ValueError):
    """The checkpoint is damaged or of another version; the job must start afresh."""


class Run:
    def __init__(
        self,
        observer: RunObserver | None = None,
        *,
        fits: int = 1,
        max_seconds: float | None = None,
        checkpoint: bytes | None = None,
    ) -> None:
        self.observer = observer or RunObserver()
        self.stage: str | None = "training"
        self.stopped = False
        self._saved = {} if checkpoint is None else read_checkpoint(checkpoint)
        clock = section("run", self._saved)
        self._began = time.perf_counter() - float(clock.get("seconds", 0.0))
        self._last_reported = int(clock.get("last_reported", -1))
        self.points = 0
        self._minimisations = self._branches = 0
        self._fraction = 0.0
        self.fits, self.fits_begun = fits, 0
        self.max_seconds = self._deadline = max_seconds or math.inf

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._began

    @property
    def seconds_left(self) -> float:
        """Of the present fit's share of `max_seconds`."""
        return self._deadline - self.seconds

    @property
    def is_out_of_time(self) -> bool:
        return self.seconds >= self.max_seconds

    @property
    def iterations(self) -> int:
        return max(0, self.points - 1)

    def should_stop(self) -> bool:
        self.stopped = self.stopped or self.observer.should_stop()
        return self.stopped

    def is_over(self) -> bool:
        """Whether the run is stopped, or the present fit has had its time."""
        return self.should_stop() or self.seconds_left <= 0

    def begin_fit(self, stage: str | None) -> None:
        """Give the next network its share of the time left. None keeps it out of the history."""
        fits_left = max(1, self.fits - self.fits_begun)
        self._deadline = self.seconds + (self.max_seconds - self.seconds) / fits_left
        if self.fits_begun:
            self.advance(self.fits_begun)
        self.fits_begun += 1
        self.stage = stage

    def report(
        self, cost: float, validation_cost: float | None = None, gradient_norm: float | None = None
    ) -> None:
        """Add a point to the history, for work that is not a minimisation."""
        if self.stage is not None:
            self.adopt(Iteration(0, 0.0, cost, validation_cost, gradient_norm, self.stage))
            self.points += 1

    def minimize(
        self,
        problem: Problem,
        method: Method[Any],
        weights: Floats,
        rules: Rules,
        *,
        seed: int = 0,
        validation_cost: Callable[[Floats], float] | None = None,
        time_share: float = 1.0,
    ) -> Outcome:
        """The loop's `minimize`, with history and checkpoints, in `time_share` of the time left."""
        # The first release had no branches, so its checkpoints hold only until the first one.
        key = f"{self._minimisations}{f'.{self._branches}' if self._branches else ''}"
        self._minimisations += 1
        if ended := section(f"ended/{key}", self._saved):
            outcome = Outcome(**ended)
            problem.restore(section(f"problem/{key}", self._saved))
        else:
            deadline = self.seconds + time_share * self.seconds_left
            outcome = minimize(
                problem,
                method,
                weights,
                replace(rules, max_seconds=None),
                seed=seed,
                validation_cost=validation_cost,
                on_iteration=partial(self._follow, key, problem, rules, time_share, deadline),
                resume=section(f"running/{key}", self._saved) or None,
            )
            if outcome.stop_reason == "stopped" and not self.stopped:
                outcome = replace(outcome, stop_reason="max_seconds")
            self._saved = {name: v for name, v in self._saved.items() if not name.startswith("run")}
            self._saved |= nested(f"ended/{key}", vars(outcome))
            self._saved |= nested(f"problem/{key}", problem.save())
        if self.stage is not None:
            self.points += outcome.iterations + 1
        return outcome

    def adopt(self, point: Iteration) -> None:
        """Add a point to the history. Its number counts from the `points` of all that ended."""
        if (iteration := self.points + point.iteration) > self._last_reported:
            self._last_reported = iteration
            self.observer.iteration(replace(point, iteration=iteration, seconds=self.seconds))

    def abandon_fit(self) -> None:
        """Keep the points of a fit that failed, so that the next fit's are numbered after them."""
        self.points = max(self.points, self._last_reported + 1)

    def advance(self, fits_done: float) -> None:
        of_fits = fits_done / max(self.fits, 1)
        self._fraction = max(self._fraction, of_fits, self.seconds / self.max_seconds)
        self.observer.progress(min(1.0, self._fraction))

    def new_branch_key(self) -> str:
        self._branches += 1
        return str(self._branches)

    def branch(self, observer: RunObserver, fits: int, max_seconds: float, name: str) -> "Run":
        """With a clock of its own. It resumes from the checkpoint that is kept under `name`."""
        run = Run(observer, fits=fits, max_seconds=max_seconds)
        run.stopped = self.stopped
        if checkpoint := self.kept(name):
            run._saved = read_checkpoint(checkpoint)
        return run

    def keep(self, name: str, data: bytes) -> None:
        """In the checkpoints from now on."""
        self._saved[name] = np.frombuffer(data, np.uint8)

    def kept(self, name: str) -> bytes:
        return self._saved[name].tobytes() if name in self._saved else b""

    def to_checkpoint(self, running: Saved | None = None) -> bytes:
        clock = {
            "version": CHECKPOINT_VERSION,
            "seconds": self.seconds,
            "last_reported": self._last_reported,
        }
        buffer = io.BytesIO()
        np.savez(buffer, allow_pickle=False, **self._saved | (running or {}) | nested("run", clock))
        return buffer.getvalue()

    def _follow(
        self,
        key: str,
        problem: Problem,
        rules: Rules,
        time_share: float,
        deadline: float,
        progress: Progress,
    ) -> bool:
        validation = None if math.isnan(progress.validation_cost) else progress.validation_cost
        if self.stage is not None:
            costs = progress.state.cost, validation, progress.gradient_norm
            self.adopt(Iteration(progress.iteration, 0.0, *costs, self.stage))
        of_fit = time_share * progress.iteration / (rules.max_iterations or math.inf)
        self.advance(max(0, self.fits_begun - 1) + of_fit)
        if self.observer.wants_checkpoint():
            running = nested(f"running/{key}", progress.save(problem))
            self.observer.checkpoint(self.to_checkpoint(running))
        return self.should_stop() or self.seconds >= deadline


def read_checkpoint(checkpoint: bytes) -> Saved:
    try:
        saved = dict(np.load(io.BytesIO(checkpoint), allow_pickle=False))
    except (ValueError, EOFError, OSError, zipfile.BadZipFile) as error:
        raise UnreadableCheckpointError(str(error)) from error
    if section("run", saved).get("version") != CHECKPOINT_VERSION:
        raise UnreadableCheckpointError("The checkpoint is of another version.")
    return saved
