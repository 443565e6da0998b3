"""Finds the exact linear relations among a table's numeric inputs."""

from itertools import product

import numpy as np

from netfit_engine.common.arrays import Floats, Integers
from netfit_engine.model.novelty import ranged
from netfit_engine.model.relations import Relation
from netfit_engine.planning.examples import Examples
from netfit_engine.preprocess.encoding import Encoding
from netfit_engine.table.columns import as_numbers

MOST_FEATURES, MOST_ROWS, MOST_RELATIONS = 100, 2000, 20
# With fewer distinct rows than this beyond its terms, a relation may hold by chance.
SPARE_ROWS = 4
# As shares of the spread of a relation's terms: the most that rounding may excuse, and the least
# that a new row may miss it by.
MOST_ROUNDING, LEAST_TOLERANCE = 0.1, 0.02
MOST_DECIMALS, DIGITS = 6, (1, 2, 3, 4, 6, 9, 15)


@np.errstate(all="ignore")
def find_relations(encoding: Encoding, examples: Examples, rows: Integers) -> tuple[Relation, ...]:
    """Return the relations that hold in these rows, to within the rounding of their numbers.

    Each input in turn is regressed on the earlier ones that are independent of each other.
    """
    names = [feature.name for feature in ranged(encoding)]
    if not 2 <= len(names) <= MOST_FEATURES:
        return ()
    table = examples.part(np.random.default_rng(0).choice(rows, min(len(rows), MOST_ROWS), False))
    x = np.column_stack([as_numbers(table.table[name]) for name in names])
    is_full = np.isnan(x).mean(axis=0) < 0.2
    names, x = np.array(names)[is_full], x[:, is_full]
    x = np.unique(x[~np.isnan(x).any(axis=1)], axis=0)
    if len(x) < 2 + SPARE_ROWS or not np.isfinite(spreads := x.std(axis=0)).all():
        return ()
    z = (x - x.mean(axis=0)) / np.where(spreads > 0, spreads, 1)
    correlations, relations, free = z.T @ z / len(z), [], list[int]()
    for at in np.flatnonzero(spreads).tolist():
        slopes = np.linalg.lstsq(correlations[np.ix_(free, free)], correlations[free, at])[0]
        is_close = 1 - slopes @ correlations[free, at] < MOST_ROUNDING**2
        # Rounding gives every input a small slope, and an exact relation may need small ones.
        each = ([*np.array(free)[np.abs(slopes) > least], at] for least in (0.02, 1e-6))
        found = (_exact(names[terms].tolist(), x[:, terms]) for terms in each)
        if (
            is_close
            and len(x) > len(free) + SPARE_ROWS
            and (one := next(filter(None, found), None))
        ):
            relations.append(one)
        else:
            free.append(at)
    whole = examples.part(rows).table
    kept = []
    for one in relations[:MOST_RELATIONS]:
        sums = sum(factor * as_numbers(whole[name]) for name, factor in one.terms.items())
        kept += [one] * (not (np.abs(sums - one.equals) >= one.tolerance).any())
    return tuple(kept)


def _exact(names: list[str], x: Floats) -> Relation | None:
    """Return the relation among all of these columns, in the roundest numbers that hold."""
    spreads, steps = x.std(axis=0), _steps(x)
    factors = np.linalg.svd((x - x.mean(axis=0)) / spreads, full_matrices=False)[2][-1] / spreads
    factors /= factors[0]
    if not np.isfinite(factors).all():
        return None
    for is_rounded, digits in product((False, True), DIGITS):
        own = np.array([float(f"{factor:.{digits}g}") for factor in factors])
        sums, spread = x @ own, float(np.linalg.norm(own * spreads))
        rounding = np.minimum(steps @ np.abs(own) / 2, min(MOST_ROUNDING * spread, np.ptp(sums)))
        allowed = is_rounded * rounding + 1e-6 * spread
        for equals in (0.0, *(float(f"{np.median(sums):.{places}g}") for places in DIGITS)):
            if ((errors := np.abs(sums - equals)) <= allowed).all():
                terms = dict(zip(names, own.tolist(), strict=True))
                return Relation(
                    terms, equals, float(max(2 * errors.max(), LEAST_TOLERANCE * spread))
                )
    return None


def _steps(x: Floats) -> Floats:
    """Return the last decimal place that each number uses, or 0 if it is not rounded.

    Each has its own, since the rows of one table may have been written in different ways.
    """
    places = range(MOST_DECIMALS + 1)
    return np.select([x.round(n) == x for n in places], [10.0**-n for n in places], 0.0)
