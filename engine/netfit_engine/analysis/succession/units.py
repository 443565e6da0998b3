"""Finds a column that a new table has in other units than the old one."""

import math
from dataclasses import dataclass

import numpy as np

from netfit_engine.analysis.succession.contest import Contest
from netfit_engine.table.columns import as_numbers

# A change of scale by this factor is no drift. Miles to kilometres, at 1.6, is the least to catch.
OTHER_SCALE = 1.5
# Added rows may lie beyond the holder's data, where it is often off by more than that.
OTHER_SCALE_OF_ADDED = 5.0
FEWEST_ADDED = 5


@dataclass(frozen=True)
class Rescaling:
    """The `column`'s new values are about `factor` times its old ones."""

    column: str
    factor: float


@np.errstate(all="ignore")
def rescaled_target(old: Contest, new: Contest) -> Rescaling | None:
    """Find a target in other units: each model is off by a factor on the other's rows.

    Units with another origin show as a bias of over a standard deviation that changes the size.
    """
    if new.new.model.classes:
        return None
    forwards, backwards = (
        (one.truth * one.values).sum(axis=0) / (one.values**2).sum(axis=0)
        for one in (new.holder, old.new)
    )
    truth, values = old.new.truth, old.new.values
    sizes = np.sqrt((new.new.truth**2).mean(axis=0) / (truth**2).mean(axis=0))
    is_shifted = np.abs((values - truth).mean(axis=0)) > truth.std(axis=0)
    for k, name in enumerate(new.new.model.targets):
        there, back = float(forwards[k]), float(1 / backwards[k])
        is_agreed = max(there, back) < OTHER_SCALE**2 * min(there, back)
        if is_agreed and _is_other_scale(there) and _is_other_scale(back):
            return Rescaling(name, math.sqrt(there * back))
        if is_shifted[k] and _is_other_scale(sizes[k]) and old.new.has_signal:
            return Rescaling(name, float(sizes[k]))
    return None


@np.errstate(all="ignore")
def rescaled_addition(old: Contest, added: Contest) -> Rescaling | None:
    """Find added rows in other units: the holder is off by one large factor on all of them.

    The new model may still fit the old rows, if it can tell the two apart by their dates.
    """
    holder = added.holder
    if holder.model.classes or len(added) < FEWEST_ADDED:
        return None
    lower, middle, upper = np.quantile(holder.truth / holder.values, [0.25, 0.5, 0.75], axis=0)
    # Near a target of zero, as in the search for a minimum, ratios say nothing.
    predicted, usual = (np.median(abs(one), axis=0) for one in (holder.values, old.holder.truth))
    is_sizeable = predicted > usual / 4
    is_far = np.abs(np.log(middle)) > math.log(OTHER_SCALE_OF_ADDED)
    for k in np.flatnonzero(is_sizeable & is_far & (lower > 0) & (upper < 2 * lower)):
        return Rescaling(holder.model.targets[k], float(middle[k]))
    return None


@np.errstate(all="ignore")
def rescaled_input(old: Contest, new: Contest) -> Rescaling | None:
    """Find a numeric input whose mean size differs between the two tables."""
    for feature in new.new.model.gradient_features:
        columns = (np.abs(as_numbers(one.new.table[feature.name])) for one in (old, new))
        before, after = (np.nansum(one) / np.count_nonzero(one > 0) for one in columns)
        if _is_other_scale(factor := float(after / before)):
            return Rescaling(feature.name, factor)
    return None


def _is_other_scale(factor: float) -> bool:
    return OTHER_SCALE < factor < math.inf or 0 < factor < 1 / OTHER_SCALE
