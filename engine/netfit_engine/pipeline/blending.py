"""Trains a blend: each family on one bag of rows after another, for as long as it earns a share.

No choice here looks at the clock, so the same seed gives the same weights.
"""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from netfit_engine.common.positions import union
from netfit_engine.families.base import NetworkSpec
from netfit_engine.families.family import Family
from netfit_engine.families.registry import FAMILIES
from netfit_engine.optimize.branches import Branch, Branches
from netfit_engine.pipeline.trainer import (
    Fitted,
    Trained,
    Trainer,
    all_failed,
    mean_held_out,
    weighted,
)
from netfit_engine.validation.held_out import PICKS, HeldOut
from netfit_engine.validation.splits import Partition

# With fewer picks a family trains no more networks, and with fewer still it loses those it has.
PICKS_TO_GO_ON, PICKS_TO_STAY = 6, 2
# Judged on fewer rows than this, it goes on unless it has so many times the best cost.
ROWS_TO_JUDGE, HOPELESS = 300, 1.6
# Below this cost in scaled units a table is an exact law, which more networks would only blur.
EXACT = 2e-5


@dataclass
class _Contender:
    """`coming` are its fits that were added and not yet taken, on the bags after those `fitted`."""

    network: NetworkSpec[Any]
    fitted: list[Fitted] = field(default_factory=list)
    coming: deque[Branch[Fitted | None]] = field(default_factory=deque)
    picks: int = PICKS
    cost: float = math.inf
    goes_on: bool = True

    @property
    def family(self) -> Family[Any]:
        return FAMILIES[self.network.model.type]


def train_blend(trainer: Trainer, networks: Sequence[NetworkSpec[Any]]) -> Trained:
    with Branches(trainer.run, trainer.cores.processes) as branches:
        blender = _Blender(trainer, branches, [_Contender(network) for network in networks])
        blender.try_out()
        for _ in trainer.bags[1:]:
            if trainer.run.stopped or blender.is_exact:
                break
            blender.take_next_bag()
        return blender.result()


@dataclass
class _Blender:
    trainer: Trainer
    branches: Branches
    contenders: list[_Contender]
    added: int = 0
    taken: int = 0

    def try_out(self) -> None:
        """A first network of each family: a short trial if it has one, finished if it goes on."""
        first, *others = self.trainer.bags
        for one in self.contenders:
            one.coming.append(self._add(one, first, iterations=one.family.trial_iterations))
        # An idle core may start on these. They cost nothing otherwise, unless they are taken.
        for one in reversed(self.contenders):
            if others and one.family.gains_from_ensemble:
                one.coming.append(self._add(one, others[0]))
        for one in self.contenders:
            self._take(one)
        if not self.taken:
            raise all_failed()
        self._select()
        for one in self.contenders:
            is_cut_short = one.fitted[0].fit.stop_reason == "max_iterations"
            if one.goes_on and is_cut_short and one.family.trial_iterations:
                one.coming.appendleft(self._add(one, first, start=one.fitted[0].member))
                self._take(one)
                del one.fitted[:-1]
        self._select()
        for index, bag in enumerate(others, 1):
            for one in self.contenders:
                if one.goes_on and index > len(one.coming):
                    one.coming.append(self._add(one, bag))

    def take_next_bag(self) -> None:
        for contender in (contender for contender in self.contenders if contender.goes_on):
            self._take(contender)
        # Only the latest rows can say how a network fares on later ones.
        if not self.trainer.encoder.examples.spec.split.is_ordered:
            self._select()

    @property
    def is_exact(self) -> bool:
        return not self._is_classifier and min(one.cost for one in self.contenders) < EXACT

    def result(self) -> Trained:
        members: list[Fitted] = []
        judged: list[Fitted] = []
        for contender in sorted(self.contenders, key=lambda contender: -contender.picks):
            if contender.picks >= PICKS_TO_STAY:
                share, final = contender.picks / PICKS, self._final(contender)
                members += [weighted(one, share / len(final)) for one in final]
                judged += [weighted(one, share) for one in contender.fitted]
        return self.trainer.joined(members, judged)

    def _take(self, contender: _Contender) -> None:
        """Take the contender's next fit. If that failed, the contender trains no more networks.

        A network that a stop cuts short is kept only if there is no other.
        """
        if self.taken and self.trainer.run.stopped:
            return
        if (one := self.branches.result(contender.coming.popleft())) is None:
            self._retire(contender)
            return
        contender.fitted += [] if self.taken and one.fit.stop_reason == "stopped" else [one]
        self.taken += 1

    def _retire(self, contender: _Contender) -> None:
        contender.goes_on = False
        while contender.coming:
            self.branches.drop(contender.coming.pop())

    def _select(self) -> None:
        """Share the picks by the rows that all contenders have held out."""
        trained = [contender for contender in self.contenders if contender.fitted]
        count = min(len(contender.fitted) for contender in trained)
        held_out = [mean_held_out(contender.fitted[:count]) for contender in trained]
        judges = HeldOut(self.trainer.encoder.rows(held_out[0][0]), self._is_classifier)
        outputs = [outputs for _, outputs in held_out]
        picks, costs = judges.picks(outputs), list(map(judges.cost, outputs))
        for index, contender in enumerate(trained):
            contender.picks, contender.cost = picks[index], costs[index]
            is_in_doubt = len(judges.rows) < ROWS_TO_JUDGE and costs[index] < HOPELESS * min(costs)
            is_leader = picks[index] >= min(PICKS_TO_GO_ON, max(picks.values()))
            if not (is_leader or is_in_doubt):
                self._retire(contender)
        self.contenders = [one for one in trained if one.goes_on or one.picks >= PICKS_TO_STAY]

    def _final(self, contender: _Contender) -> list[Fitted]:
        """Where members would be alike, one network on all their rows does better."""
        if contender.family.gains_from_ensemble:
            return contender.fitted
        if self.trainer.run.stopped:
            return contender.fitted[:1]
        bag = self.trainer.bags[0]
        rows = union(bag.train, bag.validation)
        whole = self.branches.result(self._add(contender, Partition(rows, rows[:0], bag.test)))
        return [whole] if whole and whole.fit.stop_reason == "solved" else contender.fitted[:1]

    def _add(self, contender: _Contender, bag: Partition, **options: Any) -> Branch[Fitted | None]:
        network, family = contender.network, contender.family
        if contender.fitted:
            network = family.after(network, [one.fit for one in contender.fitted])
            if not family.gains_from_ensemble:
                options["earlier"] = contender.fitted[0].member, contender.fitted[0].fit
        work = partial(Trainer.fit, network=network, bag=bag, index=self.added, **options)
        self.added += 1
        return self.trainer.add(self.branches, len(self.trainer.bags), work)

    @property
    def _is_classifier(self) -> bool:
        return self.trainer.encoder.examples.classes is not None
