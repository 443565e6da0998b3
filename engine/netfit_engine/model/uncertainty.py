"""Prediction intervals and class sets, by split conformal prediction."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from netfit_engine.common.arrays import Floats, Integers
from netfit_engine.common.errors import PredictionError
from netfit_engine.common.program import is_symbol, last_at_most
from netfit_engine.model.member import Member
from netfit_engine.preprocess.targets import ClassTarget, Targets
from netfit_engine.table.document import Document, Section

# Missing inputs change a classifier's sets only if they give its log odds at least this variance.
MATERIAL_VARIANCE = 0.5


@dataclass(frozen=True)
class Answers:
    """What a model computed for some rows: their `cells`, their inputs `x` and its `values`.

    `disagreement` (N, K) is the variance of its members' outputs, and `novelty` is (N, 1).
    `unknown` (N, K) is the variance that comes from imputing inputs or extrapolating a trend.
    """

    cells: Floats
    x: Floats
    values: Floats
    disagreement: Floats
    novelty: Floats
    unknown: Floats | None = None


class Posterior(Protocol):
    """A Gaussian process's posterior over the noiseless function, for each of K targets.

    Inputs are encoded, and results are in the targets' scaled and transformed units.
    """

    @property
    def centers(self) -> Floats:
        """The training inputs (M, D)."""

    def covariance(self, x1: Floats, x2: Floats) -> Floats:
        """Return the covariance (K, N1, N2) between two sets of points."""

    def variance(self, x: Floats) -> Floats:
        """Return the variance (N, K) at each point."""


@dataclass(frozen=True)
class Uncertainty(ABC):
    """A conformal predictor. `scores` (K, M) are the sorted errors on M held-out rows.

    A new row is no more likely than those rows to score above a quantile of them. Each subclass
    defines its own error score, and hence the bounds that correspond to a given score.
    """

    scores: Floats

    @abstractmethod
    def bounds(self, answers: Answers, quantiles: Floats) -> list[Floats]:
        """Return the lower and upper bounds (N, K), or a classifier's sets as 0s and 1s (N, C).

        Exports trace this method, so it must also work on a `Symbol`.
        """

    @abstractmethod
    def to_document(self) -> Document:
        """Return the fields that this adds to the model's document."""

    @classmethod
    @abstractmethod
    def from_document(
        cls, model: Section, inputs: int, targets: Targets, members: Sequence[Member] = ()
    ) -> Self: ...

    def reordered(self, inputs: Integers) -> "Uncertainty":
        """Return this uncertainty for reordered inputs: new input i is old input `inputs[i]`."""
        return self

    def posterior(self) -> Posterior | None:
        """Return the posterior if the model is a Gaussian process, or else None."""
        return None

    def widened(self, spreads: Floats, unknown: Floats | None) -> Floats:
        """Return the `spreads` (N, K), which are the units of the scores, widened by a variance."""
        if unknown is None:
            return spreads
        # A normal error with this standard deviation, in spreads, has the scores' 90% quantile.
        deviations = np.quantile(self.scores, 0.9, axis=1).clip(min=1e-6) / 1.645
        widened: Floats = np.sqrt(spreads * spreads + unknown / deviations**2)
        return widened

    @property
    def most_probability(self) -> float:
        count: int = self.scores.shape[1]
        return count / (count + 1)


@dataclass(frozen=True)
class ConstantWidth(Uncertainty):
    """Intervals of constant width, whose conformal score is the absolute error."""

    def bounds(self, answers: Answers, quantiles: Floats) -> list[Floats]:
        return [answers.values - quantiles, answers.values + quantiles]

    def to_document(self) -> Document:
        return {"held_out_errors": self.scores.tolist()}

    @classmethod
    def from_document(
        cls, model: Section, inputs: int, targets: Targets, members: Sequence[Member] = ()
    ) -> Self:
        return cls(read_scores(model, "held_out_errors", targets, of_classes=False))


@dataclass(frozen=True)
class ClassSets(Uncertainty):
    """Class sets whose conformal score is 1 minus the probability of the true class.

    Every set contains the likeliest class. `scores` has a row for each class (Vovk, 2012), or a
    single row that all classes share.
    """

    def bounds(self, answers: Answers, quantiles: Floats) -> list[Floats]:
        least = np.minimum(1 - quantiles, answers.values.max(axis=1, keepdims=True))
        if answers.unknown is not None:
            # The calibration had no rows with such missing inputs, so their sets leave out only the
            # classes that are improbable.
            count, row = self.scores.shape[1], int(np.argmax(np.ptp(self.scores, axis=1)))
            own = (quantiles if is_symbol(quantiles) else np.atleast_2d(quantiles))[:, [row]]
            miss = (count - last_at_most(self.scores[row], own)) / (count + 1)
            improbable = np.minimum(least, miss / (answers.values.shape[1] - 1))
            least = np.where(answers.unknown >= MATERIAL_VARIANCE, improbable, least)
        return [(answers.values >= least) * 1.0]

    def to_document(self) -> Document:
        return {"uncertainty": {"type": "class_sets", "scores": self.scores.tolist()}}

    @classmethod
    def from_document(
        cls, model: Section, inputs: int, targets: Targets, members: Sequence[Member] = ()
    ) -> Self:
        (section := model.section("uncertainty")).allow_only("type", "scores")
        return cls(read_scores(section, "scores", targets, of_classes=True))


def read_scores(section: Section, key: str, targets: Targets, *, of_classes: bool) -> Floats:
    scores = section.array(key, (None if of_classes else len(targets.names), None))
    if len(scores) not in (1, targets.width):
        raise section.error(key, "must have one list, or one for each class.")
    if isinstance(targets, ClassTarget) != of_classes or scores.min() < 0:
        task = "classification" if of_classes else "regression"
        raise section.error(key, f"must be at least 0, and are for {task}.")
    return np.sort(scores)


def resampled(scores: Floats, count: int, beyond: Floats | None = None) -> Floats:
    """Return `count` scores whose conformal quantiles are at least those of the sorted `scores`.

    Where a probability needs more scores than there are, the result is the larger of the last score
    and `beyond`.
    """
    ranks = -(-(len(scores) + 1) * np.arange(1, count + 1) // (count + 1))
    found = np.append(scores, scores[-1:] if len(scores) else 0.0)[ranks - 1]
    return found if beyond is None else np.maximum(found, beyond * (ranks > len(scores)))


def conformal_quantiles(uncertainty: Uncertainty | None, probability: float) -> Floats:
    """Return the scores (K,) that a new row stays within with this probability."""
    if not 0 < probability < 1:
        raise PredictionError("interval_unavailable", "interval must lie between 0 and 1.")
    count = 0 if uncertainty is None else uncertainty.scores.shape[1]
    rank = max(1, math.ceil(round((count + 1) * probability, 9)))
    if uncertainty is None or rank > count:
        needed = max(1, math.ceil(round(probability / (1 - probability), 9)))
        advice = "Ask for a lower one, or train" if count else "Train it again"
        raise PredictionError(
            "interval_unavailable",
            f"An interval of {probability} needs {needed} held-out errors and this model has "
            f"{count}. {advice} with a larger split.test or split.folds.",
        )
    return uncertainty.scores[:, rank - 1]
