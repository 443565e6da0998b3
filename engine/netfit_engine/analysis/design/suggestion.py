"""Suggests the runs to make next, by Bayesian optimization or active learning."""

from dataclasses import replace

import numpy as np

from netfit_engine.analysis.design.answer import Designs, answer, missed_matches, nearest_miss
from netfit_engine.analysis.design.beliefs import Belief, DistanceBelief, ProcessBelief
from netfit_engine.analysis.design.descent import Criterion
from netfit_engine.analysis.design.feasibility import nearest_if_infeasible
from netfit_engine.analysis.design.goal import Goal, nondominated
from netfit_engine.analysis.design.improvement import Improvement
from netfit_engine.analysis.design.limits import Limits
from netfit_engine.analysis.design.problem import DesignProblem
from netfit_engine.analysis.design.relations import space_of
from netfit_engine.analysis.design.runs import Runs, decoded, points_of
from netfit_engine.analysis.design.search import SAMPLES, Found, Search
from netfit_engine.analysis.design.spacing import Nearest, least_spacing, spacings
from netfit_engine.analysis.design.surface import Surface
from netfit_engine.common.arrays import Floats
from netfit_engine.common.notices import Notice
from netfit_engine.common.threads import one_blas_thread
from netfit_engine.model.model import Model
from netfit_engine.table.frames import Frame

# A suggestion keeps this fraction of the ranges away from other suggestions and pending runs.
_SPACING = 0.03
_STARTS_OF_FIRST, _STARTS_OF_OTHERS, _STARTS_WITH_NO_GOAL = 6, 3, 1
# Expected improvement peaks close to the best runs, too narrowly for uniform samples to find, so
# further samples are drawn there.
_NEAR_THE_BEST, _BEST_RUNS = 256, 4
# A suggested run's probability of success must be at least this fraction of the highest one.
_LIKELY = 0.7


def suggest_runs(
    model: Model, problem: DesignProblem, *, runs: Frame | None = None, pending: Frame | None = None
) -> Designs:
    """Return the most promising runs or, if the problem has no goal, the most informative.

    No suggestion repeats one of the finished `runs` or of the `pending` ones. A Gaussian process
    already knows the runs that it was trained on, but not the failed ones, which have empty targets
    in `runs`. Raises SpecError or PredictionError.
    """
    with one_blas_thread(), np.errstate(all="ignore"):
        return _Suggestion(model, problem, Runs.of(model, runs), pending).run()


