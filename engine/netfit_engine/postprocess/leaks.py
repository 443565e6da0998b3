"""Finds an input that all but gives the target away.

One input may rule an exact law too. But a leak is made from the target, and so shares in what the
other inputs say of it; the inputs of a simulation are set freely, most often evenly.
"""

import math

import numpy as np

from netfit_engine.common.arrays import Floats, Integers
from netfit_engine.common.notices import MOST_LISTED, Notice, listing
from netfit_engine.planning.examples import Examples
from netfit_engine.preprocess.effects import binned, spread_of_means
from netfit_engine.table.columns import Categorical, Column, as_categorical, as_numbers

MOST_ROWS, FEWEST_ROWS = 5000, 30
# Of the variance of the target's ranks, or of its classes.
GIVEN_AWAY = 0.98
# Of the target itself, by a straight line: such an input is a copy in other units.
COPIED = 0.999
# Another input tells of the target if its levels' means differ this much more than by luck.
TELLING = 5.0


def leak_warnings(examples: Examples, rows: Integers) -> list[Notice]:
    spec = examples.spec
    if len(spec.features or ()) < 2 or len(rows) < FEWEST_ROWS:
        return []
    table = examples.part(rows[:: 1 + len(rows) // MOST_ROWS]).table
    columns = {
        name: as_categorical(table[name]) if name in spec.categorical else table[name]
        for name in spec.features or ()
    }
    notices = []
    for target in spec.targets:
        amounts = None if examples.classes else as_numbers(table[target])
        y = (
            examples.classes.encode(table)
            if examples.classes
            else _ranks(as_numbers(table[target]))[:, None]
        )
        if not y.var(axis=0).any():
            continue
        suspects = [name for name, column in columns.items() if _explained(column, y) > GIVEN_AWAY]
        others = [column for name, column in columns.items() if name not in suspects]
        are_telling = bool(suspects) and any(
            spread_of_means(_levels(column), y) > TELLING for column in others
        )
        notices += [
            _notice(name, target)
            for name in suspects
            if are_telling or _is_copy(columns[name], amounts)
        ]
    return notices[:MOST_LISTED]


def _explained(column: Column, y: Floats) -> float:
    """The share of y's variance that each row's neighbour along this column explains."""
    values = column.codes if isinstance(column, Categorical) else as_numbers(column)
    # Shuffled first, so that a sorted table does not make neighbours of equal values alike.
    shuffled = np.random.default_rng(0).permutation(len(y))
    order = shuffled[np.argsort(values[shuffled], kind="stable")]
    steps = (np.diff(y[order], axis=0) ** 2).sum(axis=1)
    if isinstance(column, Categorical):
        steps = steps[np.diff(values[order]) == 0]
        if len(steps) < len(y) / 2:
            return 0.0
    # Each class, in its own stretch of the column, begins with one step.
    return 1 - max(float(steps.sum()) - 2 * (y.shape[1] - 1), 0) / len(steps) / (
        2 * float(y.var(axis=0).sum())
    )


def _is_copy(column: Column, amounts: Floats | None) -> bool:
    """Whether it is the classes under other names, or the amounts in other units."""
    if isinstance(column, Categorical):
        return amounts is None
    values = as_numbers(column)
    is_present = ~np.isnan(values)
    if amounts is None:
        return not is_present.all() or len(np.unique(values)) < math.sqrt(len(values))
    with np.errstate(all="ignore"):
        correlation = np.corrcoef(values[is_present], amounts[is_present])[0, 1]
    return bool(correlation**2 > COPIED) and not _is_even(values[is_present])


def _is_even(values: Floats) -> bool:
    """By Kolmogorov and Smirnov's test against a uniform distribution."""
    misses = np.sort(values) - np.linspace(values.min(), values.max(), len(values))
    return bool(np.abs(misses).max() < 2 * np.ptp(values) / math.sqrt(len(values)))


def _levels(column: Column) -> Integers:
    return column.codes + 1 if isinstance(column, Categorical) else binned(as_numbers(column)) // 4


def _ranks(values: Floats) -> Floats:
    ordered = np.sort(values)
    return (ordered.searchsorted(values) + ordered.searchsorted(values, "right")) / 2


def _notice(name: str, target: str) -> Notice:
    message = (
        f"{listing([name])} alone all but gives {listing([target])} away. If it is worked out from "
        "the target, or known only afterwards, the scores mean nothing: add it to exclude."
    )
    return Notice("suspect_leak", message, name)
