"""Calibrates a trained model's prediction intervals or class sets by conformal prediction.

A model of the noise is fitted to some rows, and the nonconformity scores come from others.
"""

import sys
from dataclasses import dataclass, replace

import numpy as np

from netfit_engine.common.arrays import Floats, Integers
from netfit_engine.families.registry import SMALL_MODEL
from netfit_engine.model.member import process_among
from netfit_engine.model.model import Model
from netfit_engine.model.posterior_width import PosteriorWidth
from netfit_engine.model.row_width import Noise, RowWidth
from netfit_engine.model.uncertainty import Answers, ClassSets, Uncertainty
from netfit_engine.planning.examples import Examples
from netfit_engine.preparation.predicted import Predicted
from netfit_engine.preparation.quick import quick_member
from netfit_engine.preprocess.effects import binned, spread_of_means
from netfit_engine.preprocess.rows import Rows
from netfit_engine.preprocess.targets import ClassTarget, NumericTargets

# This many scores suffice for intervals up to 99.9%, and take little space beside the weights.
MOST_SCORES = 2000
FEWEST_FOR_NOISE, MOST_FOR_NOISE = 60, 8000
MOST_NOISE_INPUTS, NOISE_NETWORKS = 12, 3
# Training errors can estimate the noise if they are at least this share of held-out errors.
LEAST_ERROR_RATIO = 0.75
# The errors' asymmetry is measured at these quantiles, in bins of this many rows by prediction.
TAILS, ROWS_PER_KNOT, MOST_KNOTS = (0.05, 0.95), 250, 8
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
    used = used.without(calibration.rows).sample(MOST_FOR_NOISE)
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
    # A random sample calibrates as validly as all rows do.
    calibration = calibration.sample(MOST_SCORES)
    targets, actual = model.output, model.output.actual(examples.table)
    if isinstance(targets, ClassTarget):
        of_actual = np.take_along_axis(
            calibration.values, actual[calibration.rows, None].astype(np.intp), 1
        )
        return ClassSets(_ascending((1 - of_actual).clip(0, 1)))
    y = actual.astype(np.float64)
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
    return PosteriorWidth(_ascending(scores), targets, process, limits)


def _answers(model: Model, examples: Examples, predicted: Predicted) -> Answers:
    cells = model.encoding.cells(examples.part(predicted.rows).table)
    return replace(model.answers(cells), values=predicted.values)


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
    is_finite = np.isfinite(errors)
    size = float(np.abs(errors[is_finite]).mean()) if is_finite.any() else 1.0
    noise = Noise(max(size, 1e-12), np.zeros(1), np.full((2, 1), 2.0), np.empty(0, np.intp))
    if len(errors) < FEWEST_FOR_NOISE or not is_finite.all() or size < 1e-12:
        return noise
    # The offset keeps errors that happen to be near 0 from dominating on a log scale.
    y = np.abs(errors)[:, None] / size + 0.02
    x = answers.x[:, : model.encoding.width]
    noise = replace(noise, inputs=_informative_inputs(x, y))
    own, members = noise.own_inputs(x, predicted), []
    for index in range(NOISE_NETWORKS):
        is_held = np.arange(len(y)) % NOISE_NETWORKS == index
        train, validation = (
            Rows(np.asfortranarray(own[rows]), y[rows]) for rows in (~is_held, is_held)
        )
        members.append(
            quick_member(
                SMALL_MODEL, "regression", model.encoding, train, validation, "gamma", index
            )
        )
    noise = replace(noise, members=tuple(members))
    sizes = np.sqrt(noise.sizes(x, predicted)[:, 0] ** 2 + answers.disagreement[:, target])
    knots, sides = _asymmetry(predicted[:, 0], errors / sizes)
    return replace(noise, knots=knots, sides=sides)


def _informative_inputs(x: Floats, y: Floats) -> Integers:
    """Return the positions of the inputs along which the size of the errors, y, varies most."""
    gains = np.array([spread_of_means(binned(column) // 4, y) for column in x.T])
    best = np.argsort(-gains, kind="stable")[: min(MOST_NOISE_INPUTS, len(y) // FEWEST_FOR_NOISE)]
    return np.sort(best[np.ptp(x[:, best], axis=0) > 0])


def _asymmetry(predicted: Floats, ratios: Floats) -> tuple[Floats, Floats]:
    """Return n knots along the predictions, and the lower and upper tails (2, n) at each.

    `ratios` are the errors divided by their expected sizes.
    """
    overall = np.abs(np.quantile(ratios, TAILS))
    even = max(float(overall.mean()), 1e-6)
    count = int(np.clip(len(ratios) // ROWS_PER_KNOT, 1, MOST_KNOTS))
    stretches = np.array_split(np.argsort(predicted, kind="stable"), count)
    knots, firsts = np.unique([np.median(predicted[rows]) for rows in stretches], return_index=True)
    tails = np.array([np.quantile(ratios[stretches[at]], TAILS) * (-1, 1) for at in firsts]).T
    # A tail's quantile rests on few rows, so it is shrunk towards the overall symmetric value.
    weight = len(stretches[0]) / (len(stretches[0]) + ROWS_PER_KNOT / 2)
    return knots, np.maximum(weight * tails + (1 - weight) * even, 0.1 * even)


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
