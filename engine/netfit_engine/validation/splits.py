"""Divides the rows into training, validation and test parts."""

from bisect import bisect_left
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from netfit_engine.common.arrays import Integers, Mask
from netfit_engine.common.errors import SpecError
from netfit_engine.common.notices import Notice
from netfit_engine.common.options import Auto, Options, given, option, settled
from netfit_engine.common.positions import compact, distinct, union
from netfit_engine.defaults import FOLDS, HELD_OUT_SHARE

PARTS = ("train", "validation", "test")
# A score on fewer rows is unreliable, and a table that small needs all its rows for training.
FEWEST_HELD_OUT = 5


@dataclass(frozen=True, kw_only=True)
class ByGroup(Options):
    group: str = field(
        metadata={"description": "Rows with the same value in this column stay in one part."}
    )


@dataclass(frozen=True, kw_only=True)
class ByTime(Options):
    time: str = field(metadata={"description": "The latest rows by this column are held out."})


@dataclass(frozen=True, kw_only=True)
class Split(Options):
    """Validation rows stop training and choose settings. Test rows only score and calibrate."""

    validation: float | Auto = option(
        "auto",
        "The share of validation rows. By default 0.15, or 0.1 to 0.2 in each fold of a blend.",
        ge=0,
        lt=1,
    )
    test: float | Auto = option(
        "auto",
        "The share of test rows, by default 0.15. A blend needs none, since it is tested out of "
        "fold.",
        ge=0,
        lt=1,
    )
    by: Literal["auto", "random", "order"] | ByGroup | ByTime = option(
        "auto",
        "How rows are assigned to parts. `random` is stratified for classes, and `order` holds out "
        "the last rows. `auto` is random, unless several rows describe the same subject or later "
        "rows are harder to predict.",
    )
    repeats: Literal["together", "apart"] = option(
        "together", "Whether a random split keeps rows that repeat one another in one part."
    )
    repeats_in: tuple[str, ...] | Auto | None = option(
        "auto",
        "The columns in which rows must be equal to count as repeats. By default these are all "
        "columns but the identifiers, so that the parts do not depend on the choice of inputs. "
        "Null means the input columns.",
    )
    folds: int | None = option(
        None, "Also cross-validate over this many folds of all but the test rows.", ge=2, le=100
    )
    refit: bool = option(False, "After scoring, train again on all rows.")
    leave_one_out: bool = option(
        False,
        "Train on all rows, and test each row on the prediction made without it. This needs a "
        "Gaussian process, alone or in a blend.",
    )

    @property
    def column(self) -> str | None:
        """The column whose equal values must stay in one part, if there is one."""
        by = self.by
        return by.group if isinstance(by, ByGroup) else by.time if isinstance(by, ByTime) else None

    @property
    def is_random(self) -> bool:
        return self.by in ("auto", "random")

    @property
    def is_ordered(self) -> bool:
        return self.by == "order" or isinstance(self.by, ByTime)

    @property
    def stretches(self) -> int:
        """The number of blocks of rows that the folds need.

        A split by time needs an extra first block, which is used only for training.
        """
        return self.folds + isinstance(self.by, ByTime) if self.folds else 0


