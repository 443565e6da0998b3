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
# A total that is off by less than this share is within the sampling error of that many rows.
MOST_IMBALANCE = 0.03
# A prediction overshoots an end if it passes that by this share of half the target's range.
OVERSHOOT = 0.01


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


def with_natural_ends(
    model: Model, examples: Examples, rows: Integers, predicted: Predicted
) -> Model:
    """Return the model held within any end of a target at which these rows are heaped up.

    An exact law may have a heap too, as a product has at 0 on a grid. So an end counts only if the
    `predicted` values overshoot it, or if the target is a share or a percentage.
    """
    targets = model.output
    if isinstance(targets, ClassTarget) or examples.spec.scaling != "auto":
        return model
    transforms, actual = [], targets.actual(examples.table)[rows]
    for transform, y, guesses in zip(targets.transforms, actual.T, predicted.values.T, strict=True):
        values, counts = np.unique(y, return_counts=True)
        # The rows of a grid repeat every value, and not only the ends.
        heap = max(3, 2 * counts[1:-1].max() + 1) if len(values) > 2 else math.inf
        low, high, slack = values[0], values[-1], OVERSHOOT * (values[-1] / 2 - values[0] / 2)
        has_floor, has_cap = counts[0] >= heap, counts[-1] >= heap
        if low >= 0 and high in (1, 100) and (has_cap or (has_floor and low == 0)):
            low = low if has_floor else 0.0
        else:
            low = low if has_floor and guesses.min() < low - slack else -math.inf
            high = high if has_cap and guesses.max() > high + slack else math.inf
        transforms.append(transform.within(float(low), float(high)))
    return replace(model, output=replace(targets, transforms=tuple(transforms)))


def with_balanced_total(model: Model, examples: Examples, rows: Integers, threads: int) -> Model:
    """Return a model of amounts, rescaled so that its predictions for these rows have their total.

    Networks that stop early give too little weight to a few very large amounts.
    """
    targets = model.output
    assert isinstance(targets, NumericTargets)
    actual, weights = targets.actual(examples.table)[rows], examples.weights
    weights = np.ones(len(rows)) if weights is None else weights[rows]
    # The largest amounts all count, and a sample stands for the others.
    order = np.argsort(-(actual / targets.scales).max(axis=1), kind="stable")
    step, largest = 1 + len(rows) // MOST_SCORED, MOST_SCORED // 5
    kept = np.concatenate([order[:largest], order[largest::step]])
    weights = weights[kept] * np.where(np.arange(len(kept)) < largest, 1, step)
    predicted = Predicted.of(model, examples, rows[kept], threads).values
    factors = (weights @ actual[kept]) / (weights @ predicted)
    is_off = np.isfinite(factors) & (np.abs(factors - 1) > MOST_IMBALANCE) & (factors > 0)
    return replace(
        model, output=replace(targets, scales=targets.scales * np.where(is_off, factors, 1))
    )


def levelled(model: Model, examples: Examples, rows: Integers) -> Model:
    """Return the model level beyond its inputs' ranges, and within these rows' targets.

    A date whose treatment is none is not held, and under that or `trend` the targets may go on.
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
            if trending or model.trend:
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
