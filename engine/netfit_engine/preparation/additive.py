"""An additive model of the targets, which shows quickly what one column adds to the others."""

import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from netfit_engine.common.arrays import Floats, Integers
from netfit_engine.planning.examples import Examples
from netfit_engine.preprocess.effects import MOST_EFFECTS, backfit, binned, spread_of_means
from netfit_engine.table.columns import Categorical, Column, as_numbers

MOST_ROWS, MOST_CELLS = 20_000, 1_000_000
# An effect must lie this many standard errors above what chance gives.
STANDARD_ERRORS = 3.0


def affordable_rows(examples: Examples) -> int:
    return min(MOST_ROWS, max(MOST_CELLS // len(examples.spec.features or "1"), 500))


def sample_of(examples: Examples) -> Examples:
    rows = np.random.default_rng(0).permutation(len(examples))[: affordable_rows(examples)]
    return examples.part(np.sort(rows))


def standard_targets(examples: Examples) -> Floats:
    """Return indicators of the commonest classes, or standard scores with clipped extremes."""
    if examples.classes:
        y = examples.classes.encode(examples.table)
        y = y[:, np.argsort(-y.sum(axis=0), kind="stable")[:MOST_EFFECTS]]
        return np.asarray(y - y.mean(axis=0))
    y = np.column_stack([as_numbers(examples.table[name]) for name in examples.spec.targets])
    y = y.clip(*np.quantile(y, [0.01, 0.99], axis=0, method="nearest"))
    y = y / np.abs(y).max(axis=0).clip(min=1e-300)
    return np.asarray((y - y.mean(axis=0)) / y.std(axis=0).clip(min=1e-12))


def levels_of(column: Column) -> Integers:
    """Return the column's labels, or the bins of its numbers, as small whole numbers."""
    return column.codes + 1 if isinstance(column, Categorical) else binned(as_numbers(column))


def residuals_without(examples: Examples, names: Collection[str]) -> Floats:
    """Return what the inputs other than these leave unexplained of the `standard_targets`."""
    others = [levels_of(examples.table[n]) for n in examples.spec.features or () if n not in names]
    return backfit(others, standard_targets(examples), np.ones(len(examples)))[1]


@dataclass(frozen=True)
class Effect:
    """How the mean of some values differs between the levels of a column.

    `share` is the part of their variance that lies between the levels (the intraclass correlation),
    or 0 if chance explains it. `smoothness` is the part of that which neighbouring levels share.
    """

    share: float
    smoothness: float

    @classmethod
    def of(cls, levels: Integers, y: Floats) -> "Effect":
        levels = np.unique(levels, return_inverse=True)[1]
        counts, rows = np.bincount(levels), len(levels)
        freedom, spread = len(counts) - 1, spread_of_means(levels, y)
        if not 0 < freedom < rows - 1:
            return cls(0.0, 0.0)
        # The spread is over the total variance, and the F ratio over that within the levels.
        ratio = spread * (rows - 1 - freedom) / max(rows - 1 - spread * freedom, 1e-9)
        if math.log(max(ratio, 1.0)) < STANDARD_ERRORS * math.sqrt(
            2 / freedom + 2 / (rows - freedom)
        ):
            return cls(0.0, 0.0)
        scores = np.array([np.bincount(levels, k) for k in (y - y.mean(axis=0)).T]) / np.sqrt(
            counts
        )
        correlation = float(np.vdot(scores[:, 1:], scores[:, :-1]) / np.vdot(scores, scores))
        return cls((ratio - 1) / (ratio - 1 + rows / len(counts)), correlation / (1 - 1 / ratio))