def plan_split(
    split: Split, rows: int, groups: int | None, *, wants_validation: bool
) -> tuple[Split, list[Notice]]:
    """Return the split with its shares filled in, and any warnings.

    `groups` is the number of groups that must each stay in one part, or None if there are none.
    """
    shares, shrunk = {}, []
    for part, usual in ("validation", HELD_OUT_SHARE * wants_validation), ("test", HELD_OUT_SHARE):
        asked = getattr(split, part)
        shares[part] = given(asked, usual)
        if shares[part] and round(shares[part] * rows) < (
            FEWEST_HELD_OUT if asked == "auto" else 1
        ):
            shares[part] = 0.0
            shrunk.append(part)
    held_out = [round(share * rows) for share in shares.values()]
    if rows - sum(held_out) < 2:
        raise SpecError(
            "split",
            f"Training needs at least 2 rows with a target, and this split leaves it "
            f"{max(0, rows - sum(held_out))} of {rows}. Hold out less, or add rows.",
        )
    validates, tests = (count > 0 for count in held_out)
    needed = max(1 + validates, split.stretches) + tests
    if groups is not None and groups < needed:
        less = "Use fewer folds" if split.folds else "Set split.validation or split.test to 0"
        raise SpecError(
            "split",
            f"This split needs {needed} groups, and the rows make {groups}. {less}, "
            "or group by another column.",
        )
    if rows - held_out[1] < split.stretches:
        raise SpecError(
            "split",
            f"{split.folds} folds need as many rows, and this split leaves them "
            f"{rows - held_out[1]} of {rows}. Use fewer folds, or a smaller split.test.",
        )
    message = f"{rows} rows are too few to hold out {' or '.join(shrunk)} rows, so none are."
    notices = [Notice("split_shrunk", message)] if shrunk else []
    return replace(split, validation=shares["validation"], test=shares["test"]), notices


@dataclass(frozen=True)
class Partition:
    """The indices of the rows in each part, in ascending order."""

    train: Integers
    validation: Integers
    test: Integers

    @property
    def learning(self) -> Integers:
        """The training and validation rows together."""
        return union(self.train, self.validation) if len(self.validation) else self.train

    def only(self, is_kept: Mask) -> "Partition":
        return Partition(
            *(rows[is_kept[rows]] for rows in (self.train, self.validation, self.test))
        )


