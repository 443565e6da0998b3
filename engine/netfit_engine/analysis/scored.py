"""Predictions beside their true values, and what the people they concern would ask of them."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from netfit_engine.common.arrays import Floats, Integers, Mask
from netfit_engine.model.model import Model
from netfit_engine.model.threshold import Threshold, choose_classes
from netfit_engine.preprocess.targets import ClassTarget
from netfit_engine.table.columns import Label
from netfit_engine.validation.metrics import Metrics, score

# An error is clearly worse than the test's if it is higher by this share and by so many standard
# errors, over at least so many rows.
LEAST_WORSE, STANDARD_ERRORS, FEWEST_TO_JUDGE = 0.05, 3.0, 10
_ERRORS = ("rmse", "mae", "log_loss", "brier")


@dataclass(frozen=True)
class ScoredRows:
    """`actual` and `values` are as for `score`.

    `covered` (N, targets) is 1 where a row's interval or set held the truth, 0 where it did not,
    and NaN where the row had none. `decision` is the threshold that the rows are judged under, and
    `chosen` has the class that each row was given.
    """

    model: Model
    actual: Floats | Integers
    values: Floats
    covered: Floats
    decision: Threshold | None
    chosen: Integers

    @classmethod
    def of(
        cls,
        model: Model,
        actual: Floats | Integers,
        values: Floats,
        bounds: list[Floats],
        positive: Label | None = None,
        chosen: Integers | None = None,
    ) -> "ScoredRows":
        """`bounds` are empty, or as from `Model.bounds` with NaN in the rows that have none.

        `positive` is the class of a classifier that has no threshold, if its test named one.
        """
        covered, decision = np.full((len(values), len(model.targets)), np.nan), model.threshold
        if isinstance(model.output, ClassTarget):
            if bounds:
                covered = bounds[0][np.arange(len(actual)), actual.astype(np.intp)][:, None]
            if decision is None and model.output.width == 2:
                # By default, the rarer of two names is positive, as in `score`.
                is_named = isinstance(model.output.classes[0], str)
                at = int(not is_named or 2 * np.count_nonzero(actual) <= len(actual))
                at = at if positive is None else model.output.index.position(positive)
                decision = Threshold(model.output.classes[at], at, 0.5)
        elif bounds:
            # An angle counts by the turn that is nearest to its prediction.
            truth = values + np.subtract(*model.output.unwrapped(np.asarray(actual, float), values))
            slack = 1e-12 * np.abs(truth)
            is_within = (bounds[0] - slack <= truth) & (truth <= bounds[1] + slack)
            covered = np.where(np.isnan(bounds[0]), np.nan, is_within)
        chosen = choose_classes(values, model.threshold) if chosen is None else chosen
        return cls(model, actual, values, covered, decision, chosen)

    def __len__(self) -> int:
        return len(self.values)

    def only(self, rows: Mask | Integers) -> "ScoredRows":
        own: Any = {
            name: getattr(self, name)[rows] for name in ("actual", "values", "covered", "chosen")
        }
        return replace(self, **own)

    @cached_property
    def errors(self) -> Floats:
        """Each prediction less the truth (N, K), or each probability less 0 or 1 (N, C)."""
        if isinstance(self.model.output, ClassTarget):
            return np.asarray(
                self.values - np.equal.outer(self.actual, range(self.values.shape[1]))
            )
        actual, values = self.model.output.unwrapped(np.asarray(self.actual, float), self.values)
        return np.asarray(values - actual)

    @cached_property
    def losses(self) -> Floats:
        """Each row's Brier score, or its mean absolute error in units of the targets' spread."""
        if isinstance(self.model.output, ClassTarget):
            return np.asarray(np.square(self.errors).sum(axis=1))
        return np.asarray(np.abs(self.errors / self.model.output.units).mean(axis=1))

    @np.errstate(over="ignore", invalid="ignore")
    def metrics(self) -> Metrics:
        """Return the usual scores, with bias and coverage, or with calibration and error rates."""
        metrics = score(
            self.model.output, self.actual, self.values, threshold=self.decision, chosen=self.chosen
        )
        if self.model.classes:
            return _with_means(metrics, self._of_classes() | {"coverage": self.covered[:, 0]})
        each = list(metrics["per_target"].values()) if "per_target" in metrics else [metrics]
        for own, errors, covered in zip(each, self.errors.T, self.covered.T, strict=True):
            _with_means(own, {"bias": errors, "coverage": covered})
        return metrics

    def _of_classes(self) -> dict[str, Floats]:
        predicted = self.chosen
        if self.decision is None:
            return {"calibration": self.errors[np.arange(len(self)), predicted]}
        at = self.decision.position
        is_selected, is_positive = predicted == at, self.actual == at
        return {
            "calibration": self.errors[:, at],
            "selection_rate": is_selected * 1.0,
            "false_positive_rate": is_selected[~is_positive] * 1.0,
            "false_negative_rate": ~is_selected[is_positive] * 1.0,
        }


def is_clearly_worse(metrics: Metrics, tested: Metrics, rows: int) -> bool | None:
    """Return whether any error of these rows is clearly above the test's, or None if unknown."""
    each, earlier = (one.get("per_target") or {"": one} for one in (metrics, tested))
    verdicts = []
    for target, own in each.items():
        other = earlier.get(target, {})
        for name in (name for name in _ERRORS if None not in (own.get(name), other.get(name))):
            luck = math.hypot(
                *(one.get("standard_errors", {}).get(name) or 0 for one in (own, other))
            )
            least = max(LEAST_WORSE * other[name], STANDARD_ERRORS * luck)
            verdicts.append(own[name] - other[name] > least)
    return any(verdicts) if verdicts and rows >= FEWEST_TO_JUDGE else None


def _with_means(metrics: Metrics, terms: dict[str, Floats]) -> Metrics:
    """Add the mean of each array's known numbers, with its standard error."""
    for name, values in terms.items():
        count = len(known := values[np.isfinite(values)])
        metrics[name] = float(known.mean()) if count else None
        error = float(known.std(ddof=1) / math.sqrt(count)) if count > 1 else None
        metrics["standard_errors"][name] = error
    return metrics
