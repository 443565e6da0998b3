"""The policy of the default job: candidates race on the same folds, and those that last are mixed.

No choice here reads the clock, so the same seed gives the same weights.
"""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from netfit_engine.common.errors import TrainingError
from netfit_engine.common.options import settled
from netfit_engine.defaults import BUDGET_SECONDS, COMPARED_ROWS, FIRST_FOLDS, PILOTS_OF_FOLLOWER
from netfit_engine.families.base import NetworkSpec, Shape
from netfit_engine.families.registry import PROCESS, family_name, family_of
from netfit_engine.pipeline.candidates import Candidate, Field
from netfit_engine.pipeline.mix import finalists, mix
from netfit_engine.pipeline.runner import Runner
from netfit_engine.pipeline.stages import Stage
from netfit_engine.pipeline.trained import Trained
from netfit_engine.pipeline.trial import Outcome, Trial, all_failed
from netfit_engine.planning.networks import plan_candidates
from netfit_engine.planning.plan import Recipe
from netfit_engine.planning.spec import AutoModel

# A whole fit takes about as long as this many pilots.
PILOTS_PER_FIT = 3
# The share of the progress that is left, for the fits that try to do without training rows.
TWINS_SHARE = 0.05


def train_race(recipe: Recipe, runner: Runner) -> list[Trained]:
    """Return the model of each stage. After a stop, only that of the first."""
    trained, count = list[Trained](), len(runner.stages.partitions)
    for index in range(count):
        if trained and runner.should_stop():
            break
        try:
            with runner.portion(1 / (count - index)):
                field = Race(runner, runner.stages.get(index)).run(recipe)
        except TrainingError:
            # A stop may come before any network of a later stage.
            if not (trained and runner.stopped):
                raise
            break
        trained.append(mix(field, runner.cores.resources.threads, is_stopped=runner.stopped))
    return trained[:1] if runner.stopped else trained


