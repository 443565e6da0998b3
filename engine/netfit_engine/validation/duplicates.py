"""Finds the rows of a table that repeat one another, so that a split can keep them together."""

from collections.abc import Sequence

import numpy as np

from netfit_engine.common.arrays import Integers
from netfit_engine.common.positions import distinct
from netfit_engine.table.columns import Categorical, Column, as_numbers

# In a table of a few coarse columns, rows are equal by chance, and new rows will be too. Equal rows
# count as duplicates only if chance would repeat less than this share of the rows.
MOST_BY_CHANCE = 0.1
FEWEST_DISTINCT = 10
# An excess of copies must be this many standard errors. It is tested up to this many copies.
STANDARD_ERRORS, MOST_COPIES = 5.0, 20


def repeated_rows(inputs: Sequence[Column], targets: Sequence[Column]) -> Integers | None:
    """Return a group number (N,) that each row shares with its duplicates, or None if none matter.

    Rows are duplicates if their `inputs` are equal. Where equal inputs are likely by chance, their
    `targets` must be equal too.
    """
    for columns in (inputs, [*inputs, *targets]):
        hashes = _hashes(columns)
        if (count := len(distinct(hashes))) == len(hashes):
            return None
        by_chance = 1 - len(distinct(_hashes(columns, _first_rows(hashes)))) / count
        are_repeats = by_chance < MOST_BY_CHANCE or (columns is not inputs and _are_copied(hashes))
        if are_repeats and count >= FEWEST_DISTINCT:
            return np.unique(hashes, return_inverse=True)[1]
    return None


def _are_copied(hashes: Integers) -> bool:
    """Return whether too many rows occur exactly k times, as in a table appended to itself.

    Among independent draws from any distribution, the number n(k) of rows that occur k times has
    k·n(k)² ≤ (k + 1)·n(k − 1)·n(k + 1), up to sampling error.
    """
    n = np.bincount(np.unique(hashes, return_counts=True)[1], minlength=MOST_COPIES + 2)
    k = np.arange(2, MOST_COPIES + 1)
    # An observed count of 0 is consistent with a Poisson mean of up to 3.
    most = np.sqrt((k + 1) / k * (n[k - 1] + 3) * (n[k + 1] + 3))
    return bool((n[k] > most + STANDARD_ERRORS * np.sqrt(n[k])).any())


def _first_rows(hashes: Integers) -> Integers:
    return np.unique(hashes, return_index=True)[1]


def _hashes(columns: Sequence[Column], shuffled: Integers | None = None) -> Integers:
    """Return each row's hash, or those of the rows `shuffled` with each column permuted alone."""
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
        # These mixing steps of SplitMix64 spread each bit over the whole hash.
        for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
            hashes ^= hashes >> np.uint64(shift)
            hashes *= np.uint64(factor)
    return hashes
