"""Ranks candidates, and chooses the mix of them with the least held-out error."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from netfit_engine.common.arrays import Floats
from netfit_engine.search.candidates import MlpCandidate, RbfCandidate
from netfit_engine.search.data import Arena
from netfit_engine.search.trial import Outcome

SEATS = 16
# Choosing among more would fit the blend to the luck of the held-out rows.
CONTENDERS_PER_FAMILY = 10


def ranking(outcomes: Iterable[Outcome]) -> list[Outcome]:
    """Each candidate that was judged on all folds, as it stands after its last trial."""
    judged = [outcome for outcome in outcomes if outcome.values is not None]
    outgrown = {outcome.trial.source for outcome in judged}
    standing = (outcome for outcome in judged if outcome.trial.number not in outgrown)
    return sorted(standing, key=lambda outcome: (outcome.cost, outcome.trial.number))


@dataclass(frozen=True)
class Blend:
    """Candidates with their seats, the most first, and the held-out predictions of their mix."""

    seats: tuple[tuple[Outcome, int], ...]
    values: Floats
    cost: float

    @classmethod
    def of(cls, arena: Arena, ranked: list[Outcome]) -> "Blend":
        """Each seat goes to the candidate that helps most (Caruana's ensemble selection)."""
        contenders = [
            outcome
            for family in (MlpCandidate, RbfCandidate)
            for outcome in [o for o in ranked if isinstance(o.trial.candidate, family)][
                :CONTENDERS_PER_FAMILY
            ]
        ]
        values = [outcome.values for outcome in contenders if outcome.values is not None]
        evidence = np.array([arena.evidence(one, arena.held_out) for one in values])
        total, seats = np.zeros_like(evidence[0]), Counter[int]()
        for taken in range(1, SEATS + 1):
            costs = arena.cost((total + evidence) / taken, arena.held_out)
            chosen = int(costs.argmin())
            total += evidence[chosen]
            seats[chosen] += 1
        return cls(
            tuple((contenders[index], count) for index, count in seats.most_common()),
            np.sum([values[index] * (count / SEATS) for index, count in seats.items()], axis=0),
            float(costs[chosen]),
        )

    def share(self, outcome: Outcome) -> float:
        return sum(count for seated, count in self.seats if seated is outcome) / SEATS
