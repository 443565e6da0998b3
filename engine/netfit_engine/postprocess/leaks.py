"""Detects target leakage: a single input that almost determines the target.

One input may also dominate an exact law, so two signs tell the cases apart. A leak is derived from
the target, and so shares the target's dependence on the other inputs. The inputs of a simulation
are instead set independently, and most often uniformly.
"""

import math

import numpy as np

from netfit_engine.common.arrays import Floats, Integers
from netfit_engine.common.notices import MOST_LISTED, Notice, listing
from netfit_engine.planning.examples import Examples
from netfit_engine.preprocess.effects import binned, spread_of_means
from netfit_engine.table.columns import Categorical, Column, as_categorical, as_numbers

MOST_ROWS, FEWEST_ROWS = 5000, 30
# An input is suspect if it explains this share of the variance of the target's ranks or classes.
SUSPECT_R2 = 0.98
# An input whose linear fit to the target has this R² is a copy of it in other units.
COPY_R2 = 0.999
# Another input is informative if the target's means over its levels vary this many times as much as
# sampling error explains.
INFORMATIVE = 5.0


def leak_warnings(examples: Examples, rows: Integers) -> list[Notice]:
    """Return a notice for each input that appears to leak a target in these `rows`."""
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
        suspects = [name for name, column in columns.items() if _explained(column, y) > SUSPECT_R2]
        others = [column for name, column in columns.items() if name not in suspects]
        are_informative = bool(suspects) and any(
            spread_of_means(_levels(column), y) > INFORMATIVE for column in others
        )
        notices += [
            _notice(name, target)
            for name in suspects
            if are_informative or _is_copy(columns[name], amounts)
        ]
    return notices[:MOST_LISTED]


def _explained(column: Column, y: Floats) -> float:
    """Return the share of y's variance that each row's neighbour along this column explains."""
    values = column.codes if isinstance(column, Categorical) else as_numbers(column)
    # Ties are broken at random, or a sorted table would make tied neighbours look alike.
    shuffled = np.random.default_rng(0).permutation(len(y))
    order = shuffled[np.argsort(values[shuffled], kind="stable")]
    steps = (np.diff(y[order], axis=0) ** 2).sum(axis=1)
    if isinstance(column, Categorical):
        steps = steps[np.diff(values[order]) == 0]
        if len(steps) < len(y) / 2:
            return 0.0
    # Even a perfect predictor has one step at each boundary between classes, so those are excused.
    return 1 - max(float(steps.sum()) - 2 * (y.shape[1] - 1), 0) / len(steps) / (
        2 * float(y.var(axis=0).sum())
    )


def _is_copy(column: Column, amounts: Floats | None) -> bool:
    """Return whether the column is the classes renamed, or the numeric target in other units."""
    if isinstance(column, Categorical):
        return amounts is None
    values = as_numbers(column)
    is_present = ~np.isnan(values)
    if amounts is None:
        return not is_present.all() or len(np.unique(values)) < math.sqrt(len(values))
    with np.errstate(all="ignore"):
        correlation = np.corrcoef(values[is_present], amounts[is_present])[0, 1]
    return bool(correlation**2 > COPY_R2) and not _is_uniform(values[is_present])


def _is_uniform(values: Floats) -> bool:
    """Return whether the values pass a Kolmogorov-Smirnov test against a uniform distribution."""
    deviations = np.sort(values) - np.linspace(values.min(), values.max(), len(values))
    return bool(np.abs(deviations).max() < 2 * np.ptp(values) / math.sqrt(len(values)))


def _levels(column: Column) -> Integers:
    return column.codes + 1 if isinstance(column, Categorical) else binned(as_numbers(column)) // 4


def _ranks(values: Floats) -> Floats:
    ordered = np.sort(values)
    return (ordered.searchsorted(values) + ordered.searchsorted(values, "right")) / 2


def _notice(name: str, target: str) -> Notice:
    message = (
        f"{listing([name])} alone all but gives {listing([target])} away. If it is worked out from "
        "the target, or known only afterwards, the scores mean nothing: add it to `exclude`."
    )
    return Notice("suspect_leak", message, name)
