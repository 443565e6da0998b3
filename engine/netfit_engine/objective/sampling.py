"""The rows from which Levenberg-Marquardt estimates JᵀJ on a long table.

A step needs the exact gradient but only a rough curvature, and a few rows for each weight give
that. Where they do not, as when rare rows matter, the steps show it and the sample grows.
"""

from dataclasses import dataclass, replace

import numpy as np

from netfit_engine.common.arrays import Integers

FIRST_ROWS_PER_WEIGHT = 2
FEWEST_ROWS = 500
# A sample is a copy, so past this size all rows are taken where they lie.
MOST_ROWS = 100_000
# A step that meets twice the curvature it expected gains nothing; at this ratio it loses a tenth.
USUAL_RATIO = 1.3
FASTEST_RISE, FASTEST_FALL = 1.5, 1.2


@dataclass(frozen=True)
class Sample:
    """`size` of the `rows`, drawn afresh for each step. The count of `draws` seeds the next."""

    rows: int
    size: int
    draws: int = 0

    @classmethod
    def first(cls, rows: int, weights: int) -> "Sample":
        return cls(rows, max(FEWEST_ROWS, FIRST_ROWS_PER_WEIGHT * weights))

    @property
    def is_whole(self) -> bool:
        return self.size > min(self.rows // 2, MOST_ROWS)

    def draw(self) -> Integers:
        """One row from each of `size` equal stretches of the table."""
        edges = np.arange(self.size + 1) * self.rows // self.size
        return np.random.default_rng(self.draws).integers(edges[:-1], edges[1:])

    def resized(self, ratio: float) -> "Sample":
        """After a step along which the true curvature was `ratio` times the estimate."""
        change = min(max(ratio / USUAL_RATIO, 1 / FASTEST_FALL), FASTEST_RISE)
        return replace(self, size=max(FEWEST_ROWS, int(change * self.size)))
