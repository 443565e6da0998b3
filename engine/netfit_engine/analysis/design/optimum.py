"""The inputs that a model predicts to be best."""

from collections.abc import Callable

import numpy as np

from netfit_engine.analysis.design.answer import Designs, answer, missed_matches, nearest_miss
from netfit_engine.analysis.design.descent import Criterion
from netfit_engine.analysis.design.feasibility import nearest_if_infeasible
from netfit_engine.analysis.design.goal import Goal
from netfit_engine.analysis.design.limits import Limits
from netfit_engine.analysis.design.pareto import pick_from_front, trace_front
from netfit_engine.analysis.design.problem import DesignProblem, Range
from netfit_engine.analysis.design.relations import space_of
from netfit_engine.analysis.design.runs import Runs, points_of
from netfit_engine.analysis.design.search import Search, judged
from netfit_engine.analysis.design.spacing import Nearest, clearances, least_spacing, spacings
from netfit_engine.analysis.design.surface import Surface
from netfit_engine.analysis.design.trust import Trust, chosen_by_caller
from netfit_engine.common.arrays import Floats
from netfit_engine.common.errors import SpecError
from netfit_engine.common.notices import Notice
from netfit_engine.common.threads import one_blas_thread
from netfit_engine.model.model import Model
from netfit_engine.table.frames import Frame

# As a share of the ranges, how far apart items are where there is room.
_SPACING = 0.05
_STARTS_OF_FIRST, _STARTS_OF_OTHERS = 16, 3
_AT_THE_EDGE = 1e-4
# A design is at least this likely to succeed, as a share of the likeliest one's probability.
_LIKELY = 0.9
# Among several goals, a gain beyond the end of a target's range counts by this share.
_BEYOND_RANGE = 1e-3


def optimize_inputs(
    model: Model, problem: DesignProblem, *, runs: Frame | None = None, pending: Frame | None = None
) -> Designs:
    """The best distinct designs, none of them `pending`. Raises SpecError or PredictionError.

    `runs` are those that were made. Designs keep away from where they failed.
    """
    with one_blas_thread(), np.errstate(all="ignore"):
        return _Optimization(model, problem, Runs.of(model, runs), pending).run()


class _Optimization:
    def __init__(
        self, model: Model, problem: DesignProblem, runs: Runs, pending: Frame | None
    ) -> None:
        surface = Surface(model, problem.interval)
        self._goal, self._limits = Goal(surface, problem), Limits(surface, problem.constraints)
        if not self._goal:
            raise SpecError("minimize", "Give a goal: a target to minimize, maximize or match.")
        self._space = space_of(model, problem).responsive()
        self._search = Search(surface, self._space, runs, problem)
        self._count, self._trust = problem.count, _trust_within(self._search, problem)
        barred = np.vstack([points_of(model, pending), runs.points[runs.has_failed]])
        self._barred, self._match = Nearest(self._space, barred), problem.match
        self._floor = self._search.success.floor(_LIKELY, self._search.points)
        self._none = np.empty((0, len(model.features)))

    def run(self) -> Designs:
        goal, search, limits = self._goal, self._search, self._limits
        miss = nearest_if_infeasible(search, self._criterion(goal.total), len(limits.each))
        if miss is not None and not limits.are_met(miss[None])[0]:
            return nearest_miss(search, limits, miss)
        front = self._front() if len(goal) > 1 and miss is None else None
        points = self._best_apart() if front is None else front
        return answer(search, limits, points, self._count, self._warnings(points))

    def _criterion(
        self, cost: Callable[[Floats], Floats], others: Floats | None = None, spacing: float = 0.0
    ) -> Criterion:
        def criterion(points: Floats, outputs: Floats) -> tuple[Floats, Floats]:
            slacks = [
                self._limits.slacks(points, outputs),
                self._trust.slacks(points),
                self._search.success.slacks(points, self._floor),
                self._barred(points)[:, None] - least_spacing(self._space),
                clearances(self._space, points, self._none if others is None else others, spacing),
            ]
            return cost(outputs), np.hstack(slacks)

        return criterion

    def _best_apart(self) -> Floats:
        """Each is the best that keeps its distance from those before it."""
        points = self._none
        for spacing in spacings(self._space, _SPACING):
            while len(points) < self._count:
                starts = _STARTS_OF_OTHERS if len(points) else _STARTS_OF_FIRST
                found = self._search.best(
                    self._criterion(self._goal.total, points, spacing), starts
                )
                if found.violation:
                    break
                points = np.vstack([points, found.point])
        costs = self._goal.total(self._search.surface.outputs(points))
        return points[np.argsort(costs, kind="stable")]

    def _front(self) -> Floats | None:
        goal, search = self._goal, self._search

        def given(outputs: Floats) -> Floats:
            held = search.surface.as_given(outputs)
            return held + _BEYOND_RANGE * (outputs - held)

        def solve(cost: Callable[[Floats], Floats], starts: int) -> Floats:
            point = search.best(self._criterion(lambda one: cost(given(one))), starts).point
            return np.asarray(given(search.surface.outputs(point[None]))[0])

        if (traced := trace_front(goal, solve, self._count, search.random)) is None:
            return None
        violations, _ = judged(self._criterion(goal.total), search.points, search.outputs)
        points, outputs = search.points[violations == 0], search.outputs[violations == 0]
        outputs = search.surface.as_given(outputs)
        picked = pick_from_front(goal.costs(outputs), traced, self._count)
        if goal.is_match.all():
            picked = picked[np.argsort(goal.total(outputs[picked]))]
        return np.asarray(points[picked])

    def _warnings(self, points: Floats) -> list[Notice]:
        if not len(points):
            return []
        is_held = np.asarray((self._trust.slacks(points) < _AT_THE_EDGE).any(axis=1))
        message = (
            "These items lie at the edge of what the model has seen, and it expects better beyond. "
            "Make runs there, or give bounds under `inputs` that reach past the training range."
        )
        held = [Notice.about_rows("held_back", message, None, is_held)] if is_held.any() else []
        values = self._search.surface.model.values_of_cells(points)
        return missed_matches(self._search, self._match, [values]) + held


def _trust_within(search: Search, problem: DesignProblem) -> Trust:
    """If the caller's bounds leave nothing to trust, the bounds prevail."""
    chosen = chosen_by_caller(search.space, problem)
    bounded = {name for name, domain in problem.inputs.items() if domain != Range()}
    for exempt in (chosen, chosen | bounded):
        trust = Trust(search.surface, exempt)
        if nearest_if_infeasible(search, _only(trust), soft=1) is None:
            return trust
    return Trust(search.surface, search.surface.model.feature_names)


def _only(trust: Trust) -> Criterion:
    return lambda points, _: (np.zeros(len(points)), trust.slacks(points))
