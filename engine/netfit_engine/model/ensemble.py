"""The members of a model, asked together."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, reduce
from itertools import groupby
from operator import add, mul

from netfit_engine.common.arrays import Floats
from netfit_engine.common.program import is_symbol
from netfit_engine.families.registry import FAMILIES
from netfit_engine.model.member import Member

# Up to so many rows, the NumPy calls cost more than their arithmetic.
FEW_ROWS = 16


class Ensemble:
    def __init__(self, members: Sequence[Member]) -> None:
        self._members = members
        total = sum(member.weight for member in members)
        self.shares = tuple(member.weight / total for member in members)

    def outputs(self, x: Floats) -> Iterator[Floats]:
        """Each member's scaled targets or probabilities."""
        if len(self._members) == 1 or is_symbol(x) or not 0 < len(x) <= FEW_ROWS:
            yield from (member.predict(x) for member in self._members)
            return
        for members, predict in self._stacks:
            yield from map(Member.linked, members, predict(members[0].own_inputs(x)))

    def mean(self, of_members: Iterable[Floats]) -> Floats:
        if len(self._members) == 1:
            return next(iter(of_members))
        return reduce(add, map(mul, self.shares, of_members))

    def mean_and_variance(self, x: Floats) -> tuple[Floats, Floats]:
        outputs = list(self.outputs(x))
        mean = self.mean(outputs)
        return mean, self.mean((one - mean) * (one - mean) for one in outputs)

    @cached_property
    def _stacks(self) -> list[tuple[list[Member], Callable[[Floats], Sequence[Floats]]]]:
        runs = groupby(self._members, lambda member: member.network.family)
        groups = [(FAMILIES[family], list(members)) for family, members in runs]
        return [(own, family.stack([one.network for one in own])) for family, own in groups]
