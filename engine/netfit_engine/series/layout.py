"""What each column of a forecast's table is, and the way from its rows to a panel."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np

from netfit_engine.common.arrays import Floats, Integers, Mask
from netfit_engine.common.errors import SpecError
from netfit_engine.common.notices import MOST_LISTED, listing
from netfit_engine.preprocess.calendar import DAY
from netfit_engine.preprocess.features import CategoricalFeature, NumericFeature, ScalarFeature
from netfit_engine.series.grid import HOUR, Grid, month_and_day, weekday_of
from netfit_engine.series.options import Forecast
from netfit_engine.series.panel import Panel
from netfit_engine.table.columns import Categorical, Table, as_categorical, label_text, row_count

# Gives the numbers by which a message names the rows at these positions.
RowNamer = Callable[[Integers], Integers]
# A panel may have this many cells, or this many for each row that fills one.
MOST_CELLS, MOST_CELLS_PER_ROW = 2_000_000, 30
_MONTHS_OF_CLOCK_CHANGES = (2, 3, 8, 9, 10)


@dataclass(frozen=True)
class Placed:
    """The `series` and the `steps` of those `rows` of a table that have a time.

    Each series is a row of `keys`. `targets` are NaN for the rows that have none, and for those
    `unfinished` ones that make up only a part of the last step's sum.
    """

    rows: Integers
    keys: Integers
    series: Integers
    steps: Integers
    targets: Floats
    unfinished: int = 0

    @property
    def actual_steps(self) -> Integers:
        return self.steps[~np.isnan(self.targets)]


@dataclass(frozen=True)
class Layout:
    """`known` are known ahead, and `others` only up to the origin.

    If rows are summed, a step is finished once a row lies within `slack` seconds of its end.
    """

    options: Forecast
    target: str
    grid: Grid
    time: NumericFeature
    series: tuple[CategoricalFeature, ...]
    known: tuple[ScalarFeature, ...]
    others: tuple[ScalarFeature, ...]
    slack: float | None = None

    @cached_property
    def columns(self) -> tuple[ScalarFeature, ...]:
        return (*self.known, *self.others)

    def with_labels_of(self, table: Table) -> "Layout":
        """Return the layout with any new labels of the table's series after those it knows."""
        series = []
        for feature in self.series:
            labels = as_categorical(table[feature.name])
            codes = np.unique(labels.codes[feature.cells(labels) == -1])
            new = dict.fromkeys(label_text(labels.levels[code]) for code in codes)
            series.append(
                replace(feature, categories=(*feature.categories, *new)) if new else feature
            )
        return replace(self, series=tuple(series))

    def steps_of(self, times: Floats) -> tuple[Integers, Mask]:
        """Return the step of each time, and whether it has one."""
        if self.options.step == "auto":
            return self.grid.steps(times), self.grid.holds(times)
        return self.grid.steps(times, floors=True), np.ones(len(times), bool)

    def placed(self, table: Table, named: RowNamer, keys: Integers | None = None) -> Placed:
        """Return where the rows lie, among these `keys` and any new ones. Raises SpecError."""
        times = self.time.cells(table[self.time.name])
        rows = np.flatnonzero(~np.isnan(times))
        cells = np.array([one.cells(table[one.name])[rows] for one in self.series])
        if np.isnan(cells).any():
            unnamed = named(rows[np.isnan(cells).any(axis=0)][:MOST_LISTED])
            raise SpecError("forecast.series", f"The {_rows(unnamed)} must name a series.")
        earlier = np.empty((0, len(self.series)), np.intp) if keys is None else keys
        own = cells.reshape(len(self.series), len(rows)).T.astype(np.intp)
        keys, series = distinct_keys(np.vstack([earlier, own]))
        distinct, places = np.unique(times[rows], return_inverse=True)
        steps, is_on_grid = self.steps_of(distinct)
        steps, is_on_grid = steps[places], is_on_grid[places]
        if not is_on_grid.all():
            strays = rows[~is_on_grid][:MOST_LISTED]
            raise SpecError(
                "forecast.time",
                f"The step is {self.grid.description}, but {self.grid.text(times[strays[0]])} lies "
                f"between two steps. See the {_rows(named(strays))}, or set `step` and `combine`.",
            )
        targets = self._targets(table)[rows]
        placed = Placed(rows, keys, series[len(earlier) :], steps, targets)
        if self.options.combine is None:
            self._check_repeats(placed, times[rows], named)
        if self.slack is None or not (slacks := self.slacks_of(table)).size:
            return placed
        is_cut = (slacks[-1] > self.slack) & (steps == placed.actual_steps.max())
        return replace(
            placed, targets=np.where(is_cut, np.nan, targets), unfinished=int(is_cut.sum())
        )

    def slacks_of(self, table: Table) -> Floats:
        """Return for each step with a target, in order, the time from its last row to its end."""
        times = self.time.cells(table[self.time.name])
        times = np.unique(times[~np.isnan(times + self._targets(table))])
        steps = self.steps_of(times)[0]
        is_last = np.diff(steps, append=np.inf) > 0
        return np.asarray(self.grid.times(steps[is_last] + 1) - times[is_last])

    def filled(self, panel: Panel, table: Table, placed: Placed) -> Panel:
        """Return the panel, which it changes, with the cells of those rows that lie within it."""
        steps = placed.steps - panel.start
        is_within = (steps >= 0) & (steps < panel.target.shape[1])
        rows, targets = placed.rows[is_within], placed.targets[is_within]
        places = (placed.series * panel.target.shape[1] + steps)[is_within]
        if self.options.combine:
            order = np.argsort(self.time.cells(table[self.time.name])[rows], kind="stable")
            rows, targets, places = rows[order], targets[order], places[order]
        _put(panel.target, places, targets, self.options.combine or "mean")
        for one in (one for one in self.columns if one.name in table):
            how = "mean" if one.type == "numeric" and self.options.combine != "last" else "last"
            _put(panel.columns[one.name], places, one.cells(table[one.name])[rows], how)
        panel = Panel(placed.keys, panel.start, panel.target, panel.columns)
        if self.options.gaps == "zero":
            # The table says nothing about the series of which it has no actual row.
            is_told = np.isin(np.arange(len(placed.keys)), placed.series[~np.isnan(placed.targets)])
            is_gap = np.isnan(panel.target) & (panel.latest >= 0) & is_told[:, None]
            is_gap.flat[places], is_gap[:, panel.origin + 1 :] = False, False
            panel.target[is_gap] = 0
        return replace(panel)

    def check_size(self, series: int, steps: int, cells: int) -> None:
        """Refuse a panel that so many filled `cells` would leave almost empty."""
        if series * steps > max(MOST_CELLS, MOST_CELLS_PER_ROW * cells):
            raise SpecError(
                "forecast.time",
                f"{series:,} series over {steps:,} steps of {self.grid.description} would be "
                "almost all gaps. Look for a stray date, or set a longer step with `combine`.",
            )

    def labels_of(self, keys: Integers) -> dict[str, Categorical]:
        """Return the columns that name the series with these keys."""
        pairs = zip(self.series, keys.T, strict=True)
        return {one.name: Categorical(codes, one.categories) for one, codes in pairs}

    def names_of(self, key: Integers) -> dict[str, str]:
        """Return the label in each column that names one series."""
        return {one.name: one.categories[at] for one, at in zip(self.series, key, strict=True)}

    def _targets(self, table: Table) -> Floats:
        if self.target not in table:
            return np.full(row_count(table), np.nan)
        return NumericFeature(self.target).cells(table[self.target])

    def _check_repeats(self, placed: Placed, times: Floats, named: RowNamer) -> None:
        places = (
            placed.series * (int(np.ptp(placed.steps)) + 1) + placed.steps if len(times) else times
        )
        order = np.argsort(places, kind="stable")
        repeats = order[1:][np.diff(places[order]) == 0]
        if self.grid.seconds <= HOUR:
            counts = np.searchsorted(places[order], places[repeats], "right")
            counts -= np.searchsorted(places[order], places[repeats])
            repeats = repeats[(counts > 2) | ~_may_be_repeated_hour(times[repeats])]
        if len(repeats):
            first = repeats.min()
            rows = named(placed.rows[places == places[first]][:MOST_LISTED])
            labels = list(self.names_of(placed.keys[placed.series[first]]).values())
            raise SpecError(
                "forecast.combine",
                f"The {_rows(rows)} are all for {self.grid.text(times[first])}"
                f"{f' in the series {listing(labels)}' if labels else ''}, and {len(repeats):,} in "
                "all repeat another. List the columns that tell them apart in `series`, or set "
                "`combine` to sum, mean or last.",
            )


