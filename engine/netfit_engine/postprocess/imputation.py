"""Learns how to fill in the inputs that training never missed, and what each such gap costs."""

from dataclasses import replace

import numpy as np

from netfit_engine.common.arrays import Floats, Integers, rounded
from netfit_engine.model.ensemble import FLOOR, adjusted
from netfit_engine.model.imputation import Imputer
from netfit_engine.model.model import Model
from netfit_engine.model.novelty import ranged
from netfit_engine.planning.examples import Examples
from netfit_engine.preprocess.targets import NumericTargets

MOST_ROWS, MOST_FEATURES, MOST_PREDICTORS = 5000, 1000, 64
# The networks have learned what a gap means if they met it in this many rows, or in this share.
ENOUGH_GAPS, ENOUGH_SHARE = 20, 0.05
# The cost of all gaps is measured on about this many predictions, and each on this range of rows.
PREDICTIONS, ROWS_FOR_EACH = 2000, (8, 200)
# The standard deviations of a classifier's log odds that are tried for a gap.
DEVIATIONS = np.concatenate([[0.0], np.geomspace(0.25, 256, 21)])


@np.errstate(all="ignore")
def learn_imputer(model: Model, examples: Examples, learned: Integers) -> Imputer | None:
    """Return the imputer for a model that has `learned` these rows, or None if it needs none."""
    if len(model.features) > MOST_FEATURES:
        return None
    rows = np.random.default_rng(0).permutation(learned)[:MOST_ROWS]
    cells, names = model.encoding.cells(examples.part(rows).table), np.array(model.feature_names)
    gaps = np.isnan(cells[:, : len(names)]).mean(axis=0)
    columns = np.flatnonzero((gaps < ENOUGH_SHARE) & (gaps * len(learned) < ENOUGH_GAPS))
    if not len(columns):
        return None
    sample = cells[: np.clip(PREDICTIONS // len(columns), *ROWS_FOR_EACH)]
    slopes = np.zeros((len(model.targets), len(names)))
    is_numeric = [feature.type == "numeric" for feature in model.features]
    slopes[:, is_numeric] = np.nan_to_num(model.gradients(sample[:32]).mean(axis=0)[-len(slopes) :])
    features, effects = tuple(names[columns].tolist()), np.zeros((len(slopes), len(columns)))
    imputer = _with_moments(model, cells, features, effects, np.abs(slopes).max(axis=0))
    masked = np.tile(sample, (len(columns), 1))
    masked[np.arange(len(masked)), np.repeat(columns, len(sample))] = np.nan
    before, after = (model.values_of_cells(imputer.filled(one)) for one in (sample, masked))
    after = after.reshape(len(columns), *before.shape)
    sizes = np.array([_effect(model, before, one) for one in after]).T
    effects = np.copysign(np.nan_to_num(sizes, posinf=0.0), slopes[:, columns])
    return replace(imputer, effects=rounded(effects))


def _with_moments(
    model: Model, cells: Floats, features: tuple[str, ...], effects: Floats, slopes: Floats
) -> Imputer:
    """Of too many numeric inputs, the predictors are those that move the model most."""
    found = {}
    # A monotone input that filled in others could turn the prediction round through them.
    for feature in (f for f in ranged(model.encoding) if f.name not in model.promises.monotone):
        at = model.feature_names.index(feature.name)
        values = feature.transform.apply(cells[:, at])
        if np.count_nonzero(~np.isnan(values)) > 1 and 0 < np.nanstd(values) < np.inf:
            found[feature.name] = slopes[at] * np.nanstd(cells[:, at]), values
    names = tuple(sorted(found, key=lambda name: -found[name][0])[:MOST_PREDICTORS])
    values = np.array([found[name][1] for name in names]).reshape(len(names), len(cells))
    means, deviations = np.nanmean(values, axis=1), np.nanstd(values, axis=1)
    scores = np.nan_to_num((values - means[:, None]) / deviations[:, None])
    # Shrinking towards independence keeps a few rows from showing relations that are not there.
    shrinkage = 1e-4 + (len(names) / (len(names) + len(cells))) ** 2
    correlations = (1 - shrinkage) * scores @ scores.T / len(cells)
    np.fill_diagonal(correlations, 1.0)
    precision = np.linalg.inv(correlations)
    precision = (precision + precision.T) / 2
    return Imputer(model.encoding, features, effects, names, means, deviations, precision)


def _effect(model: Model, before: Floats, after: Floats) -> Floats:
    """Return how far a gap moves the scaled targets (K,), or a classifier's log odds (1,).

    Log odds level off where a classifier is sure, so their changes would understate the gap. The
    effect is instead the deviation whose tempering best predicts the probabilities without the gap.
    """
    if isinstance(model.output, NumericTargets):
        changes = model.output.scaled(after) - model.output.scaled(before)
        return np.asarray(np.sqrt(np.square(changes).mean(axis=0)))
    factors = 1 / np.sqrt(1 + np.pi / 8 * DEVIATIONS**2)
    losses = [-np.sum(before * np.log(adjusted(after, one) + FLOOR)) for one in factors]
    return DEVIATIONS[[np.argmin(losses)]]
