"""Measures how unlike the training rows a row is, without storing any of them."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

import numpy as np

from netfit_engine.common.arrays import Floats
from netfit_engine.preprocess.encoding import Encoding
from netfit_engine.preprocess.features import NumericFeature
from netfit_engine.table.document import Document, Section

# One value makes its row unfamiliar if it lies beyond the training range by this fraction of the
# range, on its column's own scale.
BEYOND = 0.5
LARGEST = 1e6


@dataclass(frozen=True)
class Novelty:
    """A mixture of C Gaussians over z (d,), the first encoded input of each numeric feature.

    A row's novelty is the square root of its smallest ‖whitening·(z − mean)‖² + offset, scaled so
    that nearly all ordinary rows stay below 1. It is higher if a value lies far beyond its range.
    """

    encoding: Encoding
    features: tuple[str, ...]
    means: Floats
    whitening: Floats
    offsets: Floats

    def __call__(self, cells: Floats, x: Floats) -> Floats:
        """Return the novelty (N, 1). Exports trace this, so it must also work on a `Symbol`."""
        columns, inputs, matrix, shifts, sums, ends, reaches = self._arrays
        deviations = x[:, inputs] @ matrix
        deviations -= shifts
        deviations *= deviations
        nearness: Floats = deviations @ sums - self.offsets
        within = np.sqrt(-nearness.max(axis=1, keepdims=True))
        beyond = (cells[:, columns] - ends) / reaches
        # A missing value counts as in range, and an overflow gets the largest novelty.
        novelty = np.maximum(within, np.where(beyond >= 0, beyond, 0.0).max(axis=1, keepdims=True))
        return np.where(novelty <= LARGEST, novelty, LARGEST)

    def to_document(self) -> Document:
        arrays = {name: getattr(self, name).tolist() for name in ("means", "whitening", "offsets")}
        return {"features": list(self.features), **arrays}

    @classmethod
    def from_document(cls, section: Section, encoding: Encoding) -> "Novelty":
        section.allow_only("features", "means", "whitening", "offsets")
        names = tuple(map(str, section.labels("features")))
        if not names or not set(names) <= {feature.name for feature in ranged(encoding)}:
            raise section.error("features", "must name numeric features with a min below a max.")
        means = section.array("means", (None, len(names)))
        whitening = section.array("whitening", (len(means), len(names), len(names)))
        offsets = section.array("offsets", (len(means),))
        if offsets.min() < 0:
            raise section.error("offsets", "must be at least 0.")
        return cls(encoding, names, means, whitening, offsets)

    @cached_property
    def _arrays(self) -> tuple[Any, ...]:
        columns = np.array([self.encoding.names.index(name) for name in self.features])
        inputs = np.array([self.encoding.spans[at].start for at in columns])
        count, size = self.means.shape
        matrix = np.ascontiguousarray(self.whitening.reshape(-1, size).T)
        shifts = np.einsum("cij,cj->ci", self.whitening, self.means).ravel()
        sums = -np.repeat(np.eye(count), size, axis=0)
        ranges = {
            one.name: (ends, one.transform.including(-math.inf, math.inf).around(*ends, BEYOND))
            for one in ranged(self.encoding)
            for ends in [cast(tuple[float, float], (one.min, one.max))]
        }
        ends, limits = (
            np.array([ranges[name] for name in self.features]).transpose(1, 0, 2).reshape(2, -1)
        )
        reaches = np.where(limits == ends, np.inf, limits - ends)
        return np.repeat(columns, 2), inputs, matrix, shifts, sums, ends, reaches


def ranged(encoding: Encoding) -> list[NumericFeature]:
    """Return the features that novelty can use. Dates are left out, as all new ones are later."""
    return [
        feature
        for feature in encoding.features
        if isinstance(feature, NumericFeature)
        and feature.type == "numeric"
        and feature.min is not None
        and feature.max is not None
        and feature.min < feature.max
        and not feature.transform.is_constant
    ]
