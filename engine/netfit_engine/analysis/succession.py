"""Decides whether a new model may take the place of the one that is served, the holder.

The new rows alone cannot tell. On a table with shuffled targets or other units, the new model
beats the holder just as it does after an ordinary drift. So both are also tried on the old rows,
where a model that has only drifted still follows the pattern, on about the same scale.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from netfit_engine.analysis.evaluation import scorable_rows
from netfit_engine.analysis.paired import LogRatio, Scored, compare_errors
from netfit_engine.common.arrays import Floats, Mask
from netfit_engine.data.table import Table, as_numbers, take
from netfit_engine.model.model import Model
from netfit_engine.training.metrics import score

# An error is clearly worse if it is this many times another, beyond chance.
CLEARLY_WORSE = 1.05
# A change of scale by this factor is no drift. Miles to kilometres, at 1.6, is the least to catch.
OTHER_SCALE = 1.5
# The level of the test that a model's predictions have anything to do with the target.
SIGNAL_LEVEL = 0.01
FEWEST_ROWS = 10


@dataclass(frozen=True)
class Answered:
    """One model's `values` for the rows of a `table`, which also holds the targets.

    Where the model has learned from a row, its value is the held-out one if training kept that.
    Otherwise the row is marked as `seen`, and its value is optimistically biased.
    """

    model: Model
    table: Table
    values: Floats
    seen: Mask

    def only(self, rows: Mask) -> "Answered":
        return Answered(self.model, take(self.table, rows), self.values[rows], self.seen[rows])

    def as_served(self) -> "Answered":
        return Answered(self.model, self.table, self.model.values(self.table), self.seen | True)

    @cached_property
    def scored(self) -> Scored:
        return Scored(self.model, self.values, self.model.output.actual(self.table))

    @cached_property
    def truth(self) -> Floats:
        """The targets in the form of `values`, so with a column of 0 and 1 for each class."""
        output = self.model.output
        return np.asarray(output.encode(self.table) if self.model.classes else self.scored.actual)

    @cached_property
    @np.errstate(all="ignore")
    def skill(self) -> float:
        """The share of the targets' variance that the values explain, apart from any bias.

        The values may be shrunk towards their mean, but not stretched.
        """
        deviations = self.truth.std(axis=0)
        units = np.where(deviations > 0, deviations, np.inf)
        y, p = ((one - one.mean(axis=0)) / units for one in (self.truth, self.values))
        slope = np.clip((y * p).sum() / (p * p).sum(), 0, 1)
        return float(np.nan_to_num(1 - ((y - slope * p) ** 2).sum() / (y * y).sum(), neginf=0))

    @property
    def has_signal(self) -> bool:
        """Whether the skill is beyond chance, by the t-test of a correlation."""
        from scipy.special import stdtrit  # Slow to import, and prediction does not need it.

        freedom = len(self.values) - 2
        least = stdtrit(max(freedom, 1), 1 - SIGNAL_LEVEL) ** 2
        return freedom > 0 and bool(freedom * self.skill > least * (1 - self.skill))


@dataclass(frozen=True)
class Contest:
    """Both models on the same rows. Made-up rows have one model's predictions as their targets."""

    holder: Answered
    new: Answered
    weights: Floats | None = None
    is_made_up: bool = False

    def __len__(self) -> int:
        return len(self.holder.values)

    def only(self, rows: Mask) -> "Contest":
        weights = None if self.weights is None else self.weights[rows]
        return Contest(self.holder.only(rows), self.new.only(rows), weights, self.is_made_up)

    def scorable(self) -> "Contest":
        sides = (scorable_rows(one.model, one.table) for one in (self.holder, self.new))
        has_weight = True if self.weights is None else self.weights > 0
        return self.only(np.logical_and(*sides) & has_weight)

    def fairest(self) -> "Contest":
        """Keep the rows that neither model has seen or, if those are few, that the holder has not.

        Failing that, both are scored as they are served. So the holder is never the only one
        whose score is biased, and a new model that loses has truly lost.
        """
        for rows in (~self.holder.seen & ~self.new.seen, ~self.holder.seen):
            if np.count_nonzero(rows) >= min(FEWEST_ROWS, len(self)):
                return self.only(rows)
        return Contest(self.holder.as_served(), self.new.as_served(), self.weights)

    def excess(self, metric: str) -> LogRatio:
        """Return the new model's error over the holder's."""
        return compare_errors(metric, self.new.scored, self.holder.scored, self.weights)

    def scores(self, metric: str) -> tuple[float | None, float | None]:
        """Return the new model's score and the holder's."""
        new, holder = (
            score(m.output, one.scored.actual, one.values, self.weights, threshold=m.threshold)
            for one, m in ((self.new, self.new.model), (self.holder, self.holder.model))
        )
        return new[metric], holder[metric]


Reason = Literal[
    "no_worse", "rows_added", "worse", "worse_on_old_rows", "scale_changed", "not_comparable"
]


