"""Settles what a model does beyond its data, and corrects the mean of a target under a log."""

import math
from dataclasses import replace

import numpy as np

from netfit_engine.common.arrays import Integers
from netfit_engine.defaults import MOST_LEVELLING_HARM, NOISY, NOISY_PROCESS
from netfit_engine.model.member import process_among
from netfit_engine.model.model import Model
from netfit_engine.planning.examples import Examples
from netfit_engine.planning.spec import Extrapolation
from netfit_engine.preparation.predicted import Predicted
from netfit_engine.preprocess.encoding import Encoding
from netfit_engine.preprocess.features import NumericFeature
from netfit_engine.preprocess.targets import ClassTarget, NumericTargets
from netfit_engine.table.columns import as_numbers

MOST_SCORED = 5000


def with_unbiased_mean(model: Model, examples: Examples, predicted: Predicted) -> Model:
    """Correct a logged target's mean by the factor that the errors show (Duan, 1983)."""
    targets = model.output
    if isinstance(targets, ClassTarget) or not targets.logged:
        return model
    is_log = np.array([transform.name == "log" for transform in targets.transforms])
    actual = targets.actual(examples.table)[predicted.rows]
    weights = None if examples.weights is None else examples.weights[predicted.rows]
    with np.errstate(all="ignore"):
        shifts = np.log(np.average(actual / predicted.values, axis=0, weights=weights))
    centers = targets.centers + np.where(is_log & np.isfinite(shifts), shifts, 0.0)
    return replace(model, output=replace(targets, centers=centers))


def levelled(model: Model, examples: Examples, rows: Integers) -> Model:
    """Return the model level beyond its inputs' ranges, and within these rows' targets.

    A date whose treatment is none keeps its trend, and then the targets may follow it.
    """
    trending = {
        feature.name
        for feature in model.features
        if feature.type == "datetime" and examples.spec.treatment(feature.name) == "none"
    }
    features = (
        one.levelled() if isinstance(one, NumericFeature) and one.name not in trending else one
        for one in model.features
    )
    targets = model.output
    if isinstance(targets, NumericTargets):
        transforms, actual = [], targets.actual(examples.table)[rows]
        for transform, y in zip(targets.transforms, actual.T, strict=True):
            low, high = float(y.min()), float(y.max())
            if trending:
                low, high = 0.0 if low >= 0 else -math.inf, math.inf
            transforms.append(transform.within(low, high))
        targets = replace(targets, transforms=tuple(transforms))
    return replace(model, encoding=Encoding(tuple(features)), output=targets)


def choose_extrapolation(
    model: Model, examples: Examples, learned: Integers, errors: Predicted, held_out: Predicted
) -> Extrapolation:
    """Level off if the `errors` show noise, unless that harms the `held_out` predictions."""
    spec = examples.spec
    if spec.extrapolation != "auto":
        return spec.extrapolation
    share = NOISY_PROCESS if errors is not held_out and process_among(model.members) else NOISY
    if spec.scaling != "auto" or not _is_noisy(model, examples, errors, share):
        return "trend"
    is_harmless = not len(held_out.rows) or not _levelling_harms(model, examples, learned, held_out)
    return "level" if is_harmless else "trend"


def _is_noisy(model: Model, examples: Examples, predicted: Predicted, share: float) -> bool:
    """Classes count as noisy, since they follow no law that could be carried beyond the data."""
    targets = model.output
    if isinstance(targets, ClassTarget):
        return True
    actual = targets.scaled(targets.actual(examples.table)[predicted.rows])
    with np.errstate(all="ignore"):
        errors = ((targets.scaled(predicted.values) - actual) ** 2).mean(axis=0)
        return bool((errors > share * actual.var(axis=0)).all())


@np.errstate(all="ignore")
def _levelling_harms(
    model: Model, examples: Examples, learned: Integers, held_out: Predicted
) -> bool:
    """Return whether levelling off would raise the held-out error by more than is allowed.

    A blend has learned from the rows that its folds held out, so none is beyond its ranges. Then
    each half of those rows is predicted as if the model levelled off beyond all the other rows.
    """
    if isinstance(targets := model.output, ClassTarget):
        return False
    model = replace(model, correction=None)  # It is slow, and fades beyond the data.
    sample, before, after = held_out.sample(MOST_SCORED), 0.0, 0.0
    for half in filter(len, (sample.rows[::2], sample.rows[1::2])):
        part, others = sample.only(half), np.setdiff1d(learned, half)
        if len(others) < 2:
            continue
        table = examples.part(part.rows).table
        level = levelled(_with_ranges(model, examples.part(others)), examples, others)
        values, actual = targets.scaled(part.values), targets.encode(table)
        shifts = targets.scaled(level.values(table)) - targets.scaled(model.values(table))
        before += np.square(values - actual).sum()
        after += np.square(targets.scaled(level.output.decode(values + shifts)) - actual).sum()
    return bool(after > MOST_LEVELLING_HARM * before)


def _with_ranges(model: Model, part: Examples) -> Model:
    """Return the model as if its numeric inputs had only been seen over these rows' ranges."""
    features = list(model.features)
    for at, feature in enumerate(features):
        if isinstance(feature, NumericFeature) and not feature.transform.is_constant:
            values = feature.transform.bounded(as_numbers(part.table[feature.name]))
            if len(values := values[~np.isnan(values)]):
                features[at] = replace(feature, min=float(values.min()), max=float(values.max()))
    return replace(model, encoding=Encoding(tuple(features)))
