"""Many series side by side on one grid, and the questions that are asked of them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from netfit_engine.common.arrays import Floats, Integers, Mask


@dataclass(frozen=True)
class Panel:
    """The cells (S, T) of the `target` and of other `columns`, with NaN where there is none.

    Its first step is step `start` of the grid. Steps after the last target hold only what is known
    ahead. `keys` (S, series columns) has the positions of each series' labels.
    """

    keys: Integers
    start: int
    target: Floats
    columns: Mapping[str, Floats]

    @cached_property
    def origin(self) -> int:
        """The position of the last step in which any series has a target."""
        return int(np.flatnonzero(~np.isnan(self.target).all(axis=0))[-1])

    @cached_property
    def latest(self) -> Integers:
        """For each series and step, the last step up to it that has a target, or -1."""
        return latest_of(self.target)

    def of_series(self, series: Integers) -> "Panel":
        columns = {name: cells[series] for name, cells in self.columns.items()}
        return replace(self, keys=self.keys[series], target=self.target[series], columns=columns)

    def between(self, first: int, end: int, series: int | None = None) -> "Panel":
        """Return these steps of the grid, with empty cells for any that it lacks."""
        count, steps = self.target.shape
        low = min(max(first, self.start), end)
        high = max(min(end, self.start + steps), low)

        def moved(cells: Floats) -> Floats:
            own = np.full((series or count, end - first), np.nan)
            own[:count, low - first : high - first] = cells[:, low - self.start : high - self.start]
            return own

        columns = {name: moved(cells) for name, cells in self.columns.items()}
        return Panel(self.keys, first, moved(self.target), columns)


@dataclass(frozen=True)
class Queries:
    """Each asks for one of the `series` at a step `ahead` of an origin. All are positions."""

    series: Integers
    origins: Integers
    ahead: Integers

    @classmethod
    def of(cls, panel: Panel, series: Integers, origins: Integers, steps: Integers) -> "Queries":
        """Ask for these `steps`. An origin moves back to its series' last value, or to -1."""
        origins = panel.latest[series, origins].astype(np.intp)
        return cls(series, origins, steps - origins)

    @property
    def steps(self) -> Integers:
        return self.origins + self.ahead

    def __len__(self) -> int:
        return len(self.series)

    def __getitem__(self, kept: Mask | Integers | slice) -> "Queries":
        return Queries(self.series[kept], self.origins[kept], self.ahead[kept])


def latest_of(cells: Floats) -> Integers:
    steps = np.arange(cells.shape[1], dtype=np.int32)
    return np.maximum.accumulate(np.where(np.isnan(cells), np.int32(-1), steps), axis=1)


class Means:
    """The means of a panel's cells over any stretch of steps, from running sums."""

    def __init__(self, cells: Floats) -> None:
        is_present = ~np.isnan(cells)
        self._sums = np.pad(np.where(is_present, cells, 0).cumsum(axis=1), ((0, 0), (1, 0)))
        self._counts = np.pad(is_present.cumsum(axis=1, dtype=np.int32), ((0, 0), (1, 0)))

    def counts(self, series: Integers, last: Integers, length: Integers | int) -> Integers:
        """Return how many of the `length` steps that end with `last` have a cell."""
        end, first = np.maximum(last + 1, 0), np.maximum(last + 1 - length, 0)
        return np.asarray(self._counts[series, end] - self._counts[series, first])

    @np.errstate(invalid="ignore")
    def __call__(self, series: Integers, last: Integers, length: Integers | int) -> Floats:
        end, first = np.maximum(last + 1, 0), np.maximum(last + 1 - length, 0)
        sums = self._sums[series, end] - self._sums[series, first]
        return np.asarray(sums / self.counts(series, last, length))
