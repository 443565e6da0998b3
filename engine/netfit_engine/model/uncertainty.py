"""How far a model's answers may be off, by split conformal prediction."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from netfit_engine.common.arrays import Floats, Integers
from netfit_engine.common.errors import PredictionError
from netfit_engine.model.member import Member
from netfit_engine.preprocess.targets import ClassTarget, Targets
from netfit_engine.table.document import Document, Section


@dataclass(frozen=True)
class Answers:
    """What a model worked out for some rows: their inputs `x`, and the `values` predicted.

    `disagreement` (N, K) is the variance of its members' outputs, and `novelty` is (N, 1).
    """

    x: Floats
    values: Floats
    disagreement: Floats
    novelty: Floats


class Posterior(Protocol):
    """What a Gaussian process leaves unknown of the noiseless function, for each of K targets.

    Inputs are encoded, and the answers are in the targets' scaled and transformed units.
    """

    @property
    def points(self) -> Floats:
        """The training inputs (M, D)."""

    def covariance(self, x1: Floats, x2: Floats) -> Floats:
        """(K, N1, N2)."""

    def variance(self, x: Floats) -> Floats:
        """(N, K)."""


@dataclass(frozen=True)
class Uncertainty(ABC):
    """`scores` (K, M) say how wrong the model was on M rows that it never saw, ascending.

    A new row is no more likely than those to score above their quantile. A kind of uncertainty
    defines the score, and so the bounds within which a given score keeps the truth.
    """

    scores: Floats

    @abstractmethod
    def bounds(self, answers: Answers, quantiles: Floats) -> list[Floats]:
        """Lower and upper (N, K); of a classifier, one array (N, C) that is 1 within the set.

        Exports record it, so it must also work on a `Symbol`.
        """

    @abstractmethod
    def to_document(self) -> Document:
        """Its fields in the model's document."""

    @classmethod
    @abstractmethod
    def from_document(
        cls, model: Section, inputs: int, targets: Targets, members: Sequence[Member] = ()
    ) -> Self: ...

    def reordered(self, inputs: Integers) -> "Uncertainty":
        """For a model whose inputs were at these positions."""
        return self

    def posterior(self) -> Posterior | None:
        """None unless the model is a Gaussian process."""
        return None

    @property
    def most_probability(self) -> float:
        count: int = self.scores.shape[1]
        return count / (count + 1)


@dataclass(frozen=True)
class ConstantWidth(Uncertainty):
    """The score is the absolute error."""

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
    """The score is 1 less the probability given to the true class. No set lacks the likeliest."""

    def bounds(self, answers: Answers, quantiles: Floats) -> list[Floats]:
        least = np.minimum(1 - quantiles, answers.values.max(axis=1, keepdims=True))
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
    scores = section.array(key, (len(targets.names), None))
    if isinstance(targets, ClassTarget) != of_classes or scores.min() < 0:
        task = "classification" if of_classes else "regression"
        raise section.error(key, f"must be at least 0, and are for {task}.")
    return np.sort(scores)


def conformal_quantiles(uncertainty: Uncertainty | None, probability: float) -> Floats:
    """The scores (K,) that a new row stays within with this probability."""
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