@dataclass(frozen=True)
class RowOrder:
    """An order of the rows in which any contiguous run is a valid part, if it ends at `cuts`."""

    rows: Integers
    # This is a range if the order may be cut anywhere.
    cuts: Integers | range

    @classmethod
    def in_order(cls, count: int) -> "RowOrder":
        return cls(compact(np.arange(count)), range(count + 1))

    @classmethod
    def shuffled(cls, classes: Integers, random: np.random.Generator) -> "RowOrder":
        """Return a stratified random order, with one row of each class first so that it trains."""
        rows = compact(random.permutation(len(classes)))
        rows = rows[np.argsort(classes[rows], kind="stable")]
        counts = np.bincount(classes)
        rank = np.arange(len(rows)) - np.repeat(np.cumsum(counts) - counts, counts)
        place = (rank + random.random(len(rows))) / np.repeat(counts, counts) - (rank == 0)
        return cls(rows[np.argsort(place)], range(len(rows) + 1))

    @classmethod
    def grouped(cls, groups: Integers, random: np.random.Generator) -> "RowOrder":
        return cls.by_place(random.permutation(int(groups.max()) + 1)[groups])

    @classmethod
    def by_place(cls, places: Integers) -> "RowOrder":
        """Return the rows sorted by `places`, with no cut between rows that have the same place."""
        cuts = distinct(np.concatenate([[0], np.cumsum(np.bincount(places))]))
        return cls(compact(np.argsort(places, kind="stable")), compact(cuts))

    def divide(self, split: Split) -> Partition:
        validation, test = self._held_out_counts(split)
        rest, test_rows = self._hold_out(test, spare=max(1 + (validation > 0), split.stretches))
        train, validation_rows = rest._hold_out(validation, spare=1)
        return Partition(np.sort(train.rows), validation_rows, test_rows)

    def folds(self, split: Split) -> list[Partition]:
        """Return the folds of all but the test rows. By time, each trains only on earlier rows."""
        count, is_forward = split.stretches, isinstance(split.by, ByTime)
        rest = self._hold_out(self._held_out_counts(split)[1], spare=max(2, count))[0]
        partitions, start = [], 0
        for fold in range(1, count + 1):
            latest = len(rest.cuts) - 1 - (count - fold)
            end = rest._cut_near(len(rest.rows) * fold / count, start + 1, latest)
            others = rest._without(start, len(rest.cuts) - 1 if is_forward else end)
            share = round(settled(split.validation) * len(others.rows))
            train, validation = others._hold_out(share, spare=1)
            tested = np.sort(rest.rows[rest.cuts[start] : rest.cuts[end]])
            partitions.append(Partition(np.sort(train.rows), validation, tested))
            start = end
        return partitions[is_forward:]

    def inner_folds(self, rows: Integers) -> list[Partition]:
        """Return folds in which each of these rows is a validation row once."""
        return self.validation_folds(Partition(rows, rows[:0], rows[:0]), FOLDS, 1 / FOLDS)

    def validation_folds(self, partition: Partition, count: int, share: float) -> list[Partition]:
        """Return up to `count` partitions whose validation rows do not overlap.

        Each holds out about `share` of the non-test rows, working from the end backwards.
        """
        rows = self.rows[is_kept := np.isin(self.rows, partition.learning)]
        cuts: Integers | range = range(len(rows) + 1)
        if not isinstance(self.cuts, range):
            firsts = np.unique(self._places()[is_kept], return_index=True)[1]
            # A single group cannot be held out whole, so it is split by rows.
            cuts = np.append(firsts, len(rows)) if len(firsts) > 1 else cuts
        own, end, folds = RowOrder(rows, cuts), len(cuts) - 1, list[Partition]()
        for fold in range(1, (count := min(count, end)) + 1):
            earliest = max(count - fold, fold == 1)
            start = own._cut_near(len(rows) * (1 - fold * share), earliest, end - 1)
            held = np.sort(rows[cuts[start] : cuts[end]])
            folds.append(Partition(np.sort(own._without(start, end).rows), held, partition.test))
            end = start
        return folds

    def bags(self, partition: Partition, count: int) -> list[Partition]:
        """Return `count` bags: the partition itself, then others with new validation rows."""
        if count == 1:
            return [partition]
        places = self._places()
        is_learning = np.isin(self.rows, partition.learning)
        rows, places, size = self.rows[is_learning], places[is_learning], len(partition.validation)
        bags = [partition]
        for index in range(1, count):
            stretch = np.arange(-(index + 1) * size, -index * size) % len(rows)
            is_held = np.isin(places, places[stretch])
            bag = Partition(np.sort(rows[~is_held]), np.sort(rows[is_held]), partition.test)
            bags.append(bag if len(bag.train) >= 2 else partition)
        return bags

    def _places(self) -> Integers:
        """Return, for each row in this order, the index of the last cut before it."""
        sizes = 1 if isinstance(self.cuts, range) else np.diff(self.cuts)
        return np.repeat(np.arange(len(self.cuts) - 1), sizes)

    def _held_out_counts(self, split: Split) -> tuple[int, int]:
        validation, test = settled(split.validation), settled(split.test)
        return round(validation * len(self.rows)), round(test * len(self.rows))

    def _hold_out(self, count: int, spare: int) -> tuple["RowOrder", Integers]:
        """Take about `count` rows off the end, leaving at least `spare` groups."""
        last = len(self.cuts) - 1
        if count == 0 or last <= spare:
            return self, self.rows[:0]
        cut = self._cut_near(len(self.rows) - count, spare, last - 1)
        return self._without(cut, last), np.sort(self.rows[self.cuts[cut] :])

    def _cut_near(self, position: float, earliest: int, latest: int) -> int:
        after = bisect_left(self.cuts, position, 1, len(self.cuts) - 1)
        nearest = min(after - 1, after, key=lambda cut: abs(self.cuts[cut] - position))
        return min(max(nearest, earliest), latest)

    def _without(self, start: int, end: int) -> "RowOrder":
        low, high = self.cuts[start], self.cuts[end]
        rows = np.concatenate([self.rows[:low], self.rows[high:]])
        if isinstance(self.cuts, range):
            return RowOrder(rows, range(len(rows) + 1))
        return RowOrder(rows, np.concatenate([self.cuts[:start], self.cuts[end:] - (high - low)]))
