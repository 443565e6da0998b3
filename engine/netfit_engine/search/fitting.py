"""Carries out one trial."""

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Any

import numpy as np

from netfit_engine.common.arrays import Floats, Integers
from netfit_engine.common.errors import SpecError, TrainingError
from netfit_engine.families.base import Fit, Task
from netfit_engine.families.candidate import Candidate
from netfit_engine.families.family import Family
from netfit_engine.families.registry import FAMILIES
from netfit_engine.model.member import Member
from netfit_engine.optimize.observer import Iteration, RunObserver
from netfit_engine.optimize.run import Run
from netfit_engine.preparation.members import fit_member, seed_of
from netfit_engine.preprocess.rows import Rows
from netfit_engine.search.data import SearchData
from netfit_engine.search.trial import Effort, Outcome, Trial

# A candidate is dropped once its cost is this many times the leader's on the same folds. Less
# would drop networks that are worse alone but err differently, and so help a blend.
HOPELESS = 1.4
# To that is added this over the root of the rows judged, since a few rows may be unlucky.
LUCK = 8
# A network that is not stopped early may be this much worse alone, and still lead as an ensemble.
OVERFITTED = 1.5
# A network that has learned already needs fewer passes, so it can afford more rows.
HEAD_START = 3
# Such a network is refitted for this share of the iterations that it has had.
FURTHER = 0.2
FEWEST_ROWS = 1000
TUNING_SHARE = 0.75
# A further network that raises the cost by this factor has failed, as for want of time.
SPOILT = 1.03
# A refit that needs validation rows holds out one part in so many.
REFIT_PARTS, MOST_VALIDATED = 12, 5000
# Short of time, a solved refit is smaller than its source. Down to this, its rows make up for it.
LEAST_SIZE = 0.75
# The trend that is assumed where a fresh start with twice the time would do better.
RESTART_TREND = 0.85


def run_trial(
    data: SearchData, trial: Trial, earlier: Mapping[int, Outcome], should_stop: Callable[[], bool]
) -> Outcome:
    source = None if trial.source is None else earlier[trial.source]
    # The first trial is short, and it is all that a stopped search may have.
    fitter = _Fitter(data, trial, source, should_stop if trial.number else lambda: False)
    try:
        if trial.kind == "refit":
            return fitter.refit()
        if trial.kind == "more":
            return fitter.enlarge()
        leader = min(earlier.values(), key=lambda outcome: outcome.cost, default=None)
        return fitter.compete(leader.fold_costs if leader and leader.values is not None else ())
    except (SpecError, TrainingError, np.linalg.LinAlgError):
        return Outcome(trial)


@dataclass
class _Curve(RunObserver):
    is_stopped: Callable[[], bool]
    points: list[Iteration] = field(default_factory=list)

    def iteration(self, record: Iteration) -> None:
        self.points.append(record)

    def should_stop(self) -> bool:
        return self.is_stopped()

    def best(self, until: float = math.inf) -> Iteration:
        reached = [point for point in self.points if point.seconds <= until] or self.points[:1]
        return min(reached, key=_judged)

    def trend(self, seconds_before: float) -> float:
        """The factor by which the last doubling of the network's training time lowered its cost."""
        seconds = self.points[-1].seconds
        halfway = (seconds - seconds_before) / 2
        factor = _judged(self.best()) / max(_judged(self.best(halfway)), 1e-300)
        doublings = min(1.0, math.log2(1 + seconds / seconds_before)) if seconds_before else 1.0
        return float(factor ** (1 / max(doublings, 0.25)))


def _judged(point: Iteration) -> float:
    return point.cost if point.validation_cost is None else point.validation_cost


@dataclass(frozen=True)
class _Fitted:
    member: Member
    fit: Fit[Any]
    curve: _Curve
    rows: int
    seconds: float


