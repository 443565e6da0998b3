"""The goal of a design problem, expressed as J costs to minimize."""

from collections.abc import Sequence

import numpy as np

from netfit_engine.analysis.design.problem import DesignProblem
from netfit_engine.analysis.design.surface import Surface
from netfit_engine.common.arrays import Floats, Integers
from netfit_engine.common.errors import SpecError
from netfit_engine.common.notices import listing

# The distance from a value to match is smoothed within this radius, to make it differentiable.
_ROUNDING = 1e-3


class Goal:
    def __init__(self, surface: Surface, problem: DesignProblem) -> None:
        named = [
            *(("minimize", name) for name in _names(problem.minimize)),
            *(("maximize", name) for name in _names(problem.maximize)),
            *(("match", name) for name in problem.match),
        ]
        self.targets: list[int] = []
        for field, name in named:
            if (target := surface.position(name, field)) in self.targets:
                raise SpecError(field, f"The goal names {listing([name])} twice.")
            self.targets.append(target)
        self._signs = np.array([-1.0 if field == "maximize" else 1.0 for field, _ in named])
        self.is_match = np.array([field == "match" for field, _ in named], dtype=bool)
        self._wanted = np.array(
            [
                surface.scaled_value(target, problem.match[name]) if field == "match" else 0.0
                for target, (field, name) in zip(self.targets, named, strict=True)
            ]
        )

    def __len__(self) -> int:
        return len(self.targets)

    def costs(self, outputs: Floats) -> Floats:
        """Return the costs (…, J) of the outputs (…, K)."""
        offsets = outputs[..., self.targets] - self._wanted
        distances = np.hypot(offsets, _ROUNDING)
        return np.asarray(np.where(self.is_match, distances, self._signs * offsets))

    def total(self, outputs: Floats) -> Floats:
        """Return the sum (N,) of the costs, or of their squares if the goal only matches values."""
        costs = self.costs(outputs)
        return np.asarray((costs * costs if self.is_match.all() else costs).sum(axis=1))


def nondominated(costs: Floats) -> Integers:
    """Return the indices of the Pareto-optimal rows, without duplicates, by rising first cost."""
    left, kept = np.lexsort(costs.T[::-1]), []
    while len(left):
        kept.append(left[0])
        left = left[(costs[left] < costs[left[0]]).any(axis=1)]
    return np.array(kept, dtype=np.intp)


def _names(given: str | Sequence[str]) -> Sequence[str]:
    return [given] if isinstance(given, str) else given
