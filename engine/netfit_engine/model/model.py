"""A trained model: networks, with all that prediction needs once the table is gone."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from netfit_engine.common.arrays import Floats
from netfit_engine.common.errors import PredictionError
from netfit_engine.common.notices import Notice, listing
from netfit_engine.data.document import Document, Section
from netfit_engine.data.encoding import Encoding
from netfit_engine.data.features import Feature, NumericFeature, feature_from_document
from netfit_engine.data.frames import Frame, as_table
from netfit_engine.data.table import Label, Table, take
from netfit_engine.data.targets import ClassTarget, NumericTargets, Targets, targets_from_document
from netfit_engine.model.member import Member

FORMAT_VERSION = 1
# One-hot inputs are far wider than the table, so they are made this many numbers at a time.
ENCODED_AT_ONCE = 2**21


@dataclass(frozen=True)
class Prediction:
    """`values` are the targets (N, K) or, from a classifier, the probabilities (N, C).

    `gradients` (N, K or C, F) are their derivatives by the F numeric features, in the user's units.
    """

    values: Floats
    labels: list[Label] | None
    lower: Floats | None
    upper: Floats | None
    gradients: Floats | None
    warnings: list[Notice]


@dataclass(frozen=True)
class Model:
    """`held_out_errors` (K, M) are absolute errors on rows that training never saw, ascending."""

    encoding: Encoding
    output: Targets
    members: tuple[Member, ...]
    held_out_errors: Floats | None = None

    @property
    def features(self) -> tuple[Feature, ...]:
        return self.encoding.features

    @cached_property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(feature.name for feature in self.features)

    @property
    def targets(self) -> tuple[str, ...]:
        return self.output.names

    @property
    def classes(self) -> tuple[Label, ...] | None:
        return self.output.classes if isinstance(self.output, ClassTarget) else None

    @cached_property
    def gradient_features(self) -> tuple[NumericFeature, ...]:
        """The features along the last axis of `Prediction.gradients`."""
        return tuple(
            f for f in self.features if isinstance(f, NumericFeature) and f.type == "numeric"
        )

    @cached_property
    def shares(self) -> tuple[float, ...]:
        """Each member's share in the mean."""
        total = sum(member.weight for member in self.members)
        return tuple(member.weight / total for member in self.members)

    def parameter_counts(self) -> dict[str, int]:
        parameters = np.concatenate([member.network.parameters() for member in self.members])
        return {"total": len(parameters), "nonzero": int(np.count_nonzero(parameters))}

    def predict(
        self, table: Frame, *, interval: float | None = None, gradients: bool = False
    ) -> Prediction:
        """`interval` is the probability with which lower ≤ truth ≤ upper, for each target."""
        table = as_table(table, self.feature_names)
        half_widths = None if interval is None else self.half_widths(interval)
        values, classes = self.values(table), self.classes
        return Prediction(
            values=values,
            labels=None
            if classes is None
            else [classes[i] for i in values.argmax(axis=1).tolist()],
            lower=None if half_widths is None else values - half_widths,
            upper=None if half_widths is None else values + half_widths,
            gradients=self._gradients(table) if gradients else None,
            warnings=self.encoding.review(table),
        )

    def values(self, table: Table) -> Floats:
        """`Prediction.values` alone."""
        return self.in_user_units(self._mean_over_members(Member.predict, table))

    def in_user_units(self, outputs: Floats) -> Floats:
        if isinstance(self.output, ClassTarget):
            return outputs
        return outputs * self.output.scales + self.output.centers

    def half_widths(self, probability: float) -> Floats:
        """The split-conformal half widths (K,) of intervals that hold with this probability."""
        if self.classes is not None:
            raise PredictionError(
                "interval_unavailable", "Intervals are for regression. Use the class probabilities."
            )
        if not 0 < probability < 1:
            raise PredictionError("interval_unavailable", "interval must lie between 0 and 1.")
        count = 0 if self.held_out_errors is None else self.held_out_errors.shape[1]
        rank = max(1, math.ceil(round((count + 1) * probability, 9)))
        if self.held_out_errors is None or rank > count:
            needed = max(1, math.ceil(round(probability / (1 - probability), 9)))
            raise PredictionError(
                "interval_unavailable",
                f"An interval of {probability} needs {needed} held-out errors and this model has "
                f"{count}. Ask for a lower one, or train with a larger split.test or split.folds.",
            )
        return self.held_out_errors[:, rank - 1]

    def to_document(self) -> Document:
        errors = self.held_out_errors
        return {
            "format_version": FORMAT_VERSION,
            "features": [feature.to_document() for feature in self.features],
            **self.output.to_document(),
            "members": [member.to_document() for member in self.members],
            "held_out_errors": None if errors is None else errors.tolist(),
        }

    @classmethod
    def from_document(cls, document: object) -> "Model":
        """Check every shape and number. Raises DocumentError."""
        section = Section(document)
        if section.number("format_version") != FORMAT_VERSION:
            raise section.error(
                "format_version", f"must be {FORMAT_VERSION}; a later one needs a later netfit."
            )
        section.allow_only(
            "format_version",
            "features",
            "targets",
            "as_list",
            "classes",
            "members",
            "held_out_errors",
        )
        encoding = Encoding(tuple(map(feature_from_document, section.sections("features"))))
        output = targets_from_document(section)
        names = Counter([*(feature.name for feature in encoding.features), *output.names])
        if repeated := [name for name, count in names.items() if count > 1]:
            raise section.error("features", f"and targets repeat the name {listing(repeated)}.")
        members = tuple(
            Member.from_document(member, encoding.width, output)
            for member in section.sections("members")
        )
        if math.isinf(sum(member.weight for member in members)):
            raise section.error("members", "must have weights with a finite sum.")
        if not section.has("held_out_errors"):
            return cls(encoding, output, members)
        errors = section.array("held_out_errors", (output.width, None))
        if isinstance(output, ClassTarget) or errors.min() < 0:
            raise section.error("held_out_errors", "must be at least 0, and are for regression.")
        return cls(encoding, output, members, np.sort(errors))

    def _gradients(self, table: Table) -> Floats:
        first_inputs = [
            span.start
            for feature, span in zip(self.features, self.encoding.spans, strict=True)
            if feature.type == "numeric"
        ]
        gradients = self._mean_over_members(
            lambda member, x: member.input_gradients(x)[:, :, first_inputs], table
        )
        gradients /= [feature.scale for feature in self.gradient_features]
        if isinstance(self.output, NumericTargets):
            gradients *= self.output.scales[:, None]
        return gradients

    # Absurdly large inputs give infinite answers, and a warning of ours says why.
    @np.errstate(over="ignore", invalid="ignore")
    def _mean_over_members(
        self, answer: Callable[[Member, Floats], Floats], table: Table
    ) -> Floats:
        rows, at_once = (
            self.encoding.row_count(table),
            max(1, ENCODED_AT_ONCE // self.encoding.width),
        )
        if rows > at_once:
            parts = (
                take(table, slice(start, start + at_once)) for start in range(0, rows, at_once)
            )
            return np.concatenate([self._mean_over_members(answer, part) for part in parts])
        x = self.encoding.encode(table)
        if len(self.members) == 1:
            return answer(self.members[0], x)
        mean = self.shares[0] * answer(self.members[0], x)
        for share, member in zip(self.shares[1:], self.members[1:], strict=True):
            mean += share * answer(member, x)
        return mean
