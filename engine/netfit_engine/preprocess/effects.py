"""A few inputs for a category of many levels: each level's effect on the targets, and its count.

The effects are those of an additive model of all columns, found by backfitting and shrunk as random
effects are. A training row gets the effect that *other* rows give its level; with its own target in
it, a network would trust the effect too much.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from netfit_engine.common.arrays import Floats, Integers, Mask

MOST_EFFECTS = 8
BINS, SWEEPS, FOLDS = 32, 4, 5


@dataclass(frozen=True)
class Effects:
    """The inputs (L, E) of each level, and those (N, E) of each row that they were learned from."""

    of_levels: Floats
    of_rows: Floats


def learn_effects(
    levels: Sequence[Integers], wanted: Sequence[int], y: Floats, weights: Floats | None
) -> list[Effects]:
    """`levels` has each column's rows as small whole numbers. `wanted` are positions in it."""
    weights = np.ones(len(y)) if weights is None else weights / weights.mean()
    residuals = y - np.average(y, axis=0, weights=weights)
    if y.shape[1] > 1:
        variances, axes = np.linalg.eigh(residuals.T @ residuals)
        residuals = residuals @ axes[:, variances > 1e-9 * variances[-1]][:, -MOST_EFFECTS:]
    effects = [np.zeros((column.max() + 1, residuals.shape[1])) for column in levels]
    for _ in range(SWEEPS):
        for index, column in enumerate(levels):
            residuals += effects[index][column]
            effects[index] = _shrunk_means(column, residuals, weights, len(effects[index]))
            residuals -= effects[index][column]
    return [
        _cross_fitted(levels[at], residuals + effects[at][levels[at]], weights) for at in wanted
    ]


def binned(values: Floats) -> Integers:
    """Numbers as levels of about equal counts. Missing ones are a level too."""
    present = values[~np.isnan(values)]
    edges = np.quantile(present, np.arange(1, BINS) / BINS) if len(present) else present
    return np.where(np.isnan(values), BINS, np.searchsorted(edges, values))


def spread_of_means(levels: Integers, y: Floats) -> float:
    """How much the levels' means of y (N, K) differ, over how much luck would have them differ."""
    counts, centred = np.bincount(levels), y - y.mean(axis=0)
    between = sum((np.bincount(levels, k) ** 2 / np.maximum(counts, 1)).sum() for k in centred.T)
    by_luck = max(int(np.count_nonzero(counts)) - 1, 1) * float(centred.var(axis=0).sum())
    return float(between / by_luck) if by_luck else 0.0


def _cross_fitted(levels: Integers, residuals: Floats, weights: Floats) -> Effects:
    count = int(levels.max()) + 1

    def table(rows: Mask) -> Floats:
        rows_of_level = np.bincount(levels[rows], minlength=count) / rows.mean()
        means = _shrunk_means(levels[rows], residuals[rows], weights[rows], count)
        return np.column_stack([means, np.log1p(rows_of_level)])

    folds = np.random.default_rng(0).permutation(len(levels)) % FOLDS
    of_rows = np.empty((len(levels), residuals.shape[1] + 1))
    for fold in np.unique(folds):
        of_rows[folds == fold] = table(folds != fold)[levels[folds == fold]]
    # An effect that is nearly all luck stays small, and a level that was never seen stays at 0.
    least = np.append(0.1 * residuals.std(axis=0), 1.0).clip(min=1e-12)
    sizes = np.maximum(np.sqrt((of_rows**2).mean(axis=0)), least)
    return Effects(table(folds >= 0) / sizes, of_rows / sizes)


def _shrunk_means(levels: Integers, residuals: Floats, weights: Floats, count: int) -> Floats:
    """Each mean times the share of its variance that is not noise."""
    totals = np.bincount(levels, weights, count)
    seen, total = np.count_nonzero(totals), totals.sum()
    shrunk = np.zeros((count, residuals.shape[1]))
    for index, values in enumerate(residuals.T):
        sums = np.bincount(levels, weights * values, count)
        explained = sums @ (sums / np.where(totals > 0, totals, 1))
        within = max(float(weights @ values**2 - explained), 0) / max(len(levels) - int(seen), 1)
        between = (explained - seen * within) / total
        if between > 0 and len(levels) > seen:
            shrunk[:, index] = sums / (totals + within / between + 1e-12)
    return shrunk
