"""How far a model's answers may be off, by split conformal prediction."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from netfit_engine.common.arrays import Floats
from netfit_engine.common.errors import PredictionError
from netfit_engine.data.document import Document, Section
from netfit_engine.data.targets import ClassTarget, Targets


@dataclass(frozen=True)
class Answers:
    """What a model worked out for some rows: inputs `x`, mean `outputs`, and their `values`."""

    x: Floats
    outputs: Floats
    values: Floats


@dataclass(frozen=True)
class Uncertainty(ABC):
    """`scores` (K, M) say how wrong the model was on M rows that it never saw, ascending.

    A new row is no more likely than those to score above their quantile. A kind of uncertainty
    defines the score, and so the bounds within which a given score keeps the truth.
    """

    scores: Floats

    @abstractmethod
    def bounds(self, answers: Answers, quantiles: Floats) -> tuple[Floats, Floats]:
        """Lower and upper (N, K). Exports record it, so it must also work on a `Symbol`."""

    @abstractmethod
    def to_document(self) -> Document:
        """Its fields in the model's document."""

    @property
    def most_probability(self) -> float:
        count: int = self.scores.shape[1]
        return count / (count + 1)


@dataclass(frozen=True)
class ConstantWidth(Uncertainty):
    """The score is the absolute error."""

    def bounds(self, answers: Answers, quantiles: Floats) -> tuple[Floats, Floats]:
        return answers.values - quantiles, answers.values + quantiles

    def to_document(self) -> Document:
        return {"held_out_errors": self.scores.tolist()}


def read_uncertainty(model: Section, targets: Targets) -> Uncertainty | None:
    if not model.has("held_out_errors"):
        return None
    errors = model.array("held_out_errors", (targets.width, None))
    if isinstance(targets, ClassTarget) or errors.min() < 0:
        raise model.error("held_out_errors", "must be at least 0, and are for regression.")
    return ConstantWidth(np.sort(errors))


def conformal_quantiles(uncertainty: Uncertainty | None, probability: float) -> Floats:
    """The scores (K,) that a new row stays within with this probability."""
    if not 0 < probability < 1:
        raise PredictionError("interval_unavailable", "interval must lie between 0 and 1.")
    count = 0 if uncertainty is None else uncertainty.scores.shape[1]
    rank = max(1, math.ceil(round((count + 1) * probability, 9)))
    if uncertainty is None or rank > count:
        needed = max(1, math.ceil(round(probability / (1 - probability), 9)))
        raise PredictionError(
            "interval_unavailable",
            f"An interval of {probability} needs {needed} held-out errors and this model has "
            f"{count}. Ask for a lower one, or train with a larger split.test or split.folds.",
        )
    return uncertainty.scores[:, rank - 1]
