"""Predicts each training row by a Gaussian process that has not seen it.

Plain leave-one-out is optimistically biased, because the row helped to choose the hyperparameters.
Plain k-fold cross-validation gives up a fifth of a table in which every row matters. So the
hyperparameters are refitted without each fold, and with those each row of the fold is predicted
from all other rows.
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
    """Return each row's held-out prediction (N,), and the expected variance (N,) of its error.

    `sample` holds the distinct points of `rows` for this `target`, and `fits` are the fits to it,
    the most probable first. The refits stop early once `is_over` returns true.
    """
    firsts = first_equal_rows(rows.x)
    points = np.unique(firsts, return_inverse=True)[1]
    # A point can be left out only if all its rows are in one group. Otherwise rows with equal
    # inputs are meant to predict each other, and the fold is predicted from the other folds.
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
    """Return each point's prediction from all points outside its group, and its variance.

    The variance excludes the noise, and is in units of the fit's amplitude. The closed form is that
    of Rasmussen and Williams (2006), section 5.4.2, extended to groups.
    """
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
