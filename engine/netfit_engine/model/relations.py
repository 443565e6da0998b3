"""Linear relations that held among the inputs of every training row, as in a mixture."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from netfit_engine.common.arrays import Floats
from netfit_engine.model.novelty import LARGEST, ranged
from netfit_engine.preprocess.encoding import Encoding
from netfit_engine.table.document import Document, Section


@dataclass(frozen=True)
class Relation:
    """The sum of the inputs times their factors in `terms` is `equals`, within the `tolerance`."""

    terms: Mapping[str, float]
    equals: float
    tolerance: float

    def to_document(self) -> Document:
        terms = {"features": list(self.terms), "factors": list(self.terms.values())}
        return terms | {"equals": self.equals, "tolerance": self.tolerance}

    @classmethod
    def from_document(cls, section: Section, encoding: Encoding) -> "Relation":
        section.allow_only("features", "factors", "equals", "tolerance")
        names = tuple(map(str, section.labels("features")))
        factors = section.array("factors", (len(names),))
        if not factors.any() or not set(names) <= {feature.name for feature in ranged(encoding)}:
            raise section.error("features", "must name numeric features with a min below a max.")
        terms = dict(zip(names, factors.tolist(), strict=True))
        return cls(terms, section.number("equals"), section.number("tolerance", positive=True))


class Breaches:
    """Measures by how many tolerances rows break some relations among the features `names`."""

    def __init__(self, relations: Sequence[Relation], names: Sequence[str]) -> None:
        used = list(dict.fromkeys(name for one in relations for name in one.terms))
        self._columns = np.array([names.index(name) for name in used])
        self._factors = np.array([[one.terms.get(name, 0.0) for one in relations] for name in used])
        self._is_used = (self._factors != 0) * 1.0
        self._sums = np.array([one.equals for one in relations])
        self._tolerances = np.array([one.tolerance for one in relations])

    def __call__(self, cells: Floats) -> Floats:
        """Return each row's worst breach (N, 1). A relation with a missing term is not broken."""
        own = cells[:, self._columns]
        is_missing = np.isnan(own) * 1.0
        errors = (np.where(is_missing, 0.0, own) @ self._factors - self._sums) / self._tolerances
        sizes = np.where(is_missing @ self._is_used, 0.0, np.maximum(errors, -errors))
        # Its root grows as slowly as the novelty of other rows does.
        worst = np.sqrt(sizes.max(axis=1, keepdims=True))
        return np.where(worst <= LARGEST, worst, LARGEST)
