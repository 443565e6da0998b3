"""Calibrates a trained model's prediction intervals or class sets by conformal prediction.

A model of the noise is fitted to some rows, and the nonconformity scores come from others.
"""

import sys
from dataclasses import dataclass, replace

import numpy as np

from netfit_engine.common.arrays import Floats, Integers
from netfit_engine.model.member import process_among
from netfit_engine.model.model import Model
from netfit_engine.model.posterior_width import PosteriorWidth
from netfit_engine.model.row_width import Noise, RowWidth
from netfit_engine.model.uncertainty import Answers, ClassSets, Uncertainty, resampled
from netfit_engine.planning.examples import Examples
from netfit_engine.postprocess.noise import are_uneven, asymmetry, constant_noise, learn_sizes
from netfit_engine.preparation.predicted import Predicted
from netfit_engine.preprocess.targets import ClassTarget, NumericTargets

# This many scores suffice for intervals up to 99.9%, and take little space beside the weights.
MOST_SCORES, MOST_CLASS_SCORES = 2000, 20_000
MOST_FOR_NOISE = 8000
# Training errors can estimate the noise if they are at least this share of held-out errors.
LEAST_ERROR_RATIO = 0.75
# An end of a target's range is taken as a hard bound if this share of the rows lie exactly on it.
BOUNDARY_SHARE = 0.02
NO_LIMIT = sys.float_info.max


@dataclass(frozen=True)
class LeftOut:
    """The model's leave-one-out `outputs` for training `rows`, and their errors' `variances`."""

    rows: Integers
    outputs: Floats
    variances: Floats


def learn_noise(
    model: Model,
    examples: Examples,
    trained_on: Predicted,
    held_out: Predicted,
    calibration: Predicted,
) -> tuple[Noise, ...]:
    """Return a model of the size of each numeric target's errors, or nothing for a classifier.

    It is fitted to the errors of `held_out`, and to those of `trained_on` unless the model overfits
    them. The rows that calibrate the intervals, a sample of `calibration`, are left out.
    """
    targets = model.output
    if isinstance(targets, ClassTarget) or not len(calibration.rows):
        return ()
    calibration, y = calibration.sample(MOST_SCORES), targets.actual(examples.table)
    y = y.astype(np.float64, copy=False)
    used = _rows_for_noise(targets, y, trained_on, held_out if len(held_out.rows) else calibration)
    if len(held_out.rows):
        used = Predicted.pooled([held_out, used.without(held_out.rows)])
    alike = np.flatnonzero(np.isin(examples.units, examples.units[calibration.rows], kind="table"))
    used = used.without(alike).sample(MOST_FOR_NOISE)
    answers, free = _answers(model, examples, used), targets.unbounded()
    predicted = free.scaled(used.values)
    errors = free.scaled(y[used.rows]) - predicted
    return tuple(
        _noise_of(model, answers, predicted[:, [k]], errors[:, k], k) for k in range(targets.width)
    )


def learn_uncertainty(
    model: Model,
    examples: Examples,
    noise: tuple[Noise, ...],
    learned: Integers,
    calibration: Predicted,
) -> Uncertainty | None:
    """Return split-conformal intervals or class sets, or None if `calibration` has no rows.

    `noise` comes from `learn_noise`, and the rows `learned` give the targets' natural bounds. The
    rows of `calibration` must not have influenced the model, or the coverage guarantee fails.
    """
    if not len(calibration.rows):
        return None
    targets, actual = model.output, model.output.actual(examples.table)
    if isinstance(targets, ClassTarget):
        return _class_sets(calibration.values, actual[calibration.rows].astype(np.intp))
    # A random sample calibrates as validly as all rows do.
    calibration, y = calibration.sample(MOST_SCORES), actual.astype(np.float64)
    limits = np.array([_limits(column[learned]) for column in y.T]).T
    blank = RowWidth(np.empty((0, 0)), targets, noise, limits)
    with np.errstate(all="ignore"):
        scores = blank.scores_of(_answers(model, examples, calibration), y[calibration.rows])
    return replace(blank, scores=_ascending(scores))