def distinct_keys(keys: Integers) -> tuple[Integers, Integers]:
    """Return the distinct rows in the order of their first appearance, and each row's position."""
    numbers = np.zeros(len(keys), np.intp)
    for column in keys.T:
        numbers = np.unique(numbers * (column.max(initial=0) + 2) + column, return_inverse=True)[1]
    firsts = np.full(numbers.max(initial=-1) + 1, len(keys))
    np.minimum.at(firsts, numbers, np.arange(len(keys)))
    return keys[np.sort(firsts)], cast(Integers, np.argsort(np.argsort(firsts))[numbers])


def _rows(numbers: Sequence[int] | Integers) -> str:
    return f"row{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}"


def _may_be_repeated_hour(times: Floats) -> Mask:
    """Clocks go back in the small hours of a Sunday, in autumn of either hemisphere."""
    is_in_season = np.isin(month_and_day(times)[0] % 12, _MONTHS_OF_CLOCK_CHANGES)
    return np.asarray(is_in_season & (weekday_of(times) == 6) & (times % DAY < 4 * HOUR))


def _put(cells: Floats, places: Integers, values: Floats, how: str) -> None:
    """Write the values to their places among the flattened cells, and leave others as they are."""
    places, values = places[~np.isnan(values)], values[~np.isnan(values)]
    if how != "last":
        counts = np.bincount(places)[places] if how == "mean" else 1
        values = np.bincount(places, values)[places] / counts
    cells.flat[places] = values
