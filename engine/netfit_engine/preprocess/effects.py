"""Target encoding, which represents each of many levels by its effects and its count.

The effects are those of an additive model of all columns, fitted by backfitting and shrunk as
random effects are. They are cross-fitted: a training row gets the effect that *other* rows give its
level. If its own target leaked into the effect, a network would rely on the effect too much.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from netfit_engine.common.arrays import Floats, Integers, Mask

MOST_EFFECTS = 8
BINS, SWEEPS, FOLDS = 32, 4, 5


@dataclass(frozen=True)
class Effects:
    """The encoded inputs of each level (L, E), and the cross-fitted ones of each row (N, E)."""

    of_levels: Floats
    of_rows: Floats


def learn_effects(
    levels: Sequence[Integers],
    wanted: Sequence[int],
    y: Floats,
    weights: Floats | None,
    groups: Integers | None = None,
) -> list[Effects]:
    """Return the effects on the targets `y` (N, K) of each column whose index is in `wanted`.

    `levels` holds every column as small non-negative integers (N,), and `weights` are those of the
    rows. Rows in one of the `groups` tell each other nothing. Several targets are reduced to their
    leading principal components.
    """
    weights = np.ones(len(y)) if weights is None else weights / weights.mean()
    residuals: Floats = y - np.average(y, axis=0, weights=weights)
    if y.shape[1] > 1:
        variances, axes = np.linalg.eigh(residuals.T @ residuals)
        residuals = residuals @ axes[:, variances > 1e-9 * variances[-1]][:, -MOST_EFFECTS:]
    effects, residuals = backfit(levels, residuals, weights)
    groups = np.arange(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1]
    folds = (np.random.default_rng(0).permutation(groups.max() + 1) % FOLDS)[groups]
    return [
        _cross_fitted(levels[at], residuals + effects[at][levels[at]], weights, folds)
        for at in wanted
    ]


def backfit(levels: Sequence[Integers], y: Floats, weights: Floats) -> tuple[list[Floats], Floats]:
    """Return each column's effects in an additive model of the centred y, and the residuals."""
    effects, residuals = [np.zeros((column.max() + 1, y.shape[1])) for column in levels], y.copy()
    for _ in range(SWEEPS):
        for index, column in enumerate(levels):
            residuals += effects[index][column]
            effects[index] = _shrunk_means(column, residuals, weights, len(effects[index]))
            residuals -= effects[index][column]
    return effects, residuals


def binned(values: Floats) -> Integers:
    """Return each value's quantile bin, of BINS in all. Missing values get one further bin."""
    present = values[~np.isnan(values)]
    edges = np.quantile(present, np.arange(1, BINS) / BINS) if len(present) else present
    return np.where(np.isnan(values), BINS, np.searchsorted(edges, values))


def spread_of_means(levels: Integers, y: Floats) -> float:
    """Return the variance of y (N, K) between levels, relative to that of sampling error alone.

    The ratio is about 1 if y does not depend on the level.
    """
    counts, centred = np.bincount(levels), y - y.mean(axis=0)
    between = sum((np.bincount(levels, k) ** 2 / np.maximum(counts, 1)).sum() for k in centred.T)
    by_chance = max(int(np.count_nonzero(counts)) - 1, 1) * float(centred.var(axis=0).sum())
    return float(between / by_chance) if by_chance else 0.0


def _cross_fitted(levels: Integers, residuals: Floats, weights: Floats, folds: Integers) -> Effects:
    count = int(levels.max()) + 1

    def table(rows: Mask) -> Floats:
        rows_of_level = np.bincount(levels[rows], minlength=count) / rows.mean()
        means = _shrunk_means(levels[rows], residuals[rows], weights[rows], count)
        return np.column_stack([means, np.log1p(rows_of_level)])

    of_rows = np.zeros((len(levels), residuals.shape[1] + 1))
    for fold in np.unique(folds) if folds.any() else ():
        of_rows[folds == fold] = table(folds != fold)[levels[folds == fold]]
    # The floor keeps an effect small if it is mostly sampling error. The inputs are not centred, so
    # that an unseen level stays at 0.
    floor = np.append(0.1 * residuals.std(axis=0), 1.0).clip(min=1e-12)
    sizes = np.maximum(np.sqrt((of_rows**2).mean(axis=0)), floor)
    return Effects(table(folds >= 0) / sizes, of_rows / sizes)


def _shrunk_means(levels: Integers, residuals: Floats, weights: Floats, count: int) -> Floats:
    """Return each level's mean residual, times the share of its variance that is not noise."""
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
