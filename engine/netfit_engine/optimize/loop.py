"""The loop that all methods share. It handles stopping, the best weights and divergence."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from netfit_engine.common.arrays import Floats
from netfit_engine.common.errors import TrainingError
from netfit_engine.optimize.method import JITTER, Method, State
from netfit_engine.optimize.problem import Problem
from netfit_engine.optimize.progress import Progress, Saved
from netfit_engine.optimize.stopping import Rules, StopReason

# A run has diverged once its cost is this many times the first one.
DIVERGED = 1e6
# Bounded outputs and cross-entropy never reach that. Such a run has diverged if its last cost is
# above both its first and that of zero weights, by this fraction and by more than JITTER.
WORSE_SHARE = 0.25
# Once the gradient is this fraction of the first one, few of its digits are right in float32.
FAINT_GRADIENT = 1e-6
# These stopping rules make a claim about the last weights, which is checked in full precision.
CLAIMS = ("epsilon", "gradient_norm", "cost")


@dataclass(frozen=True)
class Outcome:
    """`weights` are the best ones, reached at `best_iteration`."""

    weights: Floats
    stop_reason: StopReason
    iterations: int
    best_iteration: int


def minimize(
    problem: Problem,
    method: Method[Any],
    weights: Floats,
    rules: Rules,
    *,
    seed: int = 0,
    validation_cost: Callable[[Floats], float] | None = None,
    on_iteration: Callable[[Progress], bool | None] = lambda progress: False,
    resume: Saved | None = None,
) -> Outcome:
    """Take steps until a rule is met, no step helps, or `on_iteration` returns True.

    `on_iteration` also sees iteration 0. What it saves with `Progress.save` can be passed as
    `resume`, which leads to exactly the same weights as an uninterrupted run.
    """
    loop = _Loop(problem, method.over(rules.max_iterations), rules, seed, validation_cost)
    # Trial steps may overflow; methods reject those by their cost.
    with np.errstate(over="ignore", invalid="ignore", under="ignore"):
        progress = loop.begin(weights, resume)
        while True:
            asked_to_stop = on_iteration(progress)
            if reason := rules.first_met(progress) or ("stopped" if asked_to_stop else None):
                return loop.outcome(progress, reason)
            advanced = loop.advance(progress)
            if advanced is None:
                return loop.outcome(progress, "no_progress")
            progress = advanced


@dataclass
class _Loop:
    problem: Problem
    method: Method[Any]
    rules: Rules
    seed: int
    validation_cost: Callable[[Floats], float] | None
    began: float = 0.0

    def begin(self, weights: Floats, resume: Saved | None) -> Progress:
        self.began = time.perf_counter()
        state = self._fresh_state(weights)
        if resume is not None:
            progress = Progress.restore(resume, type(state), self.problem)
            self.began -= progress.seconds
            return progress
        norm = float(np.linalg.norm(state.gradient))
        blank = Progress(state, -1, 0.0, state.cost, norm, math.nan, weights, math.inf, 0)
        return self._record(blank, state)

    def advance(self, progress: Progress) -> Progress | None:
        state = self.method.step(self.problem, progress.state)
        if state is None and self.problem.raise_precision():
            state = self.method.step(self.problem, self._evaluated_again(progress.state))
        if state is None:
            return None
        if self.problem.update_penalty(state.weights, progress.iteration + 1):
            state = self._evaluated_again(state)
            # Costs under different penalties are not comparable. Validation costs have no penalty.
            if self.validation_cost is None:
                progress = replace(progress, best_cost=math.inf)
        advanced = self._record(progress, state)
        is_faint = advanced.gradient_norm < FAINT_GRADIENT * advanced.first_gradient_norm
        if (
            is_faint or self.rules.first_met(advanced) in CLAIMS
        ) and self.problem.raise_precision():
            return self._record(progress, self._evaluated_again(state))
        return advanced

    def outcome(self, progress: Progress, reason: StopReason) -> Outcome:
        # A stop may come during a spike in the cost, and must still give the best weights so far.
        if not self.method.descends and reason != "stopped" and self._ended_worse(progress):
            raise _diverged(progress.first_cost, progress.state.cost, progress.iteration)
        if self.validation_cost is None and reason in CLAIMS:
            return Outcome(progress.state.weights, reason, progress.iteration, progress.iteration)
        return Outcome(progress.best_weights, reason, progress.iteration, progress.best_iteration)

    def _ended_worse(self, progress: Progress) -> bool:
        def is_above(cost: float, reference: float) -> bool:
            return cost - reference > max(WORSE_SHARE * reference, JITTER)

        if not is_above(progress.state.cost, progress.first_cost):
            return False
        # Noisy steps may end above an already trained start, yet far below an untrained network.
        # This is checked on all rows, since a sample may miss the few rows that dominate the cost.
        weights, full_cost = progress.state.weights, self.problem.full_cost
        return is_above(full_cost(weights), full_cost(np.zeros_like(weights)))

    def _fresh_state(self, weights: Floats) -> State:
        point = State(weights, *self.problem.cost_and_gradient(weights))
        state: State = self.method.start(self.problem, point, self.seed)
        return state

    def _evaluated_again(self, state: State) -> State:
        cost, gradient = self.problem.cost_and_gradient(state.weights)
        return replace(state, cost=cost, gradient=gradient)

    def _record(self, before: Progress, state: State) -> Progress:
        iteration = before.iteration + 1
        if not state.cost <= DIVERGED * max(abs(before.first_cost), 1.0):
            raise _diverged(before.first_cost, state.cost, iteration)
        validation = self.validation_cost(state.weights) if self.validation_cost else math.nan
        judged = validation if self.validation_cost else state.cost
        is_best = judged <= before.best_cost
        return Progress(
            state=state,
            iteration=iteration,
            seconds=time.perf_counter() - self.began,
            first_cost=before.first_cost,
            first_gradient_norm=before.first_gradient_norm,
            validation_cost=validation,
            best_weights=state.weights if is_best else before.best_weights,
            best_cost=judged if is_best else before.best_cost,
            best_iteration=iteration if is_best else before.best_iteration,
        )


def _diverged(first_cost: float, cost: float, iteration: int) -> TrainingError:
    return TrainingError(
        "diverged",
        f"Training diverged: the cost went from {first_cost:.3g} to {cost:.3g} by iteration "
        f"{iteration}. Lower optimizer.learning_rate, keep the default scaling, or use optimizer "
        "auto.",
    )
