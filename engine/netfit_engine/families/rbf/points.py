"""The distinct inputs among the training rows. Rows that share one are fitted by their mean."""

from dataclasses import dataclass

import numpy as np

from netfit_engine.common.arrays import Floats, Integers
from netfit_engine.common.errors import TrainingError
from netfit_engine.common.notices import MOST_LISTED
from netfit_engine.preprocess.rows import Rows


@dataclass(frozen=True)
class Points:
    """Inputs `x` (n, D) and mean targets `y` (n, K), in order of first occurrence.

    For each point, `counts` is its number of rows and `weights` is their total weight. `scatter` is
    their weighted sum of squares about the mean target, an error that no network can remove.
    """

    x: Floats
    y: Floats
    weights: Floats
    counts: Integers
    scatter: Floats

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, chosen: Integers | slice) -> "Points":
        return Points(*(array[chosen] for array in vars(self).values()))

    @classmethod
    def of(cls, rows: Rows) -> "Points":
        weights = np.ones(len(rows)) if rows.weights is None else rows.weights
        firsts, point = np.unique(first_equal_rows(rows.x), return_inverse=True)
        counts, totals = np.bincount(point), group_sums(point, weights)
        if len(firsts) == len(rows):
            return cls(rows.x, rows.y, totals, counts, np.zeros(len(rows)))
        sums = np.column_stack([group_sums(point, weights * column) for column in rows.y.T])
        means = sums / totals[:, None]
        scatter = group_sums(point, weights * ((rows.y - means[point]) ** 2).sum(axis=1))
        return cls(rows.x[firsts], means, totals, counts, scatter)

    def sample(self, most: int, random: np.random.Generator) -> "Points":
        if len(self) <= most:
            return self
        return self[np.sort(random.choice(len(self), most, replace=False))]

    def cost_of(self, squares: float) -> float:
        """Return E(w), given the means' weighted squared error plus 2N times the penalty."""
        return float((squares + self.scatter.sum()) / (2 * self.weights.sum()))


def group_sums(groups: Integers, values: Floats, count: int = 0) -> Floats:
    return np.asarray(np.bincount(groups, values, count), dtype=np.float64)


def check_interpolable(rows: Rows) -> None:
    """Raise a TrainingError that names any rows with equal inputs and different targets."""
    firsts = first_equal_rows(rows.x)
    clashing = np.unique(firsts[(rows.y != rows.y[firsts]).any(axis=1)])
    if not len(clashing):
        return
    numbers = np.arange(len(rows)) if rows.numbers is None else rows.numbers
    groups = sorted(sorted(numbers[firsts == first].tolist()) for first in clashing[:MOST_LISTED])
    named = "; ".join(" and ".join(map(str, group[:MOST_LISTED])) for group in groups)
    more = (
        f" (and {len(clashing) - len(groups):,} more sets)" if len(clashing) > len(groups) else ""
    )
    raise TrainingError(
        "conflicting_rows",
        f"Rows {named}{more} have equal inputs and different targets, so strict interpolation is "
        "impossible. Use the regularizer smoothness, which averages them, or remove them.",
    )


def first_equal_rows(x: Floats) -> Integers:
    """Return, for each row, the index of the first row with the same inputs."""
    order = np.argsort(x[:, 0], kind="stable")
    if not np.diff(x[order, 0]).all():
        order = np.lexsort(x.T)
    is_new = np.arange(len(x)) == 0
    for column in x.T:
        is_new[1:] |= np.diff(column[order]) != 0
    firsts = np.empty_like(order)
    firsts[order] = order[is_new][np.cumsum(is_new) - 1]
    return firsts
