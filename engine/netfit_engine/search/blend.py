"""Ranks candidates, and chooses the mix of them with the least held-out error."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from netfit_engine.common.arrays import Floats
from netfit_engine.families.registry import FAMILIES
from netfit_engine.model.member import Member
from netfit_engine.search.data import SearchData
from netfit_engine.search.trial import Outcome
from netfit_engine.validation.held_out import PICKS

# Choosing among more would fit the blend to the luck of the held-out rows.
CONTENDERS_PER_FAMILY = 10
# So many picks go first to candidates that the held-out rows cannot tell from the best.
MOST_TIED = 8
# More would make the model larger for next to no gain.
NETWORKS_PER_PICK = 2


def ranking(outcomes: Iterable[Outcome]) -> list[Outcome]:
    """Each candidate that was judged on all folds, as it stands after its last trial."""
    judged = [outcome for outcome in outcomes if outcome.values is not None]
    outgrown = {outcome.trial.source for outcome in judged}
    standing = (outcome for outcome in judged if outcome.trial.number not in outgrown)
    return sorted(standing, key=lambda outcome: (outcome.cost, outcome.trial.number))


@dataclass(frozen=True)
class Selection:
    """Candidates with their number of picks, the most first, and their held-out mean."""

    picks: tuple[tuple[Outcome, int], ...]
    values: Floats
    cost: float

    @classmethod
    def of(cls, data: SearchData, ranked: list[Outcome]) -> "Selection":
        contenders = [
            outcome
            for family in FAMILIES
            for outcome in [o for o in ranked if o.trial.candidate.family == family][
                :CONTENDERS_PER_FAMILY
            ]
        ]
        values = [outcome.values for outcome in contenders if outcome.values is not None]
        picks = data.held_out.picks(values, MOST_TIED)
        mean = np.sum([values[index] * (count / PICKS) for index, count in picks.items()], axis=0)
        picked = tuple((contenders[index], count) for index, count in picks.most_common())
        return cls(picked, mean, data.held_out.cost(mean))

    def members_of(self, fold: int) -> list[Member]:
        """The networks that learned from that fold's training rows."""
        return [
            replace(member, weight=count / outcome.effort.networks)
            for outcome, count in self.picks
            for member in outcome.members[fold :: len(outcome.fold_costs)]
        ]

    def share(self, outcome: Outcome) -> float:
        return sum(count for picked, count in self.picks if picked is outcome) / PICKS
