"""The predictions of two models for the same rows: a new one, and the holder that is served."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from netfit_engine.analysis.evaluation import scorable_rows
from netfit_engine.common.arrays import Floats, Mask
from netfit_engine.model.model import Model
from netfit_engine.table.columns import Table, take
from netfit_engine.validation.metrics import score
from netfit_engine.validation.paired import LogRatio, Scored, compare_errors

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
