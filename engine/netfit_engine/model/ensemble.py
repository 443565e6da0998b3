"""Combines the predictions of a model's members."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, reduce
from itertools import groupby
from operator import add, mul

import numpy as np

from netfit_engine.common.arrays import Floats
from netfit_engine.common.program import is_symbol
from netfit_engine.families.registry import FAMILIES, Correction
from netfit_engine.model.member import Member
from netfit_engine.objective.activations import softmax, softmax_gradients

# For up to this many rows, the overhead of NumPy's calls costs more than their arithmetic.
FEW_ROWS = 16
# This is added to a probability, so that its logarithm is finite.
FLOOR = 1e-12


def adjusted(
    mean: Floats, sharpness: Floats | float | None, shifts: Floats | float = 0.0
) -> Floats:
    """Return the members' mean with its inverse temperature (`sharpness`) and `shifts` applied.

    Probabilities are scaled and shifted as logarithms. Scaled targets, for which `sharpness` is
    None, are only shifted.
    """
    if sharpness is None:
        return mean + shifts
    return softmax(sharpness * np.log(mean + FLOOR) + shifts)


class Ensemble:
    """Predicts scaled targets or probabilities as the members' weighted mean.

    The mean is `adjusted` if there is an inverse temperature (`sharpness`) or a `correction`.
    """

    def __init__(
        self,
        members: Sequence[Member],
        sharpness: float | None = None,
        correction: Correction | None = None,
    ) -> None:
        self._members, self._sharpness, self._correction = members, sharpness, correction
        total = sum(member.weight for member in members)
        self.shares = tuple(member.weight / total for member in members)

    def __call__(self, x: Floats) -> Floats:
        return self._adjusted(self._mean(self._outputs(x)), x)

    def with_variance(self, x: Floats) -> tuple[Floats, Floats]:
        """Return the outputs, and the variance of the members' outputs."""
        outputs = list(self._outputs(x))
        mean = self._mean(outputs)
        return self._adjusted(mean, x), self._mean((one - mean) * (one - mean) for one in outputs)

    def input_gradients(self, x: Floats, inputs: Sequence[int]) -> Floats:
        """Return the gradients (N, K, inputs) with respect to the inputs at these positions."""
        gradients = self._mean(one.input_gradients(x)[:, :, inputs] for one in self._members)
        of_shifts = self._correction.input_gradients(x)[:, :, inputs] if self._correction else 0.0
        if self._sharpness is None:
            return gradients + of_shifts
        mean = self._mean(self._outputs(x))
        of_logs = gradients / (mean[:, :, None] + FLOOR)
        return softmax_gradients(self._adjusted(mean, x), self._sharpness * of_logs + of_shifts)

    def _outputs(self, x: Floats) -> Iterator[Floats]:
        if len(self._members) == 1 or is_symbol(x) or not 0 < len(x) <= FEW_ROWS:
            yield from (member.predict(x) for member in self._members)
            return
        for members, predict in self._stacks:
            yield from map(Member.linked, members, predict(members[0].own_inputs(x)))

    def _mean(self, of_members: Iterable[Floats]) -> Floats:
        if len(self._members) == 1:
            return next(iter(of_members))
        return reduce(add, map(mul, self.shares, of_members))

    def _adjusted(self, mean: Floats, x: Floats) -> Floats:
        if self._correction is not None:
            return adjusted(mean, self._sharpness, self._correction(x))
        return mean if self._sharpness is None else adjusted(mean, self._sharpness)

    @cached_property
    def _stacks(self) -> list[tuple[list[Member], Callable[[Floats], Sequence[Floats]]]]:
        runs = groupby(self._members, lambda member: member.network.family)
        groups = [(FAMILIES[family], list(members)) for family, members in runs]
        return [(own, family.stack([one.network for one in own])) for family, own in groups]