class _Suggestion:
    def __init__(
        self, model: Model, problem: DesignProblem, runs: Runs, pending: Frame | None
    ) -> None:
        surface = Surface(model, problem.interval)
        self._goal, self._limits = Goal(surface, problem), Limits(surface, problem.constraints)
        self._space = space = space_of(model, problem)
        self._search = Search(surface, space, runs, problem)
        self._count, self._pending = problem.count, points_of(model, pending)
        self._posterior = model.uncertainty.posterior() if model.uncertainty else None
        self._made, self._measured = runs.points, runs.points[~runs.has_failed]
        self._match = problem.match
        self._floor = self._search.success.floor(_LIKELY, self._search.points)
        self._belief: Belief
        if self._posterior is None:
            self._belief = DistanceBelief(self._search, self._made)
        else:
            self._belief = ProcessBelief(self._search, self._posterior)
            self._measured = decoded(model, self._posterior.centers)
            self._made = np.vstack([self._made, self._measured])
        self._from_made = Nearest(space, self._made)
        self._hopeless: Floats | None = None

    def run(self) -> Designs:
        search, limits = self._search, self._limits
        if limits.is_safe.any():
            miss = nearest_if_infeasible(search, self._safety, len(limits.each))
            if miss is not None:
                return nearest_miss(search, limits, miss)
        if self._goal and self._space.size > SAMPLES:
            self._sample_near_the_best()
        points = self._batch()
        if not len(points) and self._hopeless is not None:
            return nearest_miss(search, limits, self._hopeless)
        return answer(search, limits, points, self._count, self._warnings(points))

    def _batch(self) -> Floats:
        """Choose runs one at a time, each on the assumption that the earlier ones were made."""
        expected = self._pending
        wanted = len(expected) + self._count
        for spacing in spacings(self._space, _SPACING):
            while len(expected) < wanted:
                is_first = len(expected) == len(self._pending)
                if not is_first and self._search.is_late():
                    break
                starts = _STARTS_OF_FIRST if is_first else _STARTS_OF_OTHERS
                criterion = self._criterion(expected, spacing)
                found = self._best(criterion, starts if self._goal else _STARTS_WITH_NO_GOAL)
                if found.violation:
                    break
                expected = np.vstack([expected, found.point])
        return expected[len(self._pending) :]

    def _best(self, criterion: Criterion, starts: int) -> Found:
        """Return the best run whose interval at least partly meets the limits.

        Intervals are slow and most runs pass, so the first search leaves this constraint out.
        """

        def hopeful(points: Floats, outputs: Floats) -> tuple[Floats, Floats]:
            costs, slacks = criterion(points, outputs)
            return costs, np.hstack([slacks, self._limits.hopes(points)])

        found = self._search.best(criterion, starts)
        if found.violation or (self._limits.hopes(found.point[None]) >= 0).all():
            return found
        self._hopeless = found.point
        has_hope = (self._limits.hopes(self._search.points) >= 0).all(axis=1).any()
        return self._search.best(hopeful, starts) if has_hope else replace(found, violation=1.0)

    def _criterion(self, expected: Floats, spacing: float) -> Criterion:
        belief, limits, space = self._belief, self._limits, self._space
        success = self._search.success
        belief.expect(expected)
        from_expected, improvement = Nearest(space, expected), None
        if self._goal:
            costs = self._to_beat(np.vstack([self._measured, expected]))
            improvement = Improvement(self._goal, costs, self._search.random)

        def criterion(points: Floats, outputs: Floats) -> tuple[Floats, Floats]:
            deviations = belief.deviations(points)
            if improvement is None:
                worth = np.log(belief.information(points) + 1e-300)
            else:
                worth = improvement.log_expected(outputs, deviations)
            worth += limits.log_probability(outputs, deviations)
            worth += np.log(success.probabilities(points) + 1e-300)
            slacks = [
                success.slacks(points, self._floor),
                self._safety(points, outputs)[1],
                self._from_made(points) - least_spacing(space),
                from_expected(points) - spacing,
            ]
            # The log falls off quadratically, too steeply for stable steps, so arcsinh flattens it.
            return -np.arcsinh(worth), np.column_stack(slacks)

        return criterion

    def _safety(self, points: Floats, outputs: Floats) -> tuple[Floats, Floats]:
        """Return zero costs and the slacks of the safe constraints.

        Only those are hard constraints. The others enter by the probability of meeting them.
        """
        slacks = self._limits.slacks(points, outputs)
        return np.zeros(len(points)), slacks[:, self._limits.is_safe]

    def _to_beat(self, runs: Floats) -> Floats:
        """Return the predicted costs (M, J) of the feasible runs in the space.

        If there are none, any feasible run is an improvement, so return the worst sampled costs.
        """
        search = self._search
        costs = self._goal.costs(search.surface.outputs(self._feasible(runs)))
        if not len(self._measured):
            # The runs are unknown, and may be as good as anything that the model predicts.
            is_met = self._limits.are_met(search.points[:SAMPLES])
            costs = np.vstack([costs, self._goal.costs(search.outputs[:SAMPLES][is_met])])
        costs = costs[np.isfinite(costs).all(axis=1)]
        if len(costs):
            return costs
        sampled = self._goal.costs(search.outputs)
        return np.asarray(sampled.max(axis=0, where=np.isfinite(sampled), initial=-1e100))[None]

    def _feasible(self, runs: Floats) -> Floats:
        runs = runs[self._space.holds(runs)]
        return runs[self._limits.are_met(runs)] if len(runs) else runs

    def _sample_near_the_best(self) -> None:
        search, runs = self._search, self._feasible(self._measured)
        if not len(runs):
            return
        outputs = search.surface.outputs(runs)
        best = np.argsort(self._goal.total(outputs))[:_BEST_RUNS]
        best = np.union1d(best, nondominated(self._goal.costs(outputs)))
        centers = self._space.snapped(runs[search.random.choice(best, _NEAR_THE_BEST)])
        sizes = 10 ** search.random.uniform(-2.5, -0.7, _NEAR_THE_BEST)
        search.add(self._space.jittered(centers, sizes, search.random))

    def _warnings(self, points: Floats) -> list[Notice]:
        surface, warnings = self._search.surface, []
        if self._match and len(points) and surface.interval is not None:
            warnings += missed_matches(self._search, self._match, surface.bounds(points))
        if self._posterior is None:
            message = (
                "This model is no Gaussian process, so its uncertainty between runs is estimated "
                "from its interval, its members and distance. The items are a rougher guide."
            )
            warnings.append(Notice("no_posterior", message))
        if not len(self._made):
            message = (
                "The runs that this model learned from are not at hand, so an item may repeat one. "
                "List them in `pending`."
            )
            warnings.append(Notice("runs_unknown", message))
        if len(points) and not (is_met := self._limits.are_met(points)).all():
            message = (
                "These runs are predicted to miss a constraint, and are suggested for their chance "
                "of meeting it. Make the constraint `safe` if no run may break it."
            )
            warnings.append(Notice.about_rows("may_violate", message, None, ~is_met))
        return warnings
