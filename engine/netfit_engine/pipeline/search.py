"""The policy of `auto`: new candidates enter the default's race for as long as the time lasts.

They are each family's challengers, and variations of the candidates in the mix. A family gets time
in proportion to its share of the mix. The last part of the time gives the winners all their folds.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain, zip_longest
from typing import Any, Literal

from netfit_engine.common.errors import SpecError
from netfit_engine.common.notices import Notice
from netfit_engine.defaults import FINAL_SHARE, FOLDS, MOST_FINALISTS
from netfit_engine.families.base import NetworkSpec
from netfit_engine.families.registry import FAMILIES, UNIVERSAL, family_name
from netfit_engine.optimize.observer import Iteration
from netfit_engine.optimize.stopping import Stopping
from netfit_engine.pipeline.candidates import Candidate, Field
from netfit_engine.pipeline.mix import finalists, mix
from netfit_engine.pipeline.race import Race
from netfit_engine.pipeline.result import Standing
from netfit_engine.pipeline.runner import Runner
from netfit_engine.pipeline.stages import FIRST
from netfit_engine.pipeline.trained import Searched, Trained
from netfit_engine.pipeline.trial import Trial
from netfit_engine.planning.networks import as_allowed, plan_network
from netfit_engine.planning.plan import Recipe
from netfit_engine.preprocess.targets import NumericTargets
from netfit_engine.validation.mixing import Mix

LEADERBOARD_ROWS = 25
# A long table is sampled until one default network takes at most this share of the time.
SAMPLED_FIT_SHARE, FEWEST_SAMPLED = 0.2, 5000
# Mixing, correcting and scoring take about this long for each row, up to this share of the time.
ENDING_SECONDS_PER_ROW, MOST_ENDING_SHARE = 1.5e-4, 0.1
# Even a family that is not in the mix gets time as if it had this share.
LEAST_INTEREST = 0.05


@dataclass
class _State:
    """What a search needs to resume: the candidates in the race, and what all have cost.

    `spent` and `expected` are seconds by family, and `scored` has the held-out loss and seconds of
    each candidate that got through the heats.
    """

    candidates: list[Candidate] = field(default_factory=list)
    tried: list[str] = field(default_factory=list)
    scored: dict[str, tuple[NetworkSpec[Any], float, float]] = field(default_factory=dict)
    spent: dict[str, float] = field(default_factory=dict)
    expected: dict[str, float] = field(default_factory=dict)
    # How many trials have run at once, on average, in the latest round.
    parallelism: float = 1.0


def train_search(recipe: Recipe, runner: Runner) -> list[Trained]:
    return [_Search(recipe, runner).run()]


class _Search:
    def __init__(self, recipe: Recipe, runner: Runner) -> None:
        self._recipe, self._runner = recipe, runner
        self._state: _State = runner.journal.state or _State()
        self._budget = runner.seconds
        # Each candidate has limits of its own, and the clock is the runner's to watch.
        self._network = replace(recipe.spec.network, stopping=Stopping())
        self._race = Race(runner, runner.stages.get(FIRST), fewest_folds=1)
        while self._is_too_long():
            self._race = replace(self._race, most_rows=self._race.shape.rows * 2 // 3)
        self._is_exhausted = False

    def run(self) -> Trained:
        race, runner, state = self._race, self._runner, self._state
        ending = ENDING_SECONDS_PER_ROW * len(race.stage.learned) / self._budget
        with runner.portion(1 - min(ending, MOST_ENDING_SHARE)):
            if not state.candidates:
                self._run_heats(race.first_candidates(self._recipe), runner.seconds_left)
            while not runner.should_stop() and (challengers := self._next_challengers()):
                self._run_heats(challengers, self._spare_seconds())
            winners = race.without_rows(finalists(race.field(state.candidates)).candidates)
            self._note_scores(race.field(winners))
            candidates = self._completed(winners)
        trained = mix(
            race.field(candidates), runner.cores.resources.threads, is_stopped=runner.stopped
        )
        leaderboard = self._leaderboard(finalists(race.field(candidates)))
        runner.journal.observer.leaderboard(leaderboard)
        searched = Searched(leaderboard, len(state.tried), self._is_exhausted, self._warnings())
        return replace(trained, search=searched)

    def _is_too_long(self) -> bool:
        network = self._planned(replace(self._network, model=FAMILIES[UNIVERSAL].default))
        seconds = self._race.seconds(network) if network else 0.0
        return seconds > SAMPLED_FIT_SHARE * self._budget and self._race.shape.rows > FEWEST_SAMPLED

    def _run_heats(self, challengers: list[Candidate], seconds: float) -> None:
        race, runner, state, journal = self._race, self._runner, self._state, self._runner.journal
        began = journal.seconds
        with runner.portion(seconds / max(runner.seconds_left, 1e-9)):
            survivors = race.heats([*state.candidates, *challengers])
        self._note_costs(challengers, journal.seconds - began)
        field = race.field(survivors)
        least = sorted(field.shares)[-MOST_FINALISTS:][0]
        state.candidates = field.keeping(field.shares >= least)
        state.tried += [one.key for one in challengers]
        self._note_scores(field)
        journal.keep_only(state)
        self._report(finalists(race.field(state.candidates)))

    def _note_scores(self, field: Field) -> None:
        for one, outputs in zip(field.candidates, field.outputs, strict=True):
            seconds = sum(outcome.seconds for outcome in one.all_outcomes)
            self._state.scored[one.key] = one.network, field.held_out.cost(outputs), seconds

    def _note_costs(self, challengers: list[Candidate], seconds: float) -> None:
        """Learn how long each family's fits really take, and how many run at once."""
        state, race, busy = self._state, self._race, 0.0
        journal = self._runner.journal
        for outcome in filter(None, (journal.reports[key].outcome for key in journal.own_keys())):
            name, busy = family_name(outcome.network.model), busy + outcome.seconds
            state.spent[name] = state.spent.get(name, 0.0) + outcome.seconds
            if not outcome.is_unfinished:
                expected = race.seconds(outcome.network) / race.paces.get(name, 1.0)
                state.expected[name] = state.expected.get(name, 0.0) + expected
        state.parallelism = min(max(1.0, busy / seconds), len(challengers) * race.compared)

    def _spare_seconds(self) -> float:
        """Return the time that is left once the present winners have had their final folds."""
        state, race = self._state, self._race
        race.paces = {name: state.spent[name] / one for name, one in state.expected.items()}
        winners = finalists(race.field(state.candidates)).candidates
        final = sum(trial.cost for one in winners for trial in race.remaining_trials(one))
        return self._runner.seconds_left - min(
            final / state.parallelism, FINAL_SHARE * self._budget
        )

    def _next_challengers(self) -> list[Candidate]:
        """Return enough new candidates to keep all slots busy, as far as the time allows."""
        state, race, chosen = self._state, self._race, list[Candidate]()
        spare, field = self._spare_seconds() * state.parallelism, race.field(state.candidates)
        interest = dict.fromkeys(FAMILIES, LEAST_INTEREST)
        for one, share in zip(field.candidates, field.shares, strict=True):
            interest[family_name(one.network.model)] += share
        queues = {name: self._untried(name, field) for name in FAMILIES}
        spent, self._is_exhausted = dict.fromkeys(FAMILIES, 0.0) | state.spent, True
        while queues and len(chosen) < 2 * math.ceil(state.parallelism - 0.2):
            name = min(queues, key=lambda name: spent[name] / interest[name])
            if (candidate := next(queues[name], None)) is None:
                del queues[name]
                continue
            seconds, self._is_exhausted = race.compared * race.seconds(candidate.network), False
            # One family's try may not cost much more than that family is worth.
            if seconds <= min(spare, interest[name] * self._budget):
                chosen.append(replace(candidate, seed=FOLDS * (len(state.tried) + len(chosen))))
                spare, spent[name] = spare - seconds, spent[name] + seconds
        return chosen

    def _untried(self, name: str, field: Field) -> Iterator[Candidate]:
        """Yield a family's challengers and the variations of its best candidates, in turns."""
        family, shape, seen = FAMILIES[name], self._race.shape, set(self._state.tried)
        network = replace(self._network, model=family.default)
        own = [one for one in finalists(field).candidates if one.family is family]
        each = [family.variations([o.fit for o in one.all_outcomes], shape) for one in own]
        variations = [one for one in chain(*zip_longest(*each)) if one]
        # The default may not have afforded some of the family's own candidates.
        candidates = [] if family.cross_validates else family.candidates(network, shape)
        challengers = [*candidates, *family.challengers(network, shape)]
        for one in filter(None, chain(*zip_longest(challengers, [None] * 3 + variations))):
            if (planned := self._planned(one)) and (key := Candidate(planned).key) not in seen:
                seen.add(key)
                yield Candidate(planned)

    def _planned(self, network: NetworkSpec[Any]) -> NetworkSpec[Any] | None:
        with suppress(SpecError):
            network = as_allowed(network, self._recipe.spec)
            return plan_network(network, self._race.shape, self._runner.cores.resources).spec
        return None

    def _completed(self, winners: Any) -> list[Candidate]:
        """Give the winners as many of their remaining trials as there is time for, fold by fold."""
        race, affordable = self._race, dict[str, list[Trial]]()
        left = self._runner.seconds_left * self._state.parallelism
        remaining = [[(one, trial) for trial in race.remaining_trials(one)] for one in winners]
        for one, trial in filter(None, chain(*zip_longest(*remaining))):
            if trial.cost <= left:
                affordable.setdefault(one.key, []).append(trial)
                left -= trial.cost
        return race.advance(winners, lambda one: affordable.get(one.key, []), ("max_seconds",))

    def _report(self, field: Field) -> None:
        """Add a point to the history: the best candidate's held-out loss, and that of the mix."""
        journal, costs = self._runner.journal, list(map(field.held_out.cost, field.outputs))
        mixed = field.held_out.cost(
            Mix.fit(field.held_out, field.outputs, field.priors)(field.outputs)
        )
        journal.add_point(
            Iteration(len(self._state.tried) - 1, 0.0, min(costs), mixed, None, "search")
        )
        journal.observer.leaderboard(self._leaderboard(field))

    def _leaderboard(self, field: Field) -> tuple[Standing, ...]:
        """Return the best candidates and any others in the mix, each as a spec of its own."""
        spec, output = self._runner.stages.spec, field.stage.encoder.template.output
        split = replace(spec.split, validation="auto", test="auto", folds=None, leave_one_out=False)
        shares = {one.key: float(s) for one, s in zip(field.candidates, field.shares, strict=True)}
        metric: Literal["rmse", "scaled_rmse", "log_loss"] = "log_loss"
        unit, standings = 1.0, []
        if isinstance(output, NumericTargets):
            is_plain = output.width == 1 and output.transforms[0].name == "none"
            metric, unit = ("rmse", float(output.scales[0])) if is_plain else ("scaled_rmse", 1.0)
        ranked = sorted(self._state.scored.items(), key=lambda item: item[1][1])
        for place, (key, (network, cost, seconds)) in enumerate(ranked):
            if place < LEADERBOARD_ROWS or key in shares:
                score = cost if metric == "log_loss" else unit * math.sqrt(2 * cost / output.width)
                own = replace(spec.with_network(network), split=split)
                standings.append(Standing(own, metric, score, seconds, shares.get(key, 0.0)))
        return tuple(standings)

    def _warnings(self) -> tuple[Notice, ...]:
        if (used := self._race.most_rows) is None:
            return ()
        message = (
            f"The time allowed each network to train on {used:,} of "
            f"{len(self._race.stage.learned):,} rows. Raise stopping.max_seconds to use more."
        )
        return (Notice("rows_sampled", message, count=used),)
