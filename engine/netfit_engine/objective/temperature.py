"""Temperature scaling (Guo and others, 2017), which calibrates a classifier's probabilities."""

import math

import numpy as np

from netfit_engine.common.arrays import Floats


def fit_inverse_temperature(
    scores: Floats, one_hot: Floats, bounds: tuple[float, float], weights: Floats | None = None
) -> float:
    """Return the factor on the `scores` (N, C) that gives their softmax the least log loss.

    The targets are smoothed as if one more row were wrong. Otherwise, held-out rows that are all
    classified correctly would ask for certainty.
    """
    # These are slow to import, and prediction needs neither.
    from scipy.optimize import minimize_scalar
    from scipy.special import log_softmax

    smoothing = 1 / (len(scores) + 2)
    shares = (1 - smoothing) * one_hot.astype(np.float64) + smoothing / one_hot.shape[1]
    shares *= 1 if weights is None else weights[:, None]

    def log_loss(log_factor: float) -> float:
        return -float((shares * log_softmax(np.exp(log_factor) * scores, axis=1)).sum())

    logs = [math.log(bound) for bound in bounds]
    return math.exp(minimize_scalar(log_loss, bounds=logs, options={"xatol": 1e-2}).x)
