"""The clock, history and checkpoints that the minimisations of one fit share.

A fit is a fixed sequence of minimisations. A checkpoint holds the outcomes of those that have ended
and the state of the one under way. A resumed fit runs again from its start and passes over them.
"""

import io
import math
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from netfit_engine.common.arrays import Floats
from netfit_engine.common.errors import UnreadableCheckpointError
from netfit_engine.common.packing import read_arrays
from netfit_engine.optimize.loop import Outcome, minimize
from netfit_engine.optimize.method import Method
from netfit_engine.optimize.observer import Iteration, RunObserver
from netfit_engine.optimize.problem import Problem
from netfit_engine.optimize.progress import Progress, Saved, nested, section
from netfit_engine.optimize.stopping import Rules

# Raise this when saved states, or the sequence of minimisations for a spec, change their meaning.
CHECKPOINT_VERSION = 1


class Run:
    """`stage` names the fit's points in the history, and None keeps them out of it."""

    def __init__(
        self,
        observer: RunObserver | None = None,
        *,
        stage: str | None = None,
        max_seconds: float = math.inf,
        checkpoint: bytes | None = None,
    ) -> None:
        self.observer, self.stage, self.stopped = observer or RunObserver(), stage, False
        self._saved = {} if checkpoint is None else read_arrays(checkpoint)
        clock = section("run", self._saved)
        if checkpoint is not None and clock.get("version") != CHECKPOINT_VERSION:
            raise UnreadableCheckpointError("The checkpoint is of another version.")
        self._began, self._max_seconds = time.perf_counter(), max_seconds
        self._last_reported = int(clock.get("last_reported", -1))
        self._points_before = self._minimisations = 0

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._began

    @property
    def seconds_left(self) -> float:
        return self._max_seconds - self.seconds

    @property
    def points(self) -> int:
        """How many points the fit has added to the history."""
        return self._last_reported + 1

    def should_stop(self) -> bool:
        self.stopped = self.stopped or self.observer.should_stop()
        return self.stopped

    def is_over(self) -> bool:
        """Return whether the fit has been stopped or has had its time."""
        return self.should_stop() or self.seconds_left <= 0

    def report(self, cost: float, validation_cost: float | None = None) -> None:
        """Add a point to the history, for work that is not a minimisation."""
        self._add_point(0, cost, validation_cost, None)
        self._points_before += self.stage is not None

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
        """Run the loop with history and checkpoints, in `time_share` of the time that is left."""
        key = str(self._minimisations)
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
            self._points_before += outcome.iterations + 1
        return outcome

    def _add_point(
        self, iteration: int, cost: float, validation_cost: float | None, norm: float | None
    ) -> None:
        number = self._points_before + iteration
        if self.stage is not None and number > self._last_reported:
            self._last_reported = number
            point = Iteration(number, self.seconds, cost, validation_cost, norm, self.stage)
            self.observer.iteration(point)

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
        self._add_point(progress.iteration, progress.state.cost, validation, progress.gradient_norm)
        self.observer.progress(time_share * progress.iteration / (rules.max_iterations or math.inf))
        if self.observer.wants_checkpoint():
            self._save(nested(f"running/{key}", progress.save(problem)))
        return self.should_stop() or self.seconds >= deadline

    def _save(self, running: Saved) -> None:
        clock = {"version": CHECKPOINT_VERSION, "last_reported": self._last_reported}
        buffer = io.BytesIO()
        np.savez(buffer, allow_pickle=False, **self._saved | running | nested("run", clock))
        self.observer.checkpoint(buffer.getvalue())
