"""Fills in inputs that training never missed, and tells how much that leaves unknown.

The networks have not learned what such a gap means. So the numeric inputs are taken to be jointly
normal, and a missing one gets its conditional mean given the others.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from netfit_engine.common.arrays import Floats, Integers
from netfit_engine.common.program import is_symbol
from netfit_engine.model.ensemble import FLOOR, adjusted
from netfit_engine.model.novelty import ranged
from netfit_engine.objective.activations import softmax_gradients
from netfit_engine.preprocess.encoding import Encoding
from netfit_engine.preprocess.transforms import ColumnTransforms, Transform
from netfit_engine.table.document import Document, Section

# Conjugate gradients are exact for this many gaps in a row, and close for more.
MOST_STEPS = 6
# A standard score is held within this limit, so that one absurd value cannot spoil the others.
LARGEST_SCORE = 10.0


@dataclass(frozen=True)
class Imputer:
    """Stands in for missing values of the `features`.

    The transformed values of the numeric `predictors` (P) have these `means` and `deviations`, and
    their standard scores have this `precision` matrix. `effects` (K, features) are the standard
    deviations of each scaled target, or of a classifier's log odds, if that feature alone is
    missing. They have the sign of its slope.
    """

    encoding: Encoding
    features: tuple[str, ...]
    effects: Floats
    predictors: tuple[str, ...]
    means: Floats
    deviations: Floats
    precision: Floats

    def is_needed(self, cells: Floats) -> bool:
        return is_symbol(cells) or bool(np.isnan(cells[:, self._columns]).any())

    def filled(self, cells: Floats) -> Floats:
        """Return the cells with the missing numbers of the `features` filled in."""
        if not self.predictors:
            return cells
        transforms, low, high, is_filled, order = self._arrays
        own = cells[:, self._predictor_columns]
        is_missing = np.isnan(own) * 1.0
        scores = (transforms.map(Transform.apply, own) - self.means) / self.deviations
        scores = np.minimum(np.maximum(scores, -LARGEST_SCORE), LARGEST_SCORE)
        scores = self._solve(-(np.where(is_missing, 0.0, scores) @ self._matrix.T), is_missing)
        values = transforms.map(Transform.invert, scores * self.deviations + self.means)
        values = np.where(is_missing * is_filled, np.minimum(np.maximum(values, low), high), own)
        return np.concatenate([cells, values], axis=1)[:, order]

    def variances(self, cells: Floats) -> Floats:
        """Return the variance (N, K) that the gaps add to the outputs.

        Predictors that are missing together cannot stand in for each other, and so add more.
        """
        effects = np.zeros((len(self.effects), len(self.encoding.owners)))
        effects[:, self._columns] = self.effects
        slopes = effects[:, self._predictor_columns] * np.sqrt(self.precision.diagonal())
        effects[:, self._predictor_columns] = 0
        is_missing = np.isnan(cells) * 1.0
        variances: Floats = is_missing @ np.square(effects.T)
        if not self.predictors:
            return variances
        is_missing = is_missing[:, self._predictor_columns]
        joint = [_dot(self._solve(one, is_missing), one) for one in slopes]
        total: Floats = variances + np.concatenate(joint, axis=1)
        return total

    def inverse_temperatures(self, cells: Floats) -> Floats:
        """Return the factor (N, 1) that averages log odds over what is unknown (MacKay, 1992)."""
        factors: Floats = 1 / np.sqrt(1 + math.pi / 8 * self.variances(cells))
        return factors

    def tempered(self, cells: Floats, probabilities: Floats) -> Floats:
        """Return the probabilities, made less sure in the rows that have gaps."""
        factors = self.inverse_temperatures(cells)
        return np.where(factors >= 1, probabilities, adjusted(probabilities, factors))

    def tempered_gradients(self, cells: Floats, probabilities: Floats, gradients: Floats) -> Floats:
        """From the gradients (N, C, F) of the probabilities, to those of `tempered`."""
        factors = self.inverse_temperatures(cells)[:, :, None]
        of_logs = factors * gradients / (probabilities[:, :, None] + FLOOR)
        tempered = softmax_gradients(self.tempered(cells, probabilities), of_logs)
        return np.where(factors < 1, tempered, gradients)

    def to_document(self) -> Document:
        document: Document = {"features": list(self.features), "effects": self.effects.tolist()}
        if self.predictors:
            document["predictors"] = list(self.predictors)
            document |= {n: getattr(self, n).tolist() for n in ("means", "deviations", "precision")}
        return document

    @classmethod
    def from_document(cls, section: Section, encoding: Encoding, targets: int) -> "Imputer":
        section.allow_only("features", "effects", "predictors", "means", "deviations", "precision")
        features = tuple(map(str, section.labels("features")))
        if not features or not set(features) <= set(encoding.names):
            raise section.error("features", "must name features of the model.")
        effects = section.array("effects", (targets, len(features)))
        if not section.has("predictors"):
            return cls(encoding, features, effects, (), np.empty(0), np.empty(0), np.empty((0, 0)))
        names = tuple(map(str, section.labels("predictors")))
        if not set(names) <= {feature.name for feature in ranged(encoding)}:
            raise section.error("predictors", "must name numeric features with a min below a max.")
        means, deviations = (section.array(key, (len(names),)) for key in ("means", "deviations"))
        precision = section.array("precision", (len(names), len(names)))
        if not names or min(deviations.min(), np.linalg.eigvalsh(precision)[0]) <= 0:
            raise section.error("precision", "must be positive definite, with deviations above 0.")
        return cls(encoding, features, effects, names, means, deviations, precision)

    def _solve(self, right: Floats, is_missing: Floats) -> Floats:
        """Solve each row's equations in the precision among its gaps, by conjugate gradients."""
        solution, residual = is_missing * 0.0, right * is_missing
        direction, size = residual, _dot(residual, residual)
        for _ in range(min(len(self.predictors), MOST_STEPS)):
            product = (direction @ self._matrix.T) * is_missing
            step = size / np.maximum(_dot(direction, product), 1e-200)
            solution, residual = solution + step * direction, residual - step * product
            size, earlier = _dot(residual, residual), size
            direction = residual + size / np.maximum(earlier, 1e-200) * direction
        return solution

    @cached_property
    def _matrix(self) -> Floats:
        """The precision as an array of its own, which an export then holds only once."""
        return np.array(self.precision)

    @cached_property
    def _columns(self) -> Integers:
        return np.array([self.encoding.names.index(name) for name in self.features])

    @cached_property
    def _predictor_columns(self) -> Integers:
        return np.array([self.encoding.names.index(name) for name in self.predictors], np.intp)

    @cached_property
    def _arrays(self) -> tuple[Any, ...]:
        by_name = {feature.name: feature for feature in ranged(self.encoding)}
        own, order = (
            [by_name[name] for name in self.predictors],
            np.arange(len(self.encoding.owners)),
        )
        order[self._predictor_columns] = len(order) + np.arange(len(own))
        low, high = np.array([(one.min, one.max) for one in own]).T
        is_filled = np.isin(self._predictor_columns, self._columns) * 1.0
        return ColumnTransforms([one.transform for one in own]), low, high, is_filled, order


def _dot(first: Floats, second: Floats) -> Floats:
    sums: Floats = (first * second).sum(axis=1, keepdims=True)
    return sums
