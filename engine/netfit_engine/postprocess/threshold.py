"""Chooses a classifier's decision threshold on held-out rows."""

from dataclasses import dataclass

import numpy as np
import scipy  # SciPy loads each submodule on first use, and serving needs none of them.

from netfit_engine.common.arrays import Floats, Mask
from netfit_engine.common.errors import TrainingError
from netfit_engine.common.notices import Notice, listing
from netfit_engine.model.threshold import Threshold
from netfit_engine.planning.decision import Decision
from netfit_engine.planning.examples import Examples
from netfit_engine.preparation.predicted import Predicted
from netfit_engine.preprocess.targets import Targets

# With fewer positive rows, a recall is known no better than to about ±0.1.
FEW_POSITIVES = 20
SMALLEST_PROBABILITY = 1e-12
LEAST_SLOPE = 0.05


def choose_threshold(
    decision: Decision, targets: Targets, examples: Examples, held_out: Predicted
) -> tuple[Threshold, list[Notice]]:
    """Return the threshold that meets the `decision` on the `held_out` rows, and any warnings.

    A threshold that the decision states is used as it is. Otherwise a TrainingError is raised if no
    held-out row is positive.
    """
    given = Threshold.of(targets, decision.positive, decision.threshold or 0.0)
    if not decision.needs_rows:
        return given, []
    is_positive = targets.actual(examples.table)[held_out.rows] == given.position
    name, count = listing([given.positive]), int(is_positive.sum())
    if not count:
        raise TrainingError(
            "no_positive_rows",
            f"No validation row is of the class {name}, so no threshold can be chosen. "
            "Raise split.validation, or give decision.threshold.",
        )
    weights = np.ones(len(examples)) if examples.weights is None else examples.weights
    rows = _Rows(held_out.values[:, given.position], is_positive, weights[held_out.rows])
    probability, warnings = _choose(decision, rows), []
    if count < FEW_POSITIVES:
        message = (
            f"The threshold rests on {count} validation rows of {name}, so new rows may fare "
            "quite differently. A larger split.validation steadies it."
        )
        warnings.append(Notice("few_positive_rows", message, targets.names[0], count))
    if decision.precision and (reached := rows.precision(probability)) < decision.precision:
        message = (
            f"No threshold gives a precision of {decision.precision:g} on the validation rows. "
            f"The model has the one that is surest, at {reached:.2f}."
        )
        warnings.append(Notice("precision_not_reached", message, targets.names[0]))
    return Threshold.of(targets, given.positive, probability), warnings


@dataclass(frozen=True)
class _Rows:
    probabilities: Floats
    is_positive: Mask
    weights: Floats

    def precision(self, threshold: float) -> float:
        called = self.weights * (self.probabilities >= threshold)
        return float(np.average(self.is_positive, weights=called))

    def above(self, amounts: Floats | Mask | float) -> Floats:
        """Return the weighted sum of `amounts` over the rows above each of the `thresholds`."""
        ranks = np.unique(-self.probabilities, return_inverse=True)[1]
        return np.cumsum(np.bincount(ranks, self.weights * amounts))

    def thresholds(self) -> Floats:
        """Return descending thresholds, halfway between rows so that rounding moves none across."""
        levels = np.unique(self.probabilities)[::-1]
        return np.asarray((levels + np.append(levels[1:], 0.0)) / 2)

    def log_odds(self) -> Floats:
        smallest = SMALLEST_PROBABILITY
        return np.asarray(scipy.special.logit(np.clip(self.probabilities, smallest, 1 - smallest)))

    def calibration(self) -> tuple[float, float]:
        """Return the slope and intercept that calibrate the log odds (Platt, 1999).

        A penalty pulls them towards the identity, so that a few rows hardly move them.
        """
        z, weights = self.log_odds(), self.weights / self.weights.mean()

        def cost(line: Floats) -> tuple[float, Floats]:
            fitted, offset = line[0] * z + line[1], line - (1.0, 0.0)
            loss = -weights @ scipy.special.log_expit(np.where(self.is_positive, fitted, -fitted))
            errors = weights * (scipy.special.expit(fitted) - self.is_positive)
            return loss + offset @ offset / 2, np.array([errors @ z, errors.sum()]) + offset

        found = scipy.optimize.minimize(
            cost, (1.0, 0.0), jac=True, bounds=[(LEAST_SLOPE, None), (None, None)]
        )
        return float(found.x[0]), float(found.x[1])


def _choose(decision: Decision, rows: _Rows) -> float:
    called, hits = rows.above(1.0), rows.above(rows.is_positive)
    # Counting one extra row as a mistake makes the recall or precision hold on new rows, on
    # average.
    one_row = rows.weights.mean()
    if decision.recall:
        wanted = min(decision.recall * (hits[-1] + one_row), hits[-1])
        return float(rows.thresholds()[np.argmax(hits >= wanted)])
    if decision.precision:
        precisions = hits / (called + one_row)
        is_enough = precisions >= min(decision.precision, precisions.max())
        return float(rows.thresholds()[np.argmax(hits * is_enough)])
    # The empirical optimum has a large sampling error, so calibrated probabilities are used.
    slope, intercept = rows.calibration()
    if costs := decision.costs:
        even_odds = np.log(costs.false_positive) - np.log(costs.false_negative)
        return float(scipy.special.expit((even_odds - intercept) / slope))
    expected_hits = rows.above(scipy.special.expit(slope * rows.log_odds() + intercept))
    return float(rows.thresholds()[np.argmax(expected_hits / (called + expected_hits[-1]))])
