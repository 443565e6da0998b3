"""Finds the rows to leave out because their target is a marker of a missing value."""

from typing import cast

import numpy as np

from netfit_engine.common.arrays import Integers, Mask
from netfit_engine.common.notices import MOST_LISTED, Notice, listing
from netfit_engine.model.model import Model
from netfit_engine.planning.examples import Examples
from netfit_engine.preprocess.outliers import far_targets, marker_targets, targets_without_logarithm
from netfit_engine.preprocess.targets import NumericTargets
from netfit_engine.table.columns import as_numbers


def outlying_rows(examples: Examples, train: Integers) -> dict[str, Mask]:
    """Return a mask for each target that has markers or, under `trim`, any far values."""
    spec, named, found = examples.spec, examples.spec.transforms or {}, {}
    for name in () if examples.classes else spec.targets:
        treatment = named.get(name, "drop_markers" if spec.scaling == "auto" else "none")
        find = far_targets if treatment == "trim" else marker_targets
        if treatment != "none" and (rows := find(as_numbers(examples.table[name]), train)).any():
            found[name] = rows
    return found


def rows_without_logarithm(
    examples: Examples, train: Integers, parent: Model | None
) -> dict[str, Mask]:
    """Return a mask of the few rows at or below 0, for each target that is or may be logged.

    Where all other rows follow a law over decades, such a value marks a run that failed.
    """
    if examples.classes:
        return {}
    spec, named = examples.spec, examples.spec.transforms or {}
    if parent is not None:
        logged = cast(NumericTargets, parent.output).logged
    else:
        default = "log" if spec.scaling == "auto" else "none"
        logged = tuple(name for name in spec.targets if named.get(name, default) == "log")
    found = {n: targets_without_logarithm(as_numbers(examples.table[n]), train) for n in logged}
    return {name: rows for name, rows in found.items() if rows.any()}


def outliers_notice(examples: Examples, name: str, is_outlying: Mask) -> Notice:
    rows, values = examples.numbers[is_outlying], as_numbers(examples.table[name])[is_outlying]
    sizes = ", ".join(f"{value:g}" for value in np.unique(values)[:MOST_LISTED])
    message = (
        f"Rows {', '.join(map(str, rows[:MOST_LISTED]))} have a {listing([name])} far from all "
        f"others ({sizes}). It was taken for missing, so they were left out of training and the "
        "scores. If it is real, give the column the transform none."
    )
    return Notice("outlying_targets", message, name, len(rows), tuple(rows[:MOST_LISTED].tolist()))
