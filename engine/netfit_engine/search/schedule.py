"""Decides what a search does next, from what it has found and the time that is left."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, zip_longest
from typing import Literal

import numpy as np

from netfit_engine.families.candidate import Candidate
from netfit_engine.families.registry import FAMILIES
from netfit_engine.planning.spec import AutoModel
from netfit_engine.search.blend import NETWORKS_PER_PICK, Selection, ranking
from netfit_engine.search.correcting import correcting_seconds
from netfit_engine.search.data import SearchData
from netfit_engine.search.fitting import FURTHER, OVERFITTED
from netfit_engine.search.trial import Outcome, Trial
from netfit_engine.validation.held_out import PICKS

Step = Trial | Literal["wait", "finish"]

# Shares of the budget.
FIRST_SHARE, USUAL_SHARE, RESTART_SHARE, LONGEST_SHARE, REFIT_SHARE = 0.02, 0.05, 0.12, 0.15, 0.3
SHORTEST_SHARE, CORRECTING_SHARE = 0.015, 0.1
# Candidates that tune themselves gain little from variations, and together get this share.
ALL_SOLVES_SHARE = 0.25
# They plan to take only a part of their time, so they need this much more to keep their size.
SOLVE_SLACK = 1.3
# A fresh start with more time is costly, and is for one with this share of the blend.
SHARE_FOR_RESTART = 0.25
# Whatever the budget: the first model comes soon, and other jobs get a turn between trials.
FIRST_SECONDS, LONGEST_SECONDS = 1.0, 120.0
# A short search is best spent on a few whole networks. Up to this share of it, one trial of such a
# network may take so many seconds; and so may the refit, if there are no folds' networks to keep.
WHOLE_SECONDS, WHOLE_SHARE = 6.0, 0.6
# A search ends early after so many trials with no new leader.
PATIENCE = 100
# Training goes on while doubling its time still lowers the cost by these factors.
SOME_GAIN, URGENT_GAIN = 0.985, 0.85
# A large table may be sampled down to so many rows, or this share, to afford a candidate.
SAMPLE_ROWS, SAMPLE_SHARE = 5000, 0.9
SCORED_TRAINING_ROWS = 20_000
# What calibration, novelty and the baseline take at the end: for each row, and at most.
CONCLUDING_SECONDS, MOST_CONCLUDING_SECONDS = 1e-4, 1.0
# The factor by which a second network is expected to lower a cost, until one has shown it.
FIRST_GAIN, MOST_NETWORKS = 0.88, 4
DRAWS, DRAWS_PER_CHANGE, LEADING_PARENTS = 200, 25, 4


@dataclass(frozen=True)
class Schedule:
    data: SearchData
    done: Sequence[Outcome]
    running: Sequence[Trial]
    elapsed: float

    def next_step(self) -> Step:
        if not self.ranked:
            left = max(self.budget - self.elapsed, FIRST_SHARE * self.budget)
            trial = self._untried(chain(*self._first_candidates), left)
        elif self._is_searching and (trial := self._searching_trial()):
            return trial
        elif any(trial.kind != "refit" for trial in self.running):
            return "wait"
        else:
            trial = self._refit()
        return trial or ("wait" if self.running else "finish")

    @property
    def budget(self) -> float:
        return self.data.spec.stopping.max_seconds or 0.0

    @cached_property
    def trials(self) -> list[Trial]:
        return [*(outcome.trial for outcome in self.done), *self.running]

    @cached_property
    def ranked(self) -> list[Outcome]:
        return ranking(self.done)

    @cached_property
    def blend(self) -> Selection:
        return Selection.of(self.data, self.ranked)

    @property
    def number(self) -> int:
        return 1 + max((trial.number for trial in self.trials), default=-1)

    @property
    def is_exhausted(self) -> bool:
        return self.number - self.ranked[0].trial.number > PATIENCE

    @property
    def _is_searching(self) -> bool:
        return not self.is_exhausted and all(trial.kind != "refit" for trial in self.trials)

    @property
    def corrects(self) -> bool:
        model = self.data.spec.model
        assert isinstance(model, AutoModel)
        return model.correction and self._correcting_seconds < CORRECTING_SHARE * self.budget

    @cached_property
    def _seconds_left(self) -> float:
        """For training, once the correcting and scoring of the finished model are set aside."""
        ending = self._scored_rows * self._seconds_per_row
        ending += min(CONCLUDING_SECONDS * len(self.data.examples), MOST_CONCLUDING_SECONDS)
        return (
            self.budget - self.elapsed - ending - (self._correcting_seconds if self.corrects else 0)
        )

    @property
    def _correcting_seconds(self) -> float:
        return correcting_seconds(self.data, self._seconds_per_row, self._scored_rows)

    @property
    def _scored_rows(self) -> int:
        partition = self.data.partition
        return 2 * len(partition.test) + round(
            1.5 * min(len(partition.train), SCORED_TRAINING_ROWS)
        )

    @cached_property
    def _seconds_per_row(self) -> float:
        """For the finished model to predict."""
        return sum(
            outcome.effort.seconds_per_prediction * self._final_networks(outcome, picks)
            for outcome, picks in self.blend.picks
        )

    @property
    def _seconds_for_refits(self) -> float:
        usual = REFIT_SHARE * self.budget
        return usual if len(self.data.folds) > 1 else max(usual, self._seconds_for_whole)

    @property
    def _seconds_for_whole(self) -> float:
        return min(WHOLE_SECONDS, WHOLE_SHARE * self.budget)

    def _final_networks(self, outcome: Outcome, picks: int) -> float:
        refitted = self._seconds_for_refits / max(outcome.effort.seconds_per_fit, 1e-3)
        networks = min(NETWORKS_PER_PICK * picks, len(outcome.members) + min(picks, refitted))
        return 2 if _is_solved(outcome.trial) else networks

    @cached_property
    def _seconds_for_solves(self) -> float:
        """What candidates that tune themselves may still take: more, the more they are picked."""
        picks = sum(picks for outcome, picks in self.blend.picks if _is_solved(outcome.trial))
        allowed = (ALL_SOLVES_SHARE + picks / PICKS * ALL_SOLVES_SHARE) * self.budget
        spent = [(outcome.trial, outcome.effort.seconds) for outcome in self.done]
        spent += [(trial, trial.seconds) for trial in self.running]
        return allowed - sum(seconds for trial, seconds in spent if _is_solved(trial))

    def _searching_trial(self) -> Trial | None:
        wanted = sum(self._refit_seconds(outcome, picks) for outcome, picks in self.blend.picks)
        slots = 1 + len(self.running)
        left = self._seconds_left - min(wanted / slots, self._seconds_for_refits)
        leading, others = self._first_candidates
        if trial := self._untried(leading, self._seconds_left):
            return trial
        if left < SHORTEST_SHARE * self.budget:
            return None
        return (
            self._longer(left)
            or self._untried(others, left)
            or self._more(left)
            or self._variation(left)
        )

    @cached_property
    def _first_candidates(self) -> tuple[list[Candidate], list[Candidate]]:
        """A quick one and those that a default job would train; then the others, taking turns."""
        shape, network = self.data.shape, self.data.spec.network
        rounds = zip_longest(*(family.first_candidates(shape) for family in FAMILIES.values()))
        quick, *rest = (one for one in chain(*rounds) if one is not None)
        firsts = rest[: len(FAMILIES) - 1]
        usual = [one for one in firsts if FAMILIES[one.family].suits_blend(network, shape)]
        return [quick, *usual], [one for one in rest if one not in usual]

    def _untried(self, candidates: Iterable[Candidate], left: float) -> Trial | None:
        tried = self._tried
        for candidate in candidates:
            if not tried:
                return Trial(0, "new", candidate, min(FIRST_SHARE * self.budget, FIRST_SECONDS))
            # Tuning changes a candidate, which is then known only by its family.
            is_tuned = candidate.needs_tuning and any(o.family == candidate.family for o in tried)
            seconds = min(self._usual_seconds(candidate), left)
            if candidate not in tried and not is_tuned and self._can_afford(candidate, seconds):
                return Trial(self.number, "new", candidate, seconds)
        return None

    @cached_property
    def _tried(self) -> list[Candidate]:
        return [
            one for trial in self.trials for one in (trial.candidate, trial.candidate.untuned())
        ]

    def _sources(self, kind: str) -> set[int | None]:
        """The trials that have had one of this kind, or that a running one will replace."""
        return {one.source for one in self.trials if one.kind == kind or one in self.running}

    def _longer(self, left: float) -> Trial | None:
        """More time for a network that is still improving, and leads the field or soon might."""
        taken = self._sources("longer")
        hopeful = [
            outcome
            for outcome in self.ranked
            if outcome.trend < SOME_GAIN
            and outcome.trial.number not in taken
            and self._has_time_for_longer(outcome, left)
            and (self.blend.share(outcome) >= 0.1 or _promise(outcome) < self.ranked[0].cost)
        ]
        if not hopeful:
            return None
        best = min(hopeful, key=_promise)
        is_urgent = best.trend < URGENT_GAIN and _promise(best) < self.blend.cost
        if not is_urgent and max(self.trials, key=lambda trial: trial.number).kind == "longer":
            return None
        seconds = max(best.effort.seconds, self._usual_seconds(best.trial.candidate))
        if _is_solved(best.trial):
            # A fresh start needs more time than the last one had.
            seconds *= 2
        seconds = min(seconds, self._longest_seconds, left)
        return Trial(
            self.number, "longer", best.trial.candidate.longer(), seconds, best.trial.number
        )

    def _has_time_for_longer(self, outcome: Outcome, left: float) -> bool:
        if _is_solved(outcome.trial):
            has_time = outcome.effort.seconds < min(left, self._seconds_for_solves)
            return has_time and self.blend.share(outcome) >= SHARE_FOR_RESTART
        afresh = 2 * outcome.effort.seconds_per_fit * len(self.data.folds)
        return outcome.trial.candidate.can_continue or afresh < min(left, self._longest_seconds)

    def _more(self, left: float) -> Trial | None:
        """One more network for a candidate whose ensemble may lead, or is in the blend."""
        taken = self._sources("more")
        kinds = Counter(trial.kind for trial in self.trials)
        if kinds["more"] >= kinds["new"]:
            return None
        for outcome in sorted(self.ranked, key=self._as_ensemble):
            effort, number = outcome.effort, outcome.trial.number
            seconds = 1.5 * effort.seconds / effort.networks
            is_hopeful = (
                self._as_ensemble(outcome) < self.ranked[0].cost or self.blend.share(outcome) >= 0.1
            )
            is_growing = effort.networks == 1 or (
                effort.networks < MOST_NETWORKS and effort.last_gain < SOME_GAIN
            )
            if (
                is_hopeful
                and is_growing
                and number not in taken
                and seconds < min(left, LONGEST_SHARE * self.budget)
                and not _is_solved(outcome.trial)
            ):
                return Trial(self.number, "more", outcome.trial.candidate, seconds, number)
        return None

    def _as_ensemble(self, outcome: Outcome) -> float:
        """The cost to hope for from one more network: each gains about half as much as the last."""
        candidate, effort = outcome.trial.candidate, outcome.effort
        if effort.networks > 1:
            return outcome.cost * math.sqrt(effort.last_gain)
        if not candidate.stops_early:
            return outcome.cost * FIRST_GAIN / OVERFITTED
        pairs = (one for one in self.done if one.effort.networks == 2)
        gains = [
            one.effort.last_gain for one in pairs if one.trial.candidate.family == candidate.family
        ]
        return outcome.cost * min(gains, default=FIRST_GAIN)

    def _variation(self, left: float) -> Trial | None:
        random = np.random.default_rng([self.data.spec.seed, 4, self.number])
        parents = [outcome for outcome, picks in self.blend.picks for _ in range(picks)]
        parents += self.ranked[:LEADING_PARENTS]
        parents += [outcome for outcome in self.ranked if not _is_solved(outcome.trial)][:2]
        for draw in range(DRAWS):
            parent = parents[random.integers(len(parents))]
            candidate = parent.trial.candidate
            # When the nearest neighbours are all known, the next draws go further.
            for _ in range(1 + draw // DRAWS_PER_CHANGE):
                variations = candidate.variations(self.data.shape)
                candidate = variations[int(random.integers(len(variations)))]
            seconds = min(self._usual_seconds(candidate), left)
            # With less time than its parent, a fresh start could only do worse.
            is_cramped = _is_solved(parent.trial) and parent.effort.seconds > min(
                left, self._seconds_for_solves
            )
            is_new = candidate not in self._tried
            if is_new and not is_cramped and self._can_afford(candidate, seconds):
                return Trial(self.number, "new", candidate, seconds)
        return None

    def _refit(self) -> Trial | None:
        taken = {trial.source for trial in self.trials if trial.kind == "refit"}
        waiting = [picked for picked in self.blend.picks if picked[0].trial.number not in taken]
        # What cannot be cut short goes first, and the others take the time that it leaves.
        waiting.sort(key=lambda picked: not _is_solved(picked[0].trial))
        wanted = [self._refit_seconds(outcome, picks) for outcome, picks in waiting]
        left = self._seconds_left
        for index, (outcome, picks) in enumerate(waiting):
            candidate = outcome.trial.candidate
            least = self._least_refit_seconds(outcome)
            if least < left:
                fair = (1 + len(self.running)) * left * wanted[index] / sum(wanted[index:])
                seconds = min(max(fair, least), left)
                return Trial(self.number, "refit", candidate, seconds, outcome.trial.number, picks)
        return None

    def _refit_seconds(self, outcome: Outcome, picks: int) -> float:
        if _is_solved(outcome.trial):
            # One that was short of time can use all that it gets.
            more = REFIT_SHARE * self.budget * picks / PICKS if outcome.trend < 1 else 0
            return max(self._least_refit_seconds(outcome), more)
        afresh = outcome.effort.seconds_per_fit * len(self.data.final_rows) / outcome.effort.rows
        is_cheap = outcome.trend == 1 and afresh < USUAL_SHARE * self.budget
        return (
            afresh * (picks if is_cheap or not outcome.trial.candidate.can_continue else FURTHER)
            + 1e-3
        )

    def _least_refit_seconds(self, outcome: Outcome) -> float:
        candidate, effort = outcome.trial.candidate, outcome.effort
        if candidate.can_continue:
            return effort.seconds_per_fit * FURTHER / 2
        growth = len(self.data.final_rows) / len(self.data.folds[0].train)
        slack = SOLVE_SLACK if _is_solved(outcome.trial) else 1
        return slack * effort.seconds_per_fit * growth**candidate.time_exponent

    def _usual_seconds(self, candidate: Candidate) -> float:
        share = USUAL_SHARE if candidate.can_continue else RESTART_SHARE
        # These end on a schedule of their own, and must not be cut short.
        if candidate.needs_validation:
            return max(self._longest_seconds, self._seconds_for_whole)
        return (
            min(share * self.budget, LONGEST_SECONDS)
            if candidate.stops_early
            else self._longest_seconds
        )

    @property
    def _longest_seconds(self) -> float:
        return min(LONGEST_SHARE * self.budget, LONGEST_SECONDS)

    def _can_afford(self, candidate: Candidate, seconds: float) -> bool:
        rows = self.data.affordable_rows(candidate, seconds / len(self.data.folds))
        return rows >= min(SAMPLE_SHARE * self.data.shape.rows, SAMPLE_ROWS)


def _is_solved(trial: Trial) -> bool:
    """Whether one network of it is as good as many. Such a one also tunes itself."""
    return not FAMILIES[trial.candidate.family].gains_from_ensemble


def _promise(outcome: Outcome) -> float:
    """The cost that twice the training time would bring, at the present trend."""
    return outcome.cost * outcome.trend
