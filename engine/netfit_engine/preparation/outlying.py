"""Finds the rows to leave out because their target is a missing-value code or an entry error."""

from collections.abc import Callable, Sequence
from typing import cast

import numpy as np

from netfit_engine.common.arrays import Floats, Integers, Mask
from netfit_engine.common.notices import MOST_LISTED, Notice, listing
from netfit_engine.model.model import Model
from netfit_engine.planning.examples import Examples
from netfit_engine.preprocess.outliers import far_targets, targets_without_logarithm
from netfit_engine.preprocess.targets import NumericTargets
from netfit_engine.table.columns import as_numbers


def far_rows(examples: Examples, train: Integers) -> dict[str, Mask]:
    """Return a mask of the outlying rows for each target that is trimmed and has any."""
    spec, named = examples.spec, examples.spec.transforms or {}
    trimmed = [
        name
        for name in (() if examples.classes else spec.targets)
        if named.get(name) == "trim" or (named.get(name) != "none" and spec.scaling == "auto")
    ]
    return _by_target(far_targets, examples, trimmed, train)


def rows_without_logarithm(
    examples: Examples, train: Integers, parent: Model | None
) -> dict[str, Mask]:
    """Return a mask of the few rows at or below 0, for each target that is or may be logged."""
    if examples.classes:
        return {}
    spec, named = examples.spec, examples.spec.transforms or {}
    if parent is not None:
        logged = cast(NumericTargets, parent.output).logged
    else:
        default = "log" if spec.scaling == "auto" else "none"
        logged = tuple(name for name in spec.targets if named.get(name, default) == "log")
    return _by_target(targets_without_logarithm, examples, logged, train)


def outliers_notice(examples: Examples, name: str, is_outlying: Mask) -> Notice:
    rows, values = examples.numbers[is_outlying], as_numbers(examples.table[name])[is_outlying]
    sizes = ", ".join(f"{value:g}" for value in np.unique(values)[:MOST_LISTED])
    message = (
        f"Rows {', '.join(map(str, rows[:MOST_LISTED]))} have a {listing([name])} far from all "
        f"others ({sizes}), and were left out of training and the scores. If it is real, give the "
        "column the transform none."
    )
    return Notice("outlying_targets", message, name, len(rows), tuple(rows[:MOST_LISTED].tolist()))


def _by_target(
    find: Callable[[Floats, Integers], Mask],
    examples: Examples,
    names: Sequence[str],
    train: Integers,
) -> dict[str, Mask]:
    found = {name: find(as_numbers(examples.table[name]), train) for name in names}
    return {name: rows for name, rows in found.items() if rows.any()}
