"""Predicts each training row by a Gaussian process that has not seen it.

Plain leave-one-out keeps hyperparameters that the row helped to choose, which flatters; plain folds
take away a fifth of a table in which each row counts. So the hyperparameters are learned again
without each fold, and under those each of its rows is predicted from all other rows.
"""

from collections.abc import Sequence

import numpy as np

from netfit_engine.common.arrays import Floats, Integers
from netfit_engine.families.base import Folds
from netfit_engine.families.gaussian_process.evidence import Interrupt, maximize, on_sample, shares
from netfit_engine.families.gaussian_process.likelihood import Likelihood, Sample
from netfit_engine.families.gaussian_process.posterior import TargetPosterior
from netfit_engine.families.gaussian_process.terms import prior_of, term_of
from netfit_engine.families.rbf.points import first_equal_rows
from netfit_engine.preprocess.rows import Rows


def held_out(
    rows: Rows,
    target: int,
    sample: Sample,
    fits: Sequence[Likelihood],
    folds: Folds,
    is_over: Interrupt,
) -> tuple[Floats, Floats]:
    """Each row's prediction (N,), and the variance (N,) that is expected of its error."""
    firsts = first_equal_rows(rows.x)
    points = np.unique(firsts, return_inverse=True)[1]
    # Otherwise rows with equal inputs are to predict each other, and a point cannot be left out.
    points_are_whole = (folds.groups == folds.groups[firsts]).all()
    values, variances = np.empty(len(rows)), np.empty(len(rows))
    for fold in np.unique(folds.of_rows):
        is_held = folds.of_rows == fold
        others = Sample.of(rows.only(~is_held), target, sample.columns).thinned
        learned = [maximize(others, fit.kernel, fit.logs, is_over) for fit in fits]
        found = [
            _left_out(fit, sample, points[is_held], folds.groups[is_held])
            if points_are_whole
            else _predicted(fit, rows.x[is_held])
            for fit in learned
        ]
        values[is_held] = shares(learned) @ np.array([one[0] for one in found])
        variances[is_held] = found[0][1]
    return values, variances


def leave_out(fit: Likelihood, points: Integers, groups: Integers) -> tuple[Floats, Floats]:
    """For each of the points, the prediction from all outside its group, and its variance."""
    sample, precision = fit.sample, fit.precision
    variances = 1 / precision.diagonal()[points]
    errors = fit.weights[points] * variances
    for group in np.flatnonzero(np.bincount(groups) > 1):
        own, places = np.unique(points[groups == group], return_inverse=True)
        covariance = np.linalg.inv(precision[np.ix_(own, own)])
        errors[groups == group] = (covariance @ fit.weights[own])[places]
        variances[groups == group] = covariance.diagonal()[places]
    noiseless = np.maximum(variances - fit.noise / sample.weights[points], 0)
    return sample.y[points] - errors, noiseless


def _left_out(
    fit: Likelihood, sample: Sample, points: Integers, groups: Integers
) -> tuple[Floats, Floats]:
    values, variances = leave_out(on_sample(fit, sample), points, groups)
    return values, fit.amplitude * (variances + fit.noise)


def _predicted(fit: Likelihood, x: Floats) -> tuple[Floats, Floats]:
    term = term_of(fit, 1.0)
    variances = TargetPosterior(term, prior_of(fit), fit.sample.weights).variance(x)
    return term.predict(x)[:, 0], variances[:, 0] + fit.amplitude * fit.noise