@dataclass
class _Fitter:
    data: SearchData
    trial: Trial
    source: Outcome | None
    should_stop: Callable[[], bool]
    began: float = field(default_factory=lambda: time.perf_counter())

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self.began

    def compete(self, leading_costs: tuple[float, ...]) -> Outcome:
        """Train on each fold in turn, unless the candidate falls hopelessly behind."""
        data, candidate = self.data, self.trial.candidate
        fitted: list[_Fitted] = []
        values: list[Floats] = []
        costs: list[float] = []
        for index, fold in enumerate(data.folds):
            margin = HOPELESS + LUCK / math.sqrt(sum(map(len, values)) or 1)
            margin *= 1 if candidate.stops_early else OVERFITTED
            is_behind = leading_costs and sum(costs) > margin * sum(leading_costs[:index])
            if index and (is_behind or self.should_stop()):
                return Outcome(self.trial, effort=Effort(self.seconds))
            share = 1 / (len(data.folds) - index)
            # What the first fold tuned has seen the rows that the others hold out, and flatters.
            has_time = not fitted or fitted[0].seconds < share * (self.trial.seconds - self.seconds)
            own = self.trial.candidate if has_time else candidate
            if own.needs_tuning:
                share = max(share, TUNING_SHARE)
            judges = data.judges(fold.held_out, self._family.embeds_categories)
            held_out = judges.rows
            start = self.source.members[index] if self.source and candidate.can_continue else None
            one = self._fit(own, fold.train, share, index, held_out=held_out, start=start)
            if not fitted:
                candidate = own.tuned(one.fit.spec, saw_all_rows=one.rows == len(fold.train))
            before = self.seconds
            values.append(one.member.predict(held_out.x))
            per_prediction = (self.seconds - before) / len(held_out)
            costs.append(judges.cost(values[-1]))
            fitted.append(one)
        if not sum(costs) < (sum(self.source.fold_costs) if self.source else math.inf):
            return Outcome(self.trial, effort=Effort(self.seconds))
        return self._judged(candidate, fitted, np.concatenate(values), costs, per_prediction)

    def enlarge(self) -> Outcome:
        """The source, with one more network on each fold."""
        data, source, candidate = self.data, self.source, self.trial.candidate
        assert source is not None
        assert source.values is not None
        members, values = list(source.members), []
        for index, fold in enumerate(data.folds):
            held_out = data.judges(fold.held_out, self._family.embeds_categories).rows
            one = self._fit(
                candidate, fold.train, 1 / (len(data.folds) - index), index, held_out=held_out
            )
            if self.should_stop():
                return Outcome(self.trial, effort=Effort(self.seconds))
            members.append(one.member)
            values.append(one.member.predict(held_out.x))
        count = source.effort.networks + 1
        mean = source.values + (np.concatenate(values) - source.values) / count
        cost = data.held_out.cost(mean)
        gain = cost / max(source.cost, 1e-300)
        if not gain < SPOILT:
            return Outcome(self.trial, effort=Effort(self.seconds))
        effort = replace(
            source.effort,
            seconds=source.effort.seconds + self.seconds,
            networks=count,
            last_gain=gain,
        )
        return replace(
            source,
            trial=self.trial,
            members=tuple(members),
            values=mean,
            cost=cost,
            trend=1.0,
            effort=effort,
        )

    def refit(self) -> Outcome:
        """Networks on all rows: new ones if the time allows, else the source's trained further."""
        assert self.source is not None
        trial, effort, first = self.trial, self.source.effort, self.source.members[0]
        rows = self.data.final_rows
        if not self._family.gains_from_ensemble:
            one = self._fit(trial.candidate, rows, 1.0, 0, earlier=first)
            is_whole = one.fit.stop_reason == "solved"
            size = len(one.member.network.parameters()) / len(first.network.parameters())
            return self._refitted([one] if is_whole and size >= LEAST_SIZE else [])
        needed = effort.seconds_per_fit * len(rows) / effort.rows
        fitted: list[_Fitted] = []
        while len(fitted) < trial.picks and self.seconds + needed <= trial.seconds:
            one = self._fit_anew(len(fitted), effort.iterations)
            if one.fit.stop_reason in ("max_seconds", "stopped"):
                return self._refitted(fitted)
            fitted.append(one)
            needed = one.seconds
        if not fitted and trial.candidate.can_continue:
            iterations = math.ceil(FURTHER * effort.iterations)
            fitted.append(self._fit(trial.candidate, rows, 1.0, 0, iterations, start=first))
        return self._refitted(fitted)

    @property
    def _family(self) -> Family[Any]:
        return FAMILIES[self.trial.candidate.family]

    def _fit_anew(self, index: int, iterations: int) -> _Fitted:
        rows, held_out = self.data.final_rows, None
        if self.trial.candidate.needs_validation:
            count = min(max(len(rows) // REFIT_PARTS, 1), MOST_VALIDATED)
            kept, rows = np.split(np.roll(rows, -count * (index + self.trial.number)), [count])
            held_out = self.data.judges(kept, self._family.embeds_categories).rows
        return self._fit(self.trial.candidate, rows, 1.0, index, iterations, held_out=held_out)

    def _refitted(self, fitted: list[_Fitted]) -> Outcome:
        effort = Effort(self.seconds, rows=max((one.rows for one in fitted), default=0))
        return Outcome(self.trial, tuple(one.member for one in fitted), effort=effort)

    def _fit(
        self,
        candidate: Candidate,
        rows: Integers,
        time_share: float,
        index: int,
        iterations: int | None = None,
        *,
        held_out: Rows | None = None,
        start: Member | None = None,
        earlier: Member | None = None,
    ) -> _Fitted:
        data, began = self.data, self.seconds
        seconds = max(time_share * (self.trial.seconds - began), 1e-3)
        affordable = data.affordable_rows(candidate, seconds * (HEAD_START if start else 1))
        rows = rows[: max(affordable, FEWEST_ROWS, self.source.effort.rows if self.source else 0)]
        curve = _Curve(self.should_stop)
        run = Run(curve, max_seconds=seconds)
        run.stage = None if held_out is None else run.stage
        spec = data.spec_of(candidate, iterations, len(rows))
        task = Task(
            spec=spec.network,
            encoding=data.template.encoding,
            train=data.encoder.rows(np.sort(rows), self._family.embeds_categories),
            validation=held_out if candidate.stops_early else None,
            seed=seed_of(spec.seed, 3, self.trial.number, index),
            resources=data.resources,
            start=None if start is None else start.network,
            earlier=None if earlier is None else Fit(earlier.network, spec.network, "solved"),
            has_amounts=data.encoder.has_amounts,
        )
        member, fit = fit_member(task, run, earlier)
        return _Fitted(member, fit, curve, len(rows), self.seconds - began)

    def _judged(
        self,
        candidate: Candidate,
        fitted: list[_Fitted],
        values: Floats,
        costs: list[float],
        per_prediction: float,
    ) -> Outcome:
        data, before = self.data, self.source.effort if self.source else Effort()
        if not candidate.can_continue:
            trend = RESTART_TREND if candidate.gains_from_restart([o.fit for o in fitted]) else 1.0
            if self.source:
                trend = max(trend, sum(costs) / sum(self.source.fold_costs))
            per_fit = fitted[-1].seconds
        else:
            trend = fmean(
                one.curve.trend(before.seconds_per_fit)
                if one.fit.stop_reason == "max_seconds"
                else 1.0
                for one in fitted
            )
            per_fit = before.seconds_per_fit + fmean(one.curve.best().seconds for one in fitted)
        further = round(fmean(one.fit.best_iteration for one in fitted))
        # A spec cannot ask for none, though a trial's time may end before its first.
        iterations = max(1, further + before.iterations * candidate.can_continue)
        return Outcome(
            trial=replace(self.trial, candidate=candidate),
            members=tuple(one.member for one in fitted),
            values=values,
            cost=data.held_out.cost(values),
            fold_costs=tuple(costs),
            training_cost=fmean(one.curve.best().cost for one in fitted),
            trend=trend,
            effort=Effort(
                before.seconds + self.seconds, iterations, fitted[-1].rows, per_fit, per_prediction
            ),
        )
