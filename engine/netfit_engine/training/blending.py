"""Trains a blend: each family on one bag of rows after another, for as long as it earns a share.

No choice here looks at the clock, so the same seed gives the same weights.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from netfit_engine.common.arrays import Integers
from netfit_engine.families.base import NetworkSpec
from netfit_engine.families.family import Family
from netfit_engine.families.registry import FAMILIES
from netfit_engine.training.selection import PICKS, HeldOut
from netfit_engine.training.splits import Partition
from netfit_engine.training.trainer import Fitted, Trained, Trainer, mean_held_out, weighted

# A family is dropped once it has fewer picks than this, if so many rows have judged it.
FEWEST_PICKS, ROWS_TO_JUDGE = 2, 400
# On fewer rows it must also have this many times the best cost.
HOPELESS = 2.5
# Below this cost in scaled units a table is an exact law, which more networks would only blur.
EXACT = 2e-5


@dataclass
class _Contender:
    network: NetworkSpec[Any]
    fitted: list[Fitted] = field(default_factory=list)
    picks: int = PICKS

    @property
    def family(self) -> Family[Any]:
        return FAMILIES[self.network.model.type]


def train_blend(trainer: Trainer, networks: Sequence[NetworkSpec[Any]]) -> Trained:
    blender = _Blender(trainer, [_Contender(network) for network in networks])
    for number, bag in enumerate(trainer.bags):
        is_done = blender.train_on(bag)
        # Only the latest rows can say how a network fares on later ones.
        if number == 0 or not (is_done or trainer.encoder.examples.spec.split.is_ordered):
            blender.select()
        if is_done:
            break
    return blender.result()


@dataclass
class _Blender:
    trainer: Trainer
    contenders: list[_Contender]
    fits: int = 0

    def train_on(self, bag: Partition) -> bool:
        """One more network for each contender. True if no more are wanted."""
        for contender in self.contenders:
            first = (
                None if contender.family.gains_from_ensemble else next(iter(contender.fitted), None)
            )
            one = self._fit(contender, bag, first)
            if self.fits == 1 or one.fit.stop_reason != "stopped":
                contender.fitted.append(one)
            is_exact = self.fits == 1 and self._judges(one.held_out).cost(one.outputs) < EXACT
            if self.trainer.run.should_stop() or (is_exact and self._is_regression):
                return True
        return False

    def select(self) -> None:
        trained = [contender for contender in self.contenders if contender.fitted]
        held_out = [mean_held_out(contender.fitted) for contender in trained]
        judges, outputs = self._judges(held_out[0][0]), [outputs for _, outputs in held_out]
        picks, costs = judges.picks(outputs), list(map(judges.cost, outputs))
        is_sure = len(judges.rows) >= ROWS_TO_JUDGE
        self.contenders = []
        for index, contender in enumerate(trained):
            contender.picks = picks[index]
            if picks[index] >= FEWEST_PICKS or not (
                is_sure or costs[index] > HOPELESS * min(costs)
            ):
                self.contenders.append(contender)

    def result(self) -> Trained:
        members: list[Fitted] = []
        judged: list[Fitted] = []
        for contender in sorted(self.contenders, key=lambda contender: -contender.picks):
            if contender.picks:
                share, final = contender.picks / PICKS, self._final(contender)
                members += [weighted(one, share / len(final)) for one in final]
                judged += [weighted(one, share) for one in contender.fitted]
        return self.trainer.joined(members, judged)

    def _final(self, contender: _Contender) -> list[Fitted]:
        """Where members would be alike, one network on all their rows does better."""
        if contender.family.gains_from_ensemble:
            return contender.fitted
        if self.trainer.run.stopped:
            return contender.fitted[:1]
        bag = self.trainer.bags[0]
        rows = np.union1d(bag.train, bag.validation)
        whole = self._fit(contender, Partition(rows, rows[:0], bag.test), contender.fitted[0])
        return [whole] if whole.fit.stop_reason == "solved" else contender.fitted[:1]

    def _fit(self, contender: _Contender, bag: Partition, earlier: Fitted | None) -> Fitted:
        self.fits += 1
        chosen = (earlier.member, earlier.fit) if earlier else None
        return self.trainer.fit(contender.network, bag, self.fits - 1, earlier=chosen)

    def _judges(self, rows: Integers) -> HeldOut:
        return HeldOut(self.trainer.encoder.rows(rows), not self._is_regression)

    @property
    def _is_regression(self) -> bool:
        return self.trainer.encoder.examples.classes is None