@dataclass
class Race:
    """Candidates are first compared on `fewest_folds`, and learn from at most `most_rows`.

    `paces` has, by family, the seconds that its fits take for each that is expected.
    """

    runner: Runner
    stage: Stage
    fewest_folds: int = FIRST_FOLDS
    most_rows: int | None = None
    paces: dict[str, float] = field(default_factory=dict)

    @cached_property
    def shape(self) -> Shape:
        sizes = len(self.stage.folds[0].train), len(self.stage.learned)
        return self.stage.encoder.shape(*(min(size, self.most_rows or size) for size in sizes))

    @cached_property
    def compared(self) -> int:
        """On how many folds all candidates that go on are trained."""
        folds = self.stage.folds
        if self._has_given_folds:
            return len(folds)
        enough = math.ceil(
            COMPARED_ROWS
            / (len(folds[0].validation) * self.stage.encoder.examples.independent_share)
        )
        return min(max(enough, self.fewest_folds), len(folds))

    def run(self, recipe: Recipe) -> Field:
        """Return the candidates that last, with all the members that there was time for."""
        runner = self.runner
        with runner.portion(self.compared / (len(self.stage.folds) + 0.5), of_time=False):
            candidates: Sequence[Candidate] = self.heats(self.first_candidates(recipe))
        if runner.seconds_left > 0:
            candidates = self.without_rows(candidates)
            candidates = self.advance(candidates, self.remaining_trials, ("max_seconds",))
        return self.field(candidates)

    def first_candidates(self, recipe: Recipe) -> list[Candidate]:
        """They are planned again, since only now are the encoded inputs and the targets known."""
        required = {family_name(network.model) for network in recipe.networks} & {PROCESS}
        # The time limit is the runner's to share out, and no part of a candidate.
        spec = replace(recipe.spec, stopping=replace(recipe.spec.stopping, max_seconds=None))
        plans = plan_candidates(spec, self.shape, self.runner.cores.resources, [*required])
        return [Candidate(plan.spec) for plan in plans]

    def field(self, candidates: Sequence[Candidate]) -> Field:
        """Return the candidates on the folds that all have."""
        return Field(self.stage, candidates, min(one.depth(self.stage) for one in candidates))

    def heats(self, candidates: list[Candidate]) -> list[Candidate]:
        """Return those that are still in the race after the folds on which all are compared."""
        first = min(FIRST_FOLDS, self.compared)
        rounds: list[tuple[float, Callable[[Candidate], list[Trial]]]] = [
            (first / (self.compared + 0.5), lambda one: self._trials(one, first, as_pilot=True)),
            (first / self.compared, self._rest_of_pilots),
            (1.0, lambda one: self._trials(one, self.compared)),
        ]
        for share, trials_of in rounds:
            has_time = self.runner.seconds_left > 0 or not all(c.all_outcomes for c in candidates)
            if has_time and any(map(trials_of, candidates)):
                with self.runner.portion(share, of_time=False):
                    candidates = self.field(self.advance(candidates, trials_of)).survivors()
                    candidates = self._with_followers_limited(candidates)
        return candidates

    def _with_followers_limited(self, candidates: list[Candidate]) -> list[Candidate]:
        """Shorten the fits of a candidate whose pilot did not take the lead.

        Such a one adds variety to the mix, which its last iterations improve little.
        """
        spec = self.runner.stages.spec
        if spec.stopping.max_iterations != "auto" or isinstance(spec.model, AutoModel):
            return candidates
        leader = self.field(candidates).leader
        return [one if one is leader else self._limited(one) for one in candidates]

    def _limited(self, candidate: Candidate) -> Candidate:
        if not any(outcome.is_unfinished for outcome in candidate.outcomes):
            return candidate
        network = candidate.network
        pilots = max(PILOTS_OF_FOLLOWER, int(BUDGET_SECONDS / self.seconds(network)))
        most = pilots * (self._pilot(candidate) or 0)
        most = min(most, settled(network.stopping.max_iterations) or most)
        stopping = replace(network.stopping, max_iterations=most)
        return replace(candidate, network=replace(network, stopping=stopping))

    def _pilot(self, candidate: Candidate) -> int | None:
        """Return the iterations of its pilot, if it has one that is shorter than a whole fit."""
        pilot = candidate.family.pilot_iterations(candidate.network, self.shape)
        most = candidate.network.stopping.max_iterations
        return None if pilot and isinstance(most, int) and most <= pilot else pilot

    def without_rows(self, candidates: Sequence[Candidate]) -> Sequence[Candidate]:
        """Return candidates that hold no training row, if their mix is as good as that of these.

        Each that holds rows gives way to its twin without them, which keeps the widths it learned.
        """
        before, runner = finalists(self.field(candidates)), self.runner
        holders = [one for one in before.candidates if one.holds_rows]
        twins, trials = [], {}
        for holder in holders:
            # Beside a Gaussian process, which holds every row, there is nothing to gain.
            if (network := holder.family.without_rows(holder.network)) is None:
                return candidates
            twins.append(twin := Candidate(network, holder.seed))
            trials[twin.key] = [
                replace(self._trial(twin, network, fold), earlier=earlier)
                for fold, earlier in enumerate(holder.outcomes[: before.depth])
            ]
        if not twins or runner.should_stop() or runner.seconds_left <= 0:
            return candidates
        others = [one for one in candidates if not one.holds_rows]
        with runner.portion(TWINS_SHARE, of_time=False), suppress(TrainingError):
            trained = self.advance(twins, lambda one: trials[one.key])
            others += [one for one in trained if len(one.outcomes) == before.depth]
        if not (others and (after := replace(before, candidates=others)).is_as_good_as(before)):
            return candidates
        # A correction would hold the rows all the same.
        mixed = mix(after, self.runner.cores.resources.threads, is_stopped=False)
        return others if mixed.correction is None else candidates

    def remaining_trials(self, candidate: Candidate) -> list[Trial]:
        """Return the trials that give a candidate all its members."""
        # Folds that train only on earlier rows leave no network that has learned the latest.
        is_forward = self._has_given_folds and self.runner.stages.spec.split.is_ordered
        averages = candidate.family.gains_from_ensemble
        if averages and not is_forward:
            return self._trials(candidate, len(self.stage.folds))
        if candidate.whole:
            return []
        trial, earlier = self._trial(candidate, candidate.network, None), candidate.outcomes[0]
        iterations = earlier.fit.best_iteration if averages else None
        return [replace(trial, earlier=earlier, iterations=iterations)]

    def advance(
        self,
        candidates: Sequence[Candidate],
        trials_of: Callable[[Candidate], list[Trial]],
        unwanted: tuple[str, ...] = (),
    ) -> list[Candidate]:
        """Run one round, and return the candidates that can still be compared.

        Fits that end for one of the `unwanted` reasons are left out.
        """
        each = list(map(trials_of, candidates))
        trials = [trial for own in each for trial in own]
        outcomes = dict(zip(trials, self.runner.run(trials), strict=True))
        needed = [
            min(self.compared, 1 + max((trial.fold or 0 for trial in own), default=0))
            for own in each
        ]
        # A fit that a stop has cut short is kept only if there is no other.
        for cut_short in ("stopped", *unwanted), ():
            after = [
                _with_outcomes(one, [(trial, outcomes[trial]) for trial in own], cut_short)
                for one, own in zip(candidates, each, strict=True)
            ]
            # One whose fit has failed lacks a fold, and is out unless all others are too.
            whole = [c for c, n in zip(after, needed, strict=True) if c.depth(self.stage) >= n]
            if kept := (not self.runner.stopped and whole) or [c for c in after if c.all_outcomes]:
                return kept
        raise all_failed()

    def seconds(self, network: NetworkSpec[Any]) -> float:
        """Return the expected time of one fit."""
        pace = self.paces.get(family_name(network.model), 1.0)
        return pace * min(family_of(network.model).seconds(network, self.shape), 1e6)

    @property
    def _has_given_folds(self) -> bool:
        spec = self.runner.stages.spec
        return isinstance(spec.model, AutoModel) and bool(spec.split.folds)

    def _trials(self, candidate: Candidate, depth: int, *, as_pilot: bool = False) -> list[Trial]:
        network, family = candidate.network, candidate.family
        if family.cross_validates:
            return [] if candidate.whole else [self._trial(candidate, network, None)]
        if candidate.outcomes and self.runner.stages.spec.stopping.max_iterations == "auto":
            network = family.after(network, [one.fit for one in candidate.outcomes[:FIRST_FOLDS]])
        iterations = self._pilot(candidate) if as_pilot else None
        folds = range(len(candidate.outcomes), depth)
        return [replace(self._trial(candidate, network, f), iterations=iterations) for f in folds]

    def _rest_of_pilots(self, candidate: Candidate) -> list[Trial]:
        """Return the trials that finish the fits which only had a pilot's iterations."""
        network, done = candidate.network, self._pilot(candidate) or 0
        if isinstance(most := network.stopping.max_iterations, int):
            network = replace(
                network, stopping=replace(network.stopping, max_iterations=most - done)
            )
        return [
            replace(trial, key=f"{trial.key}.rest", start=outcome.member)
            for fold, outcome in enumerate(candidate.outcomes)
            if outcome.is_unfinished
            for trial in [self._trial(candidate, network, fold)]
        ]

    def _cost(self, candidate: Candidate, network: NetworkSpec[Any]) -> float:
        """Return the expected time of its next fit. That sets time limits, and no other choice."""
        if not candidate.outcomes:
            return self.seconds(network)
        last = candidate.outcomes[-1]
        growth = self.seconds(network) / self.seconds(last.network)
        return max(last.seconds, 1e-3) * (PILOTS_PER_FIT if last.is_unfinished else growth)

    def _trial(self, candidate: Candidate, network: NetworkSpec[Any], fold: int | None) -> Trial:
        label, name = self.stage.label, family_name(network.model)
        if isinstance(self.runner.stages.spec.model, AutoModel):
            label = None
        return Trial(
            key=f"{self.stage.index}.{candidate.key}.{fold}",
            network=network,
            stage=self.stage.index,
            fold=fold,
            seed=candidate.seed + (fold or 0),
            label=label
            and f"{label}, {name}, {'all rows' if fold is None else f'fold {fold + 1}'}",
            cost=self._cost(candidate, network),
            most_rows=self.most_rows,
        )


def _with_outcomes(
    candidate: Candidate, results: list[tuple[Trial, Outcome | None]], cut_short: tuple[str, ...]
) -> Candidate:
    """Return the candidate with its new outcomes, up to the first that failed or was cut short."""
    outcomes = list(candidate.outcomes)
    for trial, outcome in results:
        if outcome is None or outcome.fit.stop_reason in cut_short:
            break
        if trial.fold is None:
            return replace(candidate, whole=outcome)
        if trial.start is not None:
            pilot = outcomes[trial.fold]
            iterations = pilot.fit.best_iteration + outcome.fit.best_iteration
            fit = replace(outcome.fit, spec=pilot.fit.spec, best_iteration=iterations)
            outcome = replace(outcome, fit=fit, seconds=pilot.seconds + outcome.seconds)
        outcomes[trial.fold : trial.fold + 1] = [outcome]
    return replace(candidate, outcomes=tuple(outcomes))
