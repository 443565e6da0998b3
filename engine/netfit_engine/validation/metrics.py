"""Scores predictions, in the target's units. A metric that is undefined is None."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from netfit_engine.common.arrays import Floats, Integers, Mask
from netfit_engine.model.threshold import Threshold, choose_classes
from netfit_engine.preprocess.targets import ClassTarget, Targets
from netfit_engine.table.columns import label_text

Metrics = dict[str, Any]
SMALLEST_PROBABILITY = 1e-15
# The relative error is reported if a positive target's maximum is this many times its minimum.
WIDE_RANGE = 100
# The size of these metrics grows with the number of classes.
BY_CLASS = ("confusion", "precision", "recall")


def score(
    targets: Targets,
    actual: Floats | Integers,
    values: Floats,
    weights: Floats | None = None,
    groups: Integers | None = None,
    threshold: Threshold | None = None,
    chosen: Integers | None = None,
) -> Metrics:
    """Return the metrics of the predicted `values`, and their standard errors.

    `actual` comes from `targets.actual`, and `values` from `Model.values`. `weights` (N,) are those
    of the rows. The standard errors are clustered by `groups` (N,), since the rows of a group are
    not independent. `threshold` is a classifier's decision threshold, by which it predicts unless
    the classes were `chosen` already.
    """
    sample = _Sample(np.ones(len(values)) if weights is None else weights, groups)
    if isinstance(targets, ClassTarget):
        chosen = choose_classes(values, threshold) if chosen is None else chosen
        return _classification(targets, actual.astype(np.intp), chosen, values, sample, threshold)
    with np.errstate(all="ignore"):
        actual, values = targets.unwrapped(np.asarray(actual, np.float64), values)
        each = {
            name: _regression(actual[:, k], values[:, k], sample, scale)
            for k, (name, scale) in enumerate(zip(targets.names, targets.units, strict=True))
        }
    if len(each) == 1:
        return each[targets.names[0]]
    return {"r2": _mean([scores["r2"] for scores in each.values()]), "per_target": each}


@dataclass(frozen=True)
class _Sample:
    weights: Floats
    groups: Integers | None

    def mean(self, values: Any) -> Any:
        return np.average(values, weights=self.weights)

    def standard_error(self, terms: Any) -> float | None:
        """Return the standard error of the weighted mean of these terms.

        For a smooth function of means, pass its first-order terms (the delta method).
        """
        influences = (terms - self.mean(terms)) * (self.weights / self.weights.sum())
        if self.groups is not None:
            influences = np.bincount(np.unique(self.groups, return_inverse=True)[1], influences)
        count = len(influences)
        return (
            _finite(np.linalg.norm(np.sort(influences)) * math.sqrt(count / (count - 1)))
            if count > 1
            else None
        )


def _regression(actual: Floats, predicted: Floats, sample: _Sample, scale: float) -> Metrics:
    # In scaled units, squares neither overflow nor vanish.
    errors = (predicted - actual) / scale
    deviations = (actual - actual[0]) / scale
    deviations -= sample.mean(deviations)
    mean_square, variance = sample.mean(errors**2), sample.mean(deviations**2)
    standard_errors = {
        "rmse": sample.standard_error(errors**2 / (2 * np.sqrt(mean_square) or 1.0)),
        "mae": sample.standard_error(np.abs(errors)),
        "r2": sample.standard_error(
            (errors**2 - mean_square / variance * deviations**2) / variance
        ),
    }
    scores: Metrics = {
        "rmse": _finite(np.sqrt(mean_square) * scale),
        "mae": _finite(sample.mean(np.abs(errors)) * scale),
        "r2": _finite(1 - mean_square / variance),
    }
    # The largest targets dominate these three metrics, which hide the errors of the small ones.
    if 0 < WIDE_RANGE * actual.min() <= actual.max():
        shares = np.abs(predicted / actual - 1)
        median = np.quantile(shares, 0.5, weights=sample.weights, method="inverted_cdf")
        scores["relative_error"] = _finite(median)
    in_units = {
        name: error and _finite(error * (1 if name == "r2" else scale))
        for name, error in standard_errors.items()
    }
    return scores | {"standard_errors": in_units}


def _classification(
    targets: ClassTarget,
    actual: Integers,
    predicted: Integers,
    probabilities: Floats,
    sample: _Sample,
    threshold: Threshold | None,
) -> Metrics:
    classes = probabilities.shape[1]
    cells = actual * classes + predicted
    weighted = np.bincount(cells, sample.weights, classes**2).reshape(classes, classes)
    totals = weighted.sum(axis=0) + weighted.sum(axis=1)
    of_actual = probabilities[np.arange(len(actual)), actual]
    losses = -np.log(np.maximum(of_actual, SMALLEST_PROBABILITY))
    # With two classes, the Brier score by convention counts the error of only one.
    squares = np.einsum("nc,nc->n", probabilities, probabilities) - 2 * of_actual + 1
    squares = np.maximum(squares, 0) / (2 if classes == 2 else 1)
    positive = _positive(targets, weighted.sum(axis=1), threshold)
    sought = np.unique(actual) if positive is None else np.intersect1d(actual, positive)
    ranking = roc_terms(actual, probabilities, sample.weights)
    return {
        "accuracy": float(weighted.trace() / weighted.sum()),
        "f1_macro": float(np.mean(2 * weighted.diagonal()[totals > 0] / totals[totals > 0])),
        "log_loss": _finite(sample.mean(losses)),
        "roc_auc": None if ranking is None else _finite(np.clip(sample.mean(ranking), 0, 1)),
        "average_precision": _mean(
            [_average_precision(actual == c, probabilities[:, c], sample) for c in sought]
        ),
        "positive": None if positive is None else targets.classes[positive],
        "brier": _finite(sample.mean(squares)),
        "precision": _by_class(targets, weighted.diagonal(), weighted.sum(axis=0)),
        "recall": _by_class(targets, weighted.diagonal(), weighted.sum(axis=1)),
        # It counts unweighted rows, by actual class (down) and predicted class (across).
        "confusion": np.bincount(cells, minlength=classes**2).reshape(classes, classes).tolist(),
        "standard_errors": {
            "accuracy": sample.standard_error(actual == predicted),
            "log_loss": sample.standard_error(losses),
            "roc_auc": None if ranking is None else sample.standard_error(ranking),
            "brier": sample.standard_error(squares),
        },
    }


def _positive(targets: ClassTarget, totals: Floats, threshold: Threshold | None) -> int | None:
    """Return the class whose average precision is reported, or None for the mean of all."""
    if threshold is not None:
        return threshold.position
    if targets.width > 2:
        return None
    # By convention, 1 and true are positive. Of two names the rarer is, since the average precision
    # of the commoner would be misleadingly high.
    return int(totals[1] <= totals[0]) if isinstance(targets.classes[0], str) else 1


def _by_class(targets: ClassTarget, hits: Any, totals: Any) -> dict[str, float | None]:
    return {
        label_text(label): float(hit / total) if total else None
        for label, hit, total in zip(targets.classes, hits, totals, strict=True)
    }


def _average_precision(is_positive: Mask, scores: Floats, sample: _Sample) -> float | None:
    """Return the mean, over the positive rows, of the precision at a threshold just below each."""
    rank = np.unique(-scores, return_inverse=True)[1]
    hits, called = (
        np.bincount(rank, sample.weights * is_positive),
        np.bincount(rank, sample.weights),
    )
    return _finite(hits @ (np.cumsum(hits) / np.cumsum(called)) / hits.sum())


def roc_terms(actual: Integers, probabilities: Floats, weights: Floats) -> Floats | None:
    """Return terms whose mean is the area under the ROC curve, or None if one class is present."""
    classes, sample = probabilities.shape[1], _Sample(weights, None)
    ranked = [c for c in range(classes == 2, classes) if 0 < np.mean(actual == c) < 1]
    if not ranked:
        return None
    terms = sum(_roc_terms(actual == c, probabilities[:, c], sample) for c in ranked)
    return np.asarray(terms / len(ranked))


def _roc_terms(is_positive: Mask, scores: Floats, sample: _Sample) -> Floats:
    """Return terms whose mean is the probability that a positive row outranks a negative one.

    A tie counts half. The spread of the terms gives the standard error of that probability (DeLong,
    DeLong and Clarke-Pearson, 1988).
    """
    rank = np.unique(scores, return_inverse=True)[1]
    positives = np.bincount(rank, sample.weights * is_positive)
    negatives = np.bincount(rank, sample.weights * ~is_positive)
    outranked = (np.cumsum(negatives) - negatives / 2) / negatives.sum()
    outranking = 1 - (np.cumsum(positives) - positives / 2) / positives.sum()
    area, share = positives @ outranked / positives.sum(), sample.mean(is_positive)
    influences = np.where(
        is_positive, (outranked[rank] - area) / share, (outranking[rank] - area) / (1 - share)
    )
    return np.asarray(area + influences)


def _mean(figures: list[float | None]) -> float | None:
    known = [figure for figure in figures if figure is not None]
    return sum(known) / len(known) if known else None


def _finite(figure: Any) -> float | None:
    return float(figure) if math.isfinite(figure) else None