@dataclass(frozen=True)
class Succession:
    """`rows` are those that decided. A change of scale has its `column` and its `factor`."""

    reason: Reason
    rows: Contest | None = None
    are_old_rows: bool = False
    column: str | None = None
    factor: float = 1.0

    @property
    def is_accepted(self) -> bool:
        return self.reason in ("no_worse", "rows_added")


def judge_succession(
    metric: str, old: Contest | None, new: Contest | None, added: Contest | None = None
) -> Succession:
    """Judge a new model by the rows of the holder's table, `old`, and those of its own, `new`.

    `added` are given if the new table only adds these rows to the old one, and was trained in the
    same way. Unless they contradict the holder, they are reason enough to replace it.
    """
    old, new = (one.scorable() or None if one else None for one in (old, new))
    if old and new and _is_untested(old, new):
        found = Succession("not_comparable")
    else:
        found = _by_errors(metric, old and old.fairest(), new and new.fairest())
    if found.is_accepted or added is None or (old and _contradict(added.scorable(), old.fairest())):
        return found
    return Succession("rows_added", found.rows, found.are_old_rows)


def _is_untested(old: Contest, new: Contest) -> bool:
    """Whether the new model has seen every row, while the holder has an honest score."""
    return bool(old.new.seen.all() and new.new.seen.all() and not old.holder.seen.all())


def _by_errors(metric: str, old: Contest | None, new: Contest | None) -> Succession:
    if old and new and (rescaled := _rescaled_target(old, new)):
        return rescaled
    real = new if new and not new.is_made_up else None
    if real and real.excess(metric).exceeds(CLEARLY_WORSE):
        return Succession("worse", real)
    if old and old.holder.has_signal and (refusal := _on_old_rows(metric, old, real)):
        return refusal
    return Succession("no_worse", real or old, are_old_rows=real is None)


def _on_old_rows(metric: str, old: Contest, new: Contest | None) -> Succession | None:
    """Refuse a model that does worse on the old rows than a drift would explain."""
    refusal = Succession("worse_on_old_rows", old, are_old_rows=True)
    has_lost_pattern = old.new.skill < old.holder.skill / 2
    if old.is_made_up:
        # Such rows show only that the two disagree. Real ones may show that the new one is right.
        return refusal if has_lost_pattern and not (new and new.new.has_signal) else None
    loss = old.excess(metric)
    if has_lost_pattern or (loss.exceeds(CLEARLY_WORSE) and new is None):
        return refusal
    if not (new and loss.exceeds(CLEARLY_WORSE)):
        return None
    # After a drift, the new model gains about as much on the new rows as it loses on the old.
    # After its targets were partly spoilt, it gains far less.
    excess = new.excess(metric)
    if loss.estimate / 2 + excess.estimate > math.hypot(loss.margin / 2, excess.margin):
        return refusal
    return _rescaled_input(old, new)


@np.errstate(all="ignore")
def _rescaled_target(old: Contest, new: Contest) -> Succession | None:
    """Each model must be off by a factor on the other's rows, and in the opposite direction."""
    if new.new.model.classes:
        return None
    forwards, backwards = (
        (one.truth * one.values).sum(axis=0) / (one.values**2).sum(axis=0)
        for one in (new.holder, old.new)
    )
    for name, there, back in zip(new.new.model.targets, forwards, 1 / backwards, strict=True):
        is_agreed = max(there, back) < OTHER_SCALE**2 * min(there, back)
        if is_agreed and _is_other_scale(there) and _is_other_scale(back):
            return Succession("scale_changed", column=name, factor=math.sqrt(there * back))
    return None


@np.errstate(all="ignore")
def _rescaled_input(old: Contest, new: Contest) -> Succession | None:
    for feature in new.new.model.gradient_features:
        columns = (np.abs(as_numbers(one.new.table[feature.name])) for one in (old, new))
        before, after = (np.nansum(one) / np.count_nonzero(one > 0) for one in columns)
        if _is_other_scale(factor := float(after / before)):
            return Succession("scale_changed", column=feature.name, factor=factor)
    return None


def _is_other_scale(factor: float) -> bool:
    return OTHER_SCALE < factor < math.inf or 0 < factor < 1 / OTHER_SCALE


@np.errstate(all="ignore")
def _contradict(added: Contest, old: Contest) -> bool:
    """Whether the holder clearly loses half of its skill on added rows of a kind that it knows."""
    holder = added.holder
    if len(added) < 2 or not old.holder.has_signal:
        return False
    cells = holder.model.encoding.cells(holder.table)
    is_familiar = holder.model.answers(cells).novelty[:, 0] < 1
    if np.count_nonzero(is_familiar) < 2:
        return False
    truth, values, before = holder.truth[is_familiar], holder.values[is_familiar], old.holder.truth
    variances = np.where(before.var(axis=0) > 0, before.var(axis=0), np.inf)
    errors = ((values - truth) ** 2 / variances).mean(axis=1)
    of_the_mean = ((before.mean(axis=0) - truth) ** 2 / variances).mean(axis=1).clip(min=1)
    return LogRatio.of(errors, (of_the_mean + 1 - old.holder.skill) / 2).exceeds(1.0)
