"""The region where a model can be trusted: the points whose novelty is below 1."""

from collections.abc import Collection

import numpy as np

from netfit_engine.analysis.design.axes import Span
from netfit_engine.analysis.design.domains import seen_range
from netfit_engine.analysis.design.problem import DesignProblem, Range
from netfit_engine.analysis.design.space import Space
from netfit_engine.analysis.design.surface import Surface
from netfit_engine.common.arrays import Floats
from netfit_engine.preprocess.features import NumericFeature

# Limits on the squared novelty: the most that is allowed, and the most that the inputs chosen by
# the caller can count towards it.
_MOST, _MOST_OF_CALLER = 0.98, 0.8


class Trust:
    """A constraint on novelty that leaves out the `exempt` inputs.

    Those may take any values, and the other inputs must be typical given them. The novelty due to
    the exempt inputs is measured by the mixture's marginal distribution over them.
    """

    def __init__(self, surface: Surface, exempt: Collection[str]) -> None:
        self._surface, novelty = surface, surface.model.novelty
        self._novelty = None if novelty is None or set(novelty.features) <= {*exempt} else novelty
        if self._novelty is None:
            return
        encoding, names = surface.model.encoding, self._novelty.features
        self._inputs = [encoding.spans[encoding.names.index(name)].start for name in names]
        whitening = self._novelty.whitening
        others, _ = np.linalg.qr(whitening[:, :, [name not in exempt for name in names]])
        self._marginal = whitening - others @ (others.transpose(0, 2, 1) @ whitening)

    def slacks(self, points: Floats) -> Floats:
        """Return slacks (N, 1) that are ≥ 0 at trusted points, or (N, 0) if all are trusted."""
        if self._novelty is None:
            return np.empty((len(points), 0))
        offsets = self._surface.inputs(points)[:, self._inputs] - self._novelty.means[:, None]
        whole, marginal = (
            (((offsets @ one.transpose(0, 2, 1)) ** 2).sum(axis=2).T + self._novelty.offsets)
            for one in (self._novelty.whitening, self._marginal)
        )
        excused = np.maximum(marginal.min(axis=1) - _MOST_OF_CALLER, 0)
        return np.asarray(_MOST - whole.min(axis=1) + excused)[:, None]


def chosen_by_caller(space: Space, problem: DesignProblem) -> set[str]:
    """Return the inputs that are fixed, listed, or bounded at or beyond their training range."""
    names = set()
    for feature, axis in zip(space.features, space.axes, strict=True):
        domain = problem.inputs.get(feature.name, Range())
        if not isinstance(domain, Range) or not isinstance(axis, Span):
            names.add(feature.name)
        elif isinstance(feature, NumericFeature):
            low, high = seen_range(feature)
            is_lower = domain.min is not None and axis.low <= low
            if is_lower or (domain.max is not None and axis.high >= high):
                names.add(feature.name)
    return names
