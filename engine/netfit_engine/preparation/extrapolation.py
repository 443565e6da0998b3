"""What a model's columns still need once its networks are trained."""

import math
from dataclasses import replace

import numpy as np

from netfit_engine.common.arrays import Integers
from netfit_engine.common.options import given
from netfit_engine.model.member import process_among
from netfit_engine.model.model import Model
from netfit_engine.planning.examples import Examples
from netfit_engine.planning.spec import Extrapolation
from netfit_engine.preparation.predicted import Predicted
from netfit_engine.preprocess.encoding import Encoding
from netfit_engine.preprocess.features import NumericFeature
from netfit_engine.preprocess.targets import ClassTarget, NumericTargets

# A table is noisy if more than this share of a target's variance is left unexplained.
NOISY = 4e-3
# A model keeps its trend if levelling off raises its held-out squared error by this factor.
MOST_HARM, JUDGED_ROWS = 1.05, 5000
# A Gaussian process is judged on its own rows. Its optimum often lies just beyond their targets, so
# it levels off only under far more noise.
NOISY_PROCESS = 0.02


def _with_unbiased_mean(model: Model, examples: Examples, predicted: Predicted) -> Model:
    """Under a log, correct the mean by the factor that the errors show (Duan's smearing)."""
    targets = model.output
    if isinstance(targets, ClassTarget):
        return model
    is_log = np.array([transform.name == "log" for transform in targets.transforms])
    if not is_log.any():
        return model
    actual = targets.actual(examples.table)[predicted.rows]
    weights = None if examples.weights is None else examples.weights[predicted.rows]
    with np.errstate(all="ignore"):
        shifts = np.log(np.average(actual / predicted.values, axis=0, weights=weights))
    centers = targets.centers + np.where(is_log & np.isfinite(shifts), shifts, 0.0)
    return replace(model, output=replace(targets, centers=centers))


def _is_noisy(model: Model, examples: Examples, predicted: Predicted) -> bool:
    """Classes count as noisy: they follow no law that could be carried beyond the data."""
    targets = model.output
    if isinstance(targets, ClassTarget):
        return True
    actual = targets.scaled(targets.actual(examples.table)[predicted.rows])
    share = NOISY_PROCESS if process_among(model.members) else NOISY
    with np.errstate(all="ignore"):
        errors = ((targets.scaled(predicted.values) - actual) ** 2).mean(axis=0)
        return bool((errors > share * actual.var(axis=0)).all())


def levelled(model: Model, examples: Examples, rows: Integers) -> Model:
    """Level beyond the inputs and targets of these rows, unless a date keeps its trend."""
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
        transforms = []
        for transform, y in zip(
            targets.transforms, targets.actual(examples.table)[rows].T, strict=True
        ):
            low, high = float(y.min()), float(y.max())
            if trending:
                low, high = 0.0 if low >= 0 else -math.inf, math.inf
            transforms.append(transform.within(low, high))
        targets = replace(targets, transforms=tuple(transforms))
    return replace(model, encoding=Encoding(tuple(features)), output=targets)


def usual_extrapolation(
    model: Model, examples: Examples, learned: Integers, judged: Predicted
) -> Extrapolation:
    """`judged` are predictions for rows that the networks did not learn from, if there are any."""
    levels = examples.spec.scaling == "auto" and _is_noisy(model, examples, judged)
    if (
        levels
        and examples.spec.extrapolation == "auto"
        and isinstance(model.output, NumericTargets)
    ):
        sample = judged.sample(JUDGED_ROWS)
        table, scaled = examples.part(sample.rows).table, model.output.scaled
        actual = model.output.encode(table)
        errors = [
            np.mean((scaled(one.values(table)) - actual) ** 2)
            for one in (levelled(model, examples, learned), model)
        ]
        levels = not errors[0] > MOST_HARM * errors[1]
    return given(examples.spec.extrapolation, "level" if levels else "trend")


def finished(
    model: Model,
    examples: Examples,
    learned: Integers,
    judged: Predicted,
    extrapolation: Extrapolation,
) -> Model:
    model = _with_unbiased_mean(model, examples, judged)
    return levelled(model, examples, learned) if extrapolation == "level" else model
