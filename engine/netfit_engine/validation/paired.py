"""A paired test of whether one set of predictions has a larger error than another."""

import math
from dataclasses import dataclass

import numpy as np

from netfit_engine.common.arrays import Floats, Integers
from netfit_engine.model.model import Model
from netfit_engine.model.threshold import choose_classes
from netfit_engine.preprocess.targets import NumericTargets
from netfit_engine.validation.metrics import SMALLEST_PROBABILITY, roc_terms

# This is the confidence level of each one-sided bound.
CONFIDENCE = 0.95
# Errors below this share of the target's standard deviation are too small to tell models apart.
NEGLIGIBLE = 0.01
_ERRORS = ("rmse", "mae", "log_loss")


@dataclass(frozen=True)
class LogRatio:
    """The logarithm of a ratio of two errors, and the half-width of its confidence interval."""

    estimate: float
    margin: float

    @classmethod
    def of(cls, first: Floats, second: Floats, weights: Floats | None = None) -> "LogRatio":
        """Compare the means of two positive losses of the same rows, by the delta method."""
        from scipy.special import stdtrit  # Slow to import, and prediction does not need it.

        count = len(first)
        shares = np.full(count, 1 / count) if weights is None else weights / weights.sum()
        with np.errstate(all="ignore"):
            means = first @ shares, second @ shares
            estimate = float(np.log(means[0] / means[1]))
            deviation = np.linalg.norm((first / means[0] - second / means[1]) * shares)
        if count < 2 or math.isnan(estimate):
            return cls(0.0, math.inf)
        if math.isinf(estimate):
            return cls(estimate, 0.0)
        standard_error = deviation * math.sqrt(count / (count - 1))
        return cls(estimate, float(stdtrit(count - 1, CONFIDENCE) * standard_error))

    def exceeds(self, ratio: float) -> bool:
        """Return whether the first error is significantly more than `ratio` times the second."""
        return self.estimate - self.margin > math.log(ratio)


@dataclass(frozen=True)
class Scored:
    """A model's `values` for some rows, and their targets as `model.output.actual` gives them."""

    model: Model
    values: Floats
    actual: Floats | Integers


def compare_errors(
    metric: str, first: Scored, second: Scored, weights: Floats | None = None
) -> LogRatio:
    """Return the log ratio of the first model's error to the second's, on the same rows.

    For a `metric` in which higher is better, such as accuracy, the error is 1 minus the metric. For
    R² it is the square root of that, as for the RMSE.
    """
    losses = (_row_losses(metric, one, weights) for one in (first, second))
    ratio = LogRatio.of(next(losses), next(losses), weights)
    power = 0.5 if metric in ("rmse", "r2") else 1.0
    return LogRatio(power * ratio.estimate, power * ratio.margin)


@np.errstate(all="ignore")
def _row_losses(metric: str, scored: Scored, weights: Floats | None) -> Floats:
    """Return terms whose mean is the error, and whose spread gives its standard error."""
    values, count = scored.values, len(scored.values)
    if isinstance(targets := scored.model.output, NumericTargets):
        amounts, values = targets.unwrapped(np.asarray(scored.actual, np.float64), values)
        deviations = amounts.std(axis=0)
        errors = np.abs(values - amounts) / np.where(deviations > 0, deviations, 1.0)
        errors = np.hypot(np.nan_to_num(errors, nan=np.inf), NEGLIGIBLE)
        return np.asarray((errors if metric == "mae" else errors**2).mean(axis=1))
    actual = scored.actual.astype(np.intp)
    weights = np.ones(count) if weights is None else weights
    if metric == "log_loss":
        losses = -np.log(values[np.arange(count), actual].clip(min=SMALLEST_PROBABILITY))
    elif metric == "roc_auc":
        terms = roc_terms(actual, values, weights)
        losses = np.zeros(count) if terms is None else 1 - terms
    else:
        predicted = choose_classes(values, scored.model.threshold)
        is_right = predicted == actual
        losses = 1.0 - (is_right if metric == "accuracy" else _f1_terms(actual, predicted, weights))
    # Each model is charged one extra mistake, so that a model with none gives a finite ratio.
    return np.asarray(losses + 1 / count)


def _f1_terms(actual: Integers, predicted: Integers, weights: Floats) -> Floats:
    """Return the macro F1 score plus each row's first-order influence on it."""
    classes, shares = 1 + max(actual.max(), predicted.max()), weights / weights.sum()
    is_right = actual == predicted
    met = np.bincount(actual, shares, classes) + np.bincount(predicted, shares, classes)
    scores = 2 * np.bincount(actual, shares * is_right, classes) / met
    influences = (2 * is_right - scores[actual]) / met[actual] - scores[predicted] / met[predicted]
    return np.asarray(scores[met > 0].mean() + influences / np.count_nonzero(met))


def optimism_of(metric: str, score: float | None, honest: float | None) -> float:
    """Return the log ratio of a model's unbiased error to its reported one, or 0 if unknown.

    `score` is the reported value of `metric`, and `honest` is an unbiased estimate of it.
    """
    if score is None or honest is None:
        return 0.0
    scored, true = (one if metric in _ERRORS else 1 - one for one in (score, honest))
    ratio = max(true, 1e-300) / max(scored, 1e-6 * true, 1e-300)
    return math.log(ratio) * (0.5 if metric == "r2" else 1.0)
