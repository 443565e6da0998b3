"""Scores of predictions, in the target's units. A figure that does not exist is None."""

import math
from typing import Any

import numpy as np

from netfit_engine.common.arrays import Floats, Integers, Mask
from netfit_engine.data.targets import ClassTarget, Targets

Metrics = dict[str, Any]
SMALLEST_PROBABILITY = 1e-15
WIDE_RANGE = 100


def score(
    targets: Targets, actual: Floats | Integers, values: Floats, weights: Floats | None = None
) -> Metrics:
    """`actual` is as from `targets.actual`, and `values` as from `Model.values`."""
    weights = np.ones(len(values)) if weights is None else weights
    if isinstance(targets, ClassTarget):
        return _classification(actual.astype(np.intp), values, weights)
    with np.errstate(all="ignore"):
        each = {
            name: _regression(actual[:, k].astype(np.float64), values[:, k], weights, scale)
            for k, (name, scale) in enumerate(zip(targets.names, targets.units, strict=True))
        }
    if len(each) == 1:
        return each[targets.names[0]]
    return {"r2": _mean([scores["r2"] for scores in each.values()]), "per_target": each}


def _regression(actual: Floats, predicted: Floats, weights: Floats, scale: float) -> Metrics:
    # In scaled units, squares neither overflow nor vanish.
    errors = (predicted - actual) / scale
    deviations = (actual - actual[0]) / scale
    deviations -= np.average(deviations, weights=weights)
    mean_square = np.average(errors**2, weights=weights)
    scores = {
        "rmse": _finite(np.sqrt(mean_square) * scale),
        "mae": _finite(np.average(np.abs(errors), weights=weights) * scale),
        "r2": _finite(1 - mean_square / np.average(deviations**2, weights=weights)),
    }
    # These three are ruled by the largest rows, and say nothing of how the small ones fare.
    if 0 < WIDE_RANGE * actual.min() <= actual.max():
        shares = np.abs(predicted / actual - 1)
        median = np.quantile(shares, 0.5, weights=weights, method="inverted_cdf")
        scores["relative_error"] = _finite(median)
    return scores


def _classification(actual: Integers, probabilities: Floats, weights: Floats) -> Metrics:
    classes = probabilities.shape[1]
    cells = actual * classes + probabilities.argmax(axis=1)
    weighted = np.bincount(cells, weights, classes**2).reshape(classes, classes)
    met = weighted.sum(axis=0) + weighted.sum(axis=1)
    of_truth = np.maximum(probabilities[np.arange(len(actual)), actual], SMALLEST_PROBABILITY)
    ranked = range(1, 2) if classes == 2 else range(classes)
    return {
        "accuracy": float(weighted.trace() / weighted.sum()),
        "f1_macro": float(np.mean(2 * weighted.diagonal()[met > 0] / met[met > 0])),
        "log_loss": _finite(-np.average(np.log(of_truth), weights=weights)),
        "roc_auc": _mean([_roc_auc(actual == c, probabilities[:, c], weights) for c in ranked]),
        # A row for each actual class and a column for each predicted one, counting rows.
        "confusion": np.bincount(cells, minlength=classes**2).reshape(classes, classes).tolist(),
    }


def _roc_auc(is_positive: Mask, scores: Floats, weights: Floats) -> float | None:
    """The chance that a positive row outranks a negative one; a tie counts half."""
    if is_positive.all() or not is_positive.any():
        return None
    rank = np.unique(scores, return_inverse=True)[1]
    positives = np.bincount(rank, weights * is_positive)
    negatives = np.bincount(rank, weights * ~is_positive)
    outranked = np.cumsum(negatives) - negatives / 2
    return _finite(positives @ outranked / (positives.sum() * negatives.sum()))


def _mean(figures: list[float | None]) -> float | None:
    known = [figure for figure in figures if figure is not None]
    return sum(known) / len(known) if known else None


def _finite(figure: Any) -> float | None:
    return float(figure) if math.isfinite(figure) else None
