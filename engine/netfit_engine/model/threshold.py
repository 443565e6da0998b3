"""Turns a classifier's probabilities into predicted classes."""

from dataclasses import dataclass

import numpy as np

from netfit_engine.common.arrays import Floats, Integers
from netfit_engine.common.errors import PredictionError
from netfit_engine.common.notices import listing
from netfit_engine.preprocess.targets import ClassTarget, Targets
from netfit_engine.table.columns import Label
from netfit_engine.table.document import Document, Section


@dataclass(frozen=True)
class Threshold:
    """The class at `position` is predicted exactly when its probability reaches `probability`."""

    positive: Label
    position: int
    probability: float

    @classmethod
    def of(cls, targets: Targets, positive: Label | None, probability: float) -> "Threshold":
        """Return the threshold for the class `positive`, or raise PredictionError if invalid."""
        if not isinstance(targets, ClassTarget):
            raise PredictionError("invalid_threshold", "A threshold is for classifiers.")
        if positive is None or (position := targets.index.position(positive)) < 0:
            message = f"positive must name one of the classes {listing(targets.classes)}."
            raise PredictionError("invalid_threshold", message)
        if not 0 <= probability <= 1:
            raise PredictionError("invalid_threshold", "threshold must be from 0 to 1.")
        return cls(targets.classes[position], position, probability)

    def to_document(self) -> Document:
        return {"positive": self.positive, "threshold": self.probability}

    @classmethod
    def from_document(cls, model: Section, targets: Targets) -> "Threshold":
        section = model.section("decision")
        section.allow_only("positive", "threshold")
        try:
            return cls.of(targets, section.label("positive"), section.number("threshold"))
        except PredictionError as error:
            raise model.error("decision", f"does not fit. {error.message}") from None


def choose_classes(probabilities: Floats, threshold: Threshold | None) -> Integers:
    """Return each row's likeliest class, unless a threshold rules the positive class in or out."""
    if threshold is not None:
        is_positive = probabilities[:, threshold.position] >= threshold.probability
        probabilities = probabilities.copy()
        probabilities[:, threshold.position] = np.where(is_positive, np.inf, -np.inf)
    return np.asarray(probabilities.argmax(axis=1))
