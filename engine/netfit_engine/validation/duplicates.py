"""Finds the rows of a table that repeat one another, so that a split can keep them together."""

from collections.abc import Sequence

import numpy as np

from netfit_engine.common.arrays import Integers
from netfit_engine.common.positions import distinct
from netfit_engine.table.columns import Categorical, Column, as_numbers

# In a table of a few coarse columns, rows are equal by chance, and new rows will be as well.
MOST_BY_CHANCE = 0.1
FEWEST_DISTINCT = 10
# Copies are told from chance by so many standard errors, up to so many of each row.
BEYOND_LUCK, MOST_COPIES = 5.0, 20


def repeated_rows(inputs: Sequence[Column], targets: Sequence[Column]) -> Integers | None:
    """For each row, a number that it shares with its repeats; None if there are none to mind.

    Rows repeat if their inputs are equal or, where chance would do that, if their targets are too.
    """
    for columns in (inputs, [*inputs, *targets]):
        hashes = _hashes(columns)
        if (count := len(distinct(hashes))) == len(hashes):
            return None
        by_chance = 1 - len(distinct(_hashes(columns, _firsts(hashes)))) / count
        are_repeats = by_chance < MOST_BY_CHANCE or (columns is not inputs and _are_copied(hashes))
        if are_repeats and count >= FEWEST_DISTINCT:
            return np.unique(hashes, return_inverse=True)[1]
    return None


def _are_copied(hashes: Integers) -> bool:
    """Whether too many rows occur just k times, as in a table that was appended to itself.

    Among independent draws from any distribution, the number n(k) of rows that occur k times has
    k·n(k)² ≤ (k + 1)·n(k − 1)·n(k + 1), up to luck.
    """
    n = np.bincount(np.unique(hashes, return_counts=True)[1], minlength=MOST_COPIES + 2)
    k = np.arange(2, MOST_COPIES + 1)
    # A count of 0 may be a mean of 3.
    most = np.sqrt((k + 1) / k * (n[k - 1] + 3) * (n[k + 1] + 3))
    return bool((n[k] > most + BEYOND_LUCK * np.sqrt(n[k])).any())


def _firsts(hashes: Integers) -> Integers:
    return np.unique(hashes, return_index=True)[1]


def _hashes(columns: Sequence[Column], shuffled: Integers | None = None) -> Integers:
    """Of each row; or of the rows `shuffled`, once each column is shuffled by itself."""
    random = np.random.default_rng(0)
    hashes = np.zeros(len(columns[0]) if shuffled is None else len(shuffled), np.uint64)
    for column in columns:
        cells = (
            column.codes.astype(np.float64)
            if isinstance(column, Categorical)
            else as_numbers(column)
        )
        cells = cells if shuffled is None else random.permutation(cells[shuffled])
        hashes ^= (cells + 0.0).view(np.uint64)
        # The steps of SplitMix64, which spread each bit over all.
        for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
            hashes ^= hashes >> np.uint64(shift)
            hashes *= np.uint64(factor)
    return hashes