def calibrate_process(model: Model, examples: Examples, left_out: LeftOut) -> Uncertainty:
    """Return a Gaussian process's intervals, calibrated on its leave-one-out errors.

    A row's score is its absolute error over the standard deviation predicted without that row.
    """
    targets, process = model.output, process_among(model.members)
    assert isinstance(targets, NumericTargets)
    assert process is not None
    y, free = targets.actual(examples.table)[left_out.rows], targets.unbounded()
    with np.errstate(all="ignore"):
        values = targets.decode(left_out.outputs)
        scores = np.abs(free.scaled(y) - free.scaled(values)) / np.sqrt(left_out.variances)
    limits = np.array([_limits(column) for column in y.T]).T
    x = model.encoding.encode(examples.part(left_out.rows).table)
    # The posterior already tells where a law is known less well. It takes the noise to be even.
    is_noisy = 2 * process.noise > np.median(left_out.variances, axis=0)
    noise = [constant_noise(1.0)] * targets.width
    for k in np.flatnonzero(is_noisy):
        predicted = left_out.outputs[:, [k]]
        if are_uneven(np.hstack([x, predicted]), scores[:, k]):
            noise[k], sizes = learn_sizes(model.encoding, x, predicted, scores[:, k])
            scores[:, k] /= sizes
    is_even = not any(one.members for one in noise)
    return PosteriorWidth(
        _ascending(scores), targets, process, limits, () if is_even else tuple(noise)
    )


def _class_sets(probabilities: Floats, actual: Integers) -> ClassSets:
    """Calibrate each class on its own rows, so that the sets hold a rare class as often as any."""
    scores, classes = 1 - probabilities[np.arange(len(actual)), actual], probabilities.shape[1]
    scores = np.nan_to_num(scores, nan=1.0).clip(0, 1)
    count = min(len(scores), MOST_SCORES, max(MOST_CLASS_SCORES // classes, 199))
    pooled = resampled(np.sort(scores), count)
    each = [resampled(np.sort(scores[actual == one]), count, pooled) for one in range(classes)]
    return ClassSets(np.array(each))


def _answers(model: Model, examples: Examples, predicted: Predicted) -> Answers:
    cells = model.encoding.cells(examples.part(predicted.rows).table)
    return replace(model.answers(cells), values=predicted.values, unknown=None)


def _ascending(scores: Floats) -> Floats:
    # A prediction that overflowed gets the worst possible score.
    return np.sort(np.nan_to_num(scores, nan=sys.float_info.max).T)


def _rows_for_noise(
    targets: NumericTargets, y: Floats, trained_on: Predicted, others: Predicted
) -> Predicted:
    """Return a sample of the training rows, or no rows if the networks have fitted their noise."""
    own, fair = (
        np.abs(targets.scaled(p.values) - targets.scaled(y[p.rows])).mean(axis=0)
        for p in (trained_on, others)
    )
    return trained_on.sample(MOST_FOR_NOISE if (own > LEAST_ERROR_RATIO * fair).all() else 0)


def _noise_of(
    model: Model, answers: Answers, predicted: Floats, errors: Floats, target: int
) -> Noise:
    noise = learn_sizes(model.encoding, answers.x, predicted, errors)[0]
    if not noise.members:
        return noise
    sizes = np.sqrt(noise.sizes(answers.x, predicted)[:, 0] ** 2 + answers.disagreement[:, target])
    knots, sides = asymmetry(predicted[:, 0], errors / sizes)
    return replace(noise, knots=knots, sides=sides)


def _limits(y: Floats) -> tuple[float, float]:
    """Return the target's natural bounds.

    A bound is its minimum or maximum if many rows sit exactly there. Otherwise it is 0 below a
    non-negative target, and 1 above a proportion.
    """
    low, high = float(y.min()), float(y.max())
    is_low_end, is_high_end = (
        np.count_nonzero(y == end) >= max(5, BOUNDARY_SHARE * len(y)) for end in (low, high)
    )
    lowest = low if is_low_end else 0.0 if low >= 0 else -NO_LIMIT
    return lowest, high if is_high_end else 1.0 if low >= 0 and 0.95 < high <= 1 else NO_LIMIT
