"""Constrained minimization: sample the space, then optimize locally from several samples."""

import time
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from netfit_engine.analysis.design.axes import Span
from netfit_engine.analysis.design.descent import Criterion, descend
from netfit_engine.analysis.design.problem import DesignProblem
from netfit_engine.analysis.design.runs import Runs
from netfit_engine.analysis.design.space import TRIAL_POINTS, Space
from netfit_engine.analysis.design.success import Success
from netfit_engine.analysis.design.surface import Surface
from netfit_engine.common.arrays import Floats, Integers

SAMPLES = 2048
# The starting points are chosen among this many of the best samples, and lie at least this fraction
# of the space's diameter apart.
_STARTS_APART, _STARTS_AMONG = 0.1, 400
# The search over discrete inputs refines this many neighbours a round, for up to this many rounds.
_NEIGHBOURS, _ROUNDS = 8, 20


@dataclass(frozen=True)
class Found:
    """A point with its cost. `violation` is the total size of its negative slacks."""

    point: Floats
    violation: float
    cost: float

    def rank(self) -> tuple[float, float]:
        return self.violation, self.cost


class Search:
    """A multi-start search. Each local optimum is added to `points` for later searches."""

    def __init__(self, surface: Surface, space: Space, runs: Runs, problem: DesignProblem) -> None:
        self.surface, self.space, self.runs = surface, space, runs
        self.random, self.success = np.random.default_rng(problem.seed), Success(surface, runs)
        self.points = space.sample(SAMPLES, self.random)
        if not len(self.points):
            self.points = space.sample(TRIAL_POINTS, np.random.default_rng(0))
        self._deadline, self.was_cut_short = time.monotonic() + problem.max_seconds, False
        self.outputs = surface.outputs(self.points)

    def is_late(self) -> bool:
        self.was_cut_short = time.monotonic() > self._deadline
        return self.was_cut_short

    def add(self, points: Floats) -> None:
        points = points[self.space.allows(points)]
        self.points = np.vstack([self.points, points])
        self.outputs = np.vstack([self.outputs, self.surface.outputs(points)])

    def best(self, criterion: Criterion, starts: int) -> Found:
        violations, costs = judged(criterion, self.points, self.outputs)
        order = np.lexsort((costs, violations))
        found = [Found(self.points[order[0]], violations[order[0]], costs[order[0]])]
        if self.space.size <= SAMPLES:
            return found[0]
        found += [self._refined(criterion, self.points[at]) for at in self._spread(order, starts)]
        found.append(self._walked(criterion, min(found, key=Found.rank)))
        self.add(np.array([one.point for one in found[1:]]))
        return min(found, key=Found.rank)

    def _spread(self, order: Integers, count: int) -> list[int]:
        order = order[:_STARTS_AMONG]
        places, starts = self.space.coordinates(self.points[order]), list[int]()
        while len(order) and len(starts) < count and not self.is_late():
            starts.append(order[0])
            distances = np.linalg.norm(places - places[0], axis=1)
            is_apart = distances > _STARTS_APART * self.space.diameter
            order, places = order[is_apart], places[is_apart]
        return starts

    def _refined(self, criterion: Criterion, point: Floats) -> Found:
        """Optimize with the integer inputs relaxed, then round them and optimize the rest."""
        if any(span.step for span in self.space.spans.values()):
            point = self._descended(criterion, self.space.spans, point)
        return self._settled(criterion, point)

    def _settled(self, criterion: Criterion, point: Floats) -> Found:
        """Optimize the point's continuous inputs while its discrete inputs stay fixed."""
        spans = {at: span for at, span in self.space.spans.items() if not span.step}
        points = np.array([point, self._descended(criterion, spans, point)])
        violations, costs = judged(criterion, points, self.surface.outputs(points))
        return min(map(Found, points, violations, costs), key=Found.rank)

    def _descended(self, criterion: Criterion, spans: Mapping[int, Span], start: Floats) -> Floats:
        end = descend(criterion, self.surface, spans, self.space.region, start, self.is_late)
        end = self.space.snapped(end[None])
        return np.asarray(end[0]) if self.space.allows(end)[0] else start

    def _walked(self, criterion: Criterion, best: Found) -> Found:
        """Move to a better neighbour in the discrete inputs for as long as one is found."""
        for _ in range(_ROUNDS):
            points = self.space.neighbours(best.point)
            if not len(points) or self.is_late():
                break
            violations, costs = judged(criterion, points, self.surface.outputs(points))
            # Also try low-cost neighbours that violate a constraint, because adjusting their
            # continuous inputs may make them feasible.
            ranked = np.column_stack([np.lexsort((costs, violations)), np.argsort(costs)])
            tried = list(dict.fromkeys(ranked.ravel().tolist()))[:_NEIGHBOURS]
            other = min((self._settled(criterion, points[at]) for at in tried), key=Found.rank)
            if other.rank() >= best.rank():
                break
            best = other
        return best


def judged(criterion: Criterion, points: Floats, outputs: Floats) -> tuple[Floats, Floats]:
    """Return the violations and the costs (N,). Both are infinite where the model overflows."""
    costs, slacks = criterion(points, outputs)
    violations = np.maximum(-slacks, 0).sum(axis=1)
    is_sound = np.isfinite(costs + violations + outputs.sum(axis=1))
    return np.where(is_sound, violations, np.inf), np.where(is_sound, costs, np.inf)
