"""The sample of rows from which Levenberg-Marquardt estimates JᵀJ on a long table.

A step needs the exact gradient but only a rough curvature, and a few rows for each weight give
that. If they do not, as when rare rows matter, the steps reveal the error and the sample grows.
"""

from dataclasses import dataclass, replace

import numpy as np

from netfit_engine.common.arrays import Integers

FIRST_ROWS_PER_WEIGHT = 2
FEWEST_ROWS = 500
# A sample is a copy, so beyond this size all rows are used in place instead.
MOST_ROWS = 100_000
# The sample is sized to keep the true curvature near this multiple of the estimate. At this ratio a
# step loses a tenth of its gain, and at 2 it gains nothing.
USUAL_RATIO = 1.3
FASTEST_RISE, FASTEST_FALL = 1.5, 1.2


@dataclass(frozen=True)
class Sample:
    """A sample of `size` of the `rows`, drawn afresh for each step with `draws` as the seed."""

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
        """Return one random row from each of `size` equal stretches of the table."""
        edges = np.arange(self.size + 1) * self.rows // self.size
        return np.random.default_rng(self.draws).integers(edges[:-1], edges[1:])

    def resized(self, ratio: float) -> "Sample":
        """Return the sample resized for a step whose true curvature was `ratio` × the estimate."""
        change = min(max(ratio / USUAL_RATIO, 1 / FASTEST_FALL), FASTEST_RISE)
        return replace(self, size=max(FEWEST_ROWS, int(change * self.size)))
