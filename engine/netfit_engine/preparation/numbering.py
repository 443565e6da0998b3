"""Finds the columns of whole numbers that are no amounts: row counters, and codes of categories."""

from dataclasses import replace

import numpy as np

from netfit_engine.common.arrays import Floats, Integers
from netfit_engine.defaults import LEAST_GROUP_EFFECT, MOST_SMOOTHNESS
from netfit_engine.planning.examples import Examples
from netfit_engine.preparation.additive import (
    Effect,
    levels_of,
    residuals_without,
    sample_of,
    standard_targets,
)
from netfit_engine.preparation.choices import FEWEST_FOR_PILOT, plain_treatments
from netfit_engine.preparation.pilot import Pilot
from netfit_engine.table.columns import Categorical, Column, as_numbers, type_of
from netfit_engine.validation.paired import LogRatio

# A sorted table may have this share of stray rows, as when some were added later.
MOST_STRAY = 0.03
FEWEST_CODES, MANY_CODES, MOST_TESTED_CODES = 5, 100, 5
# As labels, codes must significantly cut a pilot's loss by this factor.
CODE_GAIN = 1.1


def whole_numbers(column: Column) -> Floats | None:
    """Return the column's values, with NaN for a gap, unless any is not a whole number."""
    if type_of(column) != "numeric":
        return None
    values = as_numbers(column)
    return None if any((part % 1 > 0).any() for part in (values[:100], values)) else values


def could_be_codes(distinct: Floats) -> bool:
    """Return whether these ascending values have one length or are evenly spread, as codes are.

    A few at equal steps above 1 are the levels of a factor.
    """
    even = np.linspace(distinct[0], distinct[-1], len(distinct))
    is_even = np.abs(distinct - even).max() < (0.1 + len(distinct) ** -0.5) * np.ptp(distinct)
    has_one_length = len(f"{distinct[0]:.0f}") == len(f"{distinct[-1]:.0f}") > 2
    is_grid = (steps := np.diff(distinct)).min() == steps.max() > 1 and len(distinct) < MANY_CODES
    return bool(distinct[0] >= 0 and (is_even or has_one_length) and not is_grid)


def row_counters(examples: Examples) -> list[str]:
    """Return the inputs that number the rows of a table which was sorted by another column.

    Such a number only repeats that column, and the numbers of new rows will not.
    """
    counters = {name: values for name, values in _open_inputs(examples) if _counts(values)}
    others = [name for name in examples.spec.features or () if name not in counters]
    if len(examples) < FEWEST_FOR_PILOT or not others:
        return []
    found = []
    for name, values in counters.items():
        part = sample_of(examples.part(np.argsort(values, kind="stable")))
        if any(_is_sorted(part.table[t], is_labels=bool(part.classes)) for t in part.spec.targets):
            is_counter = _is_no_cause(part, name, others)
        else:
            is_counter = any(_is_sorted(part.table[one]) for one in others) and not (
                Effect.of(levels_of(part.table[name]) // 4, residuals_without(part, counters)).share
            )
        found += [name] * is_counter
    return found


def _is_no_cause(part: Examples, name: str, others: list[str]) -> bool:
    """Tell a table that was sorted by its target from a sweep of the input that causes it.

    In a sweep the other inputs say nothing of the target, which takes steps of a regular size.
    """
    y = standard_targets(part)
    are_informative = any(Effect.of(_coarse(part.table[one]), y).share for one in others)
    if part.classes:
        return are_informative
    slopes = np.abs(np.diff(y[:, 0])) / np.diff(as_numbers(part.table[name])).clip(min=1)
    slopes = slopes.clip(max=np.quantile(slopes, 0.95))
    # The gaps within a sorted sample are about exponential, so each is unlike the one before.
    has_random_steps = np.abs(np.diff(slopes)).sum() > 0.7 * slopes.sum()
    return bool(has_random_steps and (are_informative or np.median(slopes) > 0))


def _coarse(column: Column) -> Integers:
    return levels_of(column) // (1 if isinstance(column, Categorical) else 4)


def category_codes(examples: Examples) -> list[str]:
    """Return the inputs whose values act as labels: each has an effect, unlike its neighbour's."""
    part, effects = sample_of(examples), {}
    for name, values in _open_inputs(part):
        distinct, levels = np.unique(values, return_inverse=True)
        present = distinct[~np.isnan(distinct)]
        if FEWEST_CODES <= len(present) <= len(part) / 3 and could_be_codes(present):
            effects[name] = levels
    residuals, rough = residuals_without(part, effects) if effects else np.empty(0), {}
    for name, levels in effects.items():
        effect = Effect.of(levels, residuals)
        if effect.share > LEAST_GROUP_EFFECT and effect.smoothness < MOST_SMOOTHNESS:
            rough[name] = effect.share
    codes: list[str] = []
    for name in sorted(rough, key=lambda name: -rough[name])[:MOST_TESTED_CODES]:
        as_number, as_label = (_pilot_losses(part, one) for one in (codes, [*codes, name]))
        codes += [name] * LogRatio.of(as_number, as_label).exceeds(CODE_GAIN)
    return codes


def _open_inputs(examples: Examples) -> list[tuple[str, Floats]]:
    """Return the inputs of whole numbers of which the job says nothing, with their values."""
    spec = examples.spec
    named = {
        *spec.categorical,
        *(spec.transforms or ()),
        *(spec.warps or ()),
        *(spec.monotone or ()),
    }
    found = ((n, whole_numbers(examples.table[n])) for n in spec.features or () if n not in named)
    return [(name, values) for name, values in found if values is not None]


def _counts(values: Floats) -> bool:
    """Return whether the values all but never repeat, and mostly go up by one and the same step."""
    # A sample shows quickly that most columns repeat their values.
    if (
        len(np.unique(head := values[:1000])) < (1 - MOST_STRAY) * len(head)
        or np.isnan(values).any()
    ):
        return False
    steps = np.diff(np.sort(values))
    return bool(np.mean(steps == 0) <= MOST_STRAY and np.mean(steps == np.median(steps)) >= 0.5)


def _is_sorted(column: Column, *, is_labels: bool = False) -> bool:
    """Return whether the values vary and all but always go one way, or labels form long runs."""
    values = column.codes if isinstance(column, Categorical) else as_numbers(column)
    steps = np.diff(values := values[~np.isnan(values)])
    rises, falls = int((steps > 0).sum()), int((steps < 0).sum())
    if is_labels or isinstance(column, Categorical):
        most = len(np.unique(values)) + MOST_STRAY * len(values)
        return 0 < rises + falls < min(most, len(values) / 3)
    return min(rises, falls) < MOST_STRAY * max(rises, falls)


def _pilot_losses(part: Examples, labels: list[str]) -> Floats:
    part = replace(part, spec=replace(part.spec, categorical=(*part.spec.categorical, *labels)))
    pilot = Pilot.on(part, np.random.default_rng(1).permutation(len(part)))
    return np.asarray(np.square(pilot.errors(plain_treatments(part)).residuals).sum(axis=1))
