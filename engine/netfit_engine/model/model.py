"""A trained model: its networks, and all else that prediction needs without the training table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import ClassVar

import numpy as np

from netfit_engine.common.arrays import Floats
from netfit_engine.common.errors import PredictionError
from netfit_engine.common.notices import Notice
from netfit_engine.common.program import Program
from netfit_engine.common.threads import in_order
from netfit_engine.families.network import Radial
from netfit_engine.families.registry import Correction
from netfit_engine.model.composite import Composite, fields_of
from netfit_engine.model.ensemble import Ensemble
from netfit_engine.model.imputation import Imputer
from netfit_engine.model.member import Member
from netfit_engine.model.novelty import Novelty
from netfit_engine.model.prediction import Prediction, Wanted, part_of
from netfit_engine.model.profile import Profile, background_cells
from netfit_engine.model.promises import Promises
from netfit_engine.model.reading import FORMAT_VERSION, read_model
from netfit_engine.model.relations import Breaches, Relation
from netfit_engine.model.shapley import Explainer
from netfit_engine.model.threshold import Threshold, choose_classes
from netfit_engine.model.trend import Trend
from netfit_engine.model.uncertainty import Answers, Uncertainty, conformal_quantiles
from netfit_engine.model.word_effects import word_effects
from netfit_engine.preprocess.encoding import Encoding
from netfit_engine.preprocess.features import CategoricalFeature, Feature, NumericFeature, clocks_of
from netfit_engine.preprocess.review import (
    Review,
    naming_unseen,
    unfamiliar_warnings,
    unseen_labels,
)
from netfit_engine.preprocess.targets import ClassTarget, NumericTargets, Targets
from netfit_engine.table.columns import Label, Table
from netfit_engine.table.document import Document, Section
from netfit_engine.table.frames import Frame, as_table
from netfit_engine.upgrades import upgrade_document

# For its interval, a row with a category that training never saw has at least this novelty.
UNSEEN_NOVELTY = 1.5
# The trend's contribution to a prediction has a standard deviation of this fraction of itself.
TREND_DEVIATION = 0.4


@dataclass(frozen=True)
class Model:
    # A subclass sets this to the key that identifies its documents.
    document_key: ClassVar[str]

    encoding: Encoding
    output: Targets
    members: tuple[Member, ...]
    uncertainty: Uncertainty | None = None
    novelty: Novelty | None = None
    threshold: Threshold | None = None
    profile: Profile | None = None
    sharpness: float | None = None
    correction: Correction | None = None
    imputer: Imputer | None = None
    trend: Trend | None = None
    relations: tuple[Relation, ...] = ()
    promises: Promises = Promises()
    # If this is set, submodels make the predictions, and `members` lists all of their members.
    composite: Composite | None = None
    # The number of training rows among the model's centres, if training has counted them.
    known_rows_held: int | None = None

    @property
    def features(self) -> tuple[Feature, ...]:
        return self.encoding.features

    @property
    def feature_names(self) -> tuple[str, ...]:
        return self.encoding.names

    @cached_property
    def targets(self) -> tuple[str, ...]:
        return self.output.names

    @cached_property
    def classes(self) -> tuple[Label, ...] | None:
        return self.output.classes if isinstance(self.output, ClassTarget) else None

    @cached_property
    def label_columns(self) -> frozenset[str]:
        names = (
            feature.name for feature in self.features if feature.type in ("categorical", "text")
        )
        return frozenset((*names, *(self.targets if self.classes else ())))

    @cached_property
    def clocks(self) -> dict[str, float]:
        return clocks_of(self.features)

    @cached_property
    def gradient_features(self) -> tuple[NumericFeature, ...]:
        """The features along the last axis of `Prediction.gradients`."""
        return tuple(
            f for f in self.features if isinstance(f, NumericFeature) and f.type == "numeric"
        )

    @cached_property
    def ensemble(self) -> Ensemble:
        sharpness = self.sharpness or (1.0 if self.classes and self.correction else None)
        return Ensemble(self.members, sharpness, self.correction)

    @property
    def has_novelty(self) -> bool:
        return self.novelty is not None or bool(self.encoding.texts or self.relations)

    @property
    def shares(self) -> tuple[float, ...]:
        """Each member's share in the mean."""
        return self.ensemble.shares

    @property
    def training_rows_held(self) -> int:
        """The number of training rows whose inputs the model stores.

        If they were not counted, every centre is assumed to be a row.
        """
        return self.center_count if self.known_rows_held is None else self.known_rows_held

    @cached_property
    def center_count(self) -> int:
        """The number of distinct centres among all of the model's radial functions."""
        if self.composite:
            return sum(one.model.center_count for one in self.composite.submodels)
        return len(np.unique(np.concatenate(self._centers), axis=0)) if self._centers else 0

    def parameter_counts(self) -> dict[str, int]:
        if self.composite:
            each = [one.model.parameter_counts() for one in self.composite.submodels]
            return {name: sum(counts[name] for counts in each) for name in each[0]}
        networks = [member.network for member in self.members]
        networks += [self.correction.network] if self.correction else []
        parameters = np.concatenate([network.parameters() for network in networks])
        vectors = (one.vocabulary.vectors.ravel() for one in self.encoding.texts.values())
        parameters = np.concatenate([parameters, *vectors])
        return {"total": len(parameters), "nonzero": int(np.count_nonzero(parameters))}

    def predict(
        self,
        table: Frame,
        *,
        interval: float | None = None,
        gradients: bool = False,
        novelty: bool = False,
        explain: bool = False,
        threshold: float | None = None,
        positive: Label | None = None,
    ) -> Prediction:
        """Predict the targets or the class probabilities of each row of the table.

        `interval` is the probability that the bounds, or a set of classes, contain the true value.
        `threshold` and `positive` override those that the model was trained with.
        """
        table = as_table(table, self.feature_names, self.label_columns, self.clocks)
        cells = self.encoding.cells(table)
        wanted = Wanted(interval, gradients, novelty, explain, threshold, positive)
        found = self.predict_each([cells], wanted)[0]
        if found.warnings:
            unseen = unseen_labels(self.features, table, cells)
            found.warnings = naming_unseen(found.warnings, unseen)
        if explain and self.encoding.texts:
            found.words = word_effects(self.encoding, self.values_of_cells, table, cells)
        return found

    # Extremely large inputs give infinite answers. The prediction's own warnings explain why.
    @np.errstate(over="ignore", invalid="ignore")
    def predict_each(
        self, groups: Sequence[Floats], wanted: Wanted, threads: int = 1
    ) -> list[Prediction]:
        """Predict several groups of cells in one pass, as if each were alone, up to rounding."""
        rule, interval = self._threshold(wanted.threshold, wanted.positive), wanted.interval
        if wanted.novelty and not self.has_novelty:
            raise PredictionError(
                "novelty_unavailable",
                "This model has no figure of novelty. That needs a numeric input and a dozen rows, "
                "and a model of an earlier release must be trained again.",
            )
        cells = np.asfortranarray(groups[0] if len(groups) == 1 else np.concatenate(groups))
        quantiles = None if interval is None else conformal_quantiles(self.uncertainty, interval)
        novelties, values, *bounds = self._in_blocks(
            lambda block: self._answer(block, quantiles), cells, threads
        )
        classes = self.classes or ()
        lower, upper = bounds if bounds and not classes else (None, None)
        baseline, contributions = (
            self.explainer.explain(self.values_of_cells, cells, threads)
            if wanted.explain
            else (None, None)
        )
        whole = Prediction(
            values=values,
            labels=self.labels(values, rule) if classes else None,
            lower=lower,
            upper=upper,
            gradients=self.gradients(cells) if wanted.gradients else None,
            warnings=self._warnings(cells, novelties),
            sets=_sets(classes, values, *bounds) if bounds and classes else None,
            novelty=novelties[:, 0] if wanted.novelty else None,
            baseline=baseline,
            contributions=contributions,
            cells=cells,
        )
        if len(groups) == 1:
            return [whole]
        ends = list(accumulate(map(len, groups)))
        return [
            part_of(whole, at, own, self._warnings(own, novelties[at]) if whole.warnings else [])
            for own, at in zip(groups, map(slice, [0, *ends], ends), strict=True)
        ]

    def labels(self, probabilities: Floats, threshold: Threshold | None) -> list[Label]:
        classes = self.classes or ()
        return [classes[at] for at in choose_classes(probabilities, threshold).tolist()]

    def values(self, table: Table) -> Floats:
        """Return only `Prediction.values` for the table."""
        return self.values_of_cells(self.encoding.cells(table))

    @np.errstate(over="ignore", invalid="ignore")
    def values_of_cells(self, cells: Floats) -> Floats:
        return self._in_blocks(lambda block: [self._values(block)], cells)[0]

    @np.errstate(over="ignore", invalid="ignore")
    def answers(self, cells: Floats) -> Answers:
        """Return the predictions together with everything that their uncertainty depends on."""
        x = self._inputs(cells)
        if self.composite:
            return self.composite.answers(cells, x)
        outputs, disagreement = self.ensemble.with_variance(x)
        imputer = self._imputer_for(cells)
        values = self._decoded(outputs, cells)
        unknown = imputer.variances(cells) if imputer else None
        if self.trend and isinstance(self.output, NumericTargets):
            level = self.output.scaled(self.output.decode(outputs))
            drift = TREND_DEVIATION * (self.output.scaled(values) - level)
            unknown = drift * drift if unknown is None else unknown + drift * drift
        return Answers(cells, x, values, disagreement, self._novelty(cells, x), unknown)

    def bounds(self, answers: Answers, quantiles: Floats) -> list[Floats]:
        """Return the intervals' bounds or the class sets. A new label counts as unfamiliar."""
        assert self.uncertainty is not None
        if self._one_hot_columns:
            is_unseen = (answers.cells[:, self._one_hot_columns] == -1).max(axis=1, keepdims=True)
            novelty = np.maximum(answers.novelty, UNSEEN_NOVELTY * is_unseen)
            answers = replace(answers, novelty=novelty)
        ends = self.uncertainty.bounds(answers, quantiles)
        return [self.promises.clipped(end, self.targets) for end in ends]

    def gradients(self, cells: Floats) -> Floats:
        """Return `Prediction.gradients`. Imputed values are treated as constants."""
        return self._in_blocks(lambda block: [self._gradients(block)], cells)[0]

    @cached_property
    def review(self) -> Review:
        return Review(self.features)

    @cached_property
    def explainer(self) -> Explainer:
        return Explainer(background_cells(self.encoding, self.profile), self.encoding.owners)

    def program(self, *, with_bounds: bool) -> Program:
        """Record prediction as a program from the cells to the values.

        With `with_bounds`, the program also takes conformal quantiles and returns the bounds.
        """
        quantiles = len(self.uncertainty.scores) if self.uncertainty else 0
        widths = [len(self.encoding.owners), quantiles][: 1 + with_bounds]
        unmarked = self.encoding.without_markers
        return Program.record(lambda x, *rest: self._answer(unmarked(x), *rest)[1:], *widths)

    def reordered(self, names: Sequence[str]) -> "Model":
        """Return an equivalent model whose features are listed in this order."""
        encoding, inputs = self.encoding.reordered(names)
        novelty = replace(self.novelty, encoding=encoding) if self.novelty else None
        if self.composite:
            composite = replace(self.composite, encoding=encoding)
            return replace(self, encoding=encoding, novelty=novelty, **fields_of(composite))
        members = (member.reordered(inputs) for member in self.members)
        uncertainty = self.uncertainty.reordered(inputs) if self.uncertainty else None
        return replace(
            self,
            encoding=encoding,
            members=tuple(members),
            uncertainty=uncertainty,
            novelty=novelty,
            correction=self.correction.reordered(inputs) if self.correction else None,
            imputer=self.imputer and replace(self.imputer, encoding=encoding),
        )

    def to_document(self) -> Document:
        profile = {name: column.to_document() for name, column in (self.profile or {}).items()}
        held = self.known_rows_held
        return {
            "format_version": FORMAT_VERSION,
            "features": [feature.to_document() for feature in self.features],
            **self.output.to_document(),
            **(
                {"submodels": self.composite.to_document()}
                if self.composite
                else {"members": [member.to_document() for member in self.members]}
            ),
            **({"sharpness": self.sharpness} if self.sharpness else {}),
            **({"correction": self.correction.to_document()} if self.correction else {}),
            **(self.uncertainty.to_document() if self.uncertainty else {}),
            **({"novelty": self.novelty.to_document()} if self.novelty else {}),
            **({"imputation": self.imputer.to_document()} if self.imputer else {}),
            **({"trend": self.trend.to_document()} if self.trend else {}),
            **({"decision": self.threshold.to_document()} if self.threshold else {}),
            **({"relations": [r.to_document() for r in self.relations]} if self.relations else {}),
            **self.promises.to_document(),
            **({"profile": profile} if profile else {}),
            **({"training_rows_held": held} if held is not None and self.center_count else {}),
        }

    @classmethod
    def from_document(cls, document: object) -> "Model":
        """Read a model, checking every shape and number. Raises DocumentError."""
        for kind in cls.__subclasses__():
            if isinstance(document, dict) and kind.document_key in document:
                return kind.from_document(document)
        return cls.from_section(Section(upgrade_document(document)))

    @classmethod
    def from_section(cls, section: Section) -> "Model":
        return read_model(section, cls)

    @cached_property
    def _centers(self) -> list[Floats]:
        parts = (self.correction, *(member.network for member in self.members))
        return [one.centers for one in parts if isinstance(one, Radial)]

    @cached_property
    def _breaches(self) -> Breaches:
        return Breaches(self.relations, self.feature_names)

    @cached_property
    def _reads_codes(self) -> bool:
        widths = (member.network.inputs for member in self.members)
        return not self.composite and max(widths, default=0) > self.encoding.width

    @cached_property
    def _one_hot_columns(self) -> list[int]:
        """The positions of the one-hot features. Only in these is a new label unusual."""
        return [
            at
            for at, f in enumerate(self.features)
            if isinstance(f, CategoricalFeature) and f.effects is None
        ]

    def _threshold(self, probability: float | None, positive: Label | None) -> Threshold | None:
        if probability is None:
            if positive is not None:
                raise PredictionError("invalid_threshold", "Give a threshold with positive.")
            return self.threshold
        if positive is None and self.threshold is not None:
            positive = self.threshold.positive
        if positive is None and self.classes == (0, 1):
            positive = self.classes[1]
        return Threshold.of(self.output, positive, probability)

    def _warnings(self, cells: Floats, novelties: Floats) -> list[Notice]:
        return self.review.warnings(cells) + unfamiliar_warnings(novelties)

    def _imputer_for(self, cells: Floats) -> Imputer | None:
        return self.imputer if self.imputer and self.imputer.is_needed(cells) else None

    def _filled(self, cells: Floats) -> Floats:
        return imputer.filled(cells) if (imputer := self._imputer_for(cells)) else cells

    def _inputs(self, cells: Floats) -> Floats:
        return self.encoding.inputs(self._filled(cells), self._reads_codes)

    def _values(self, cells: Floats) -> Floats:
        if self.composite:
            return self.composite.values(cells)
        return self._decoded(self.ensemble(self._inputs(cells)), cells)

    def _decoded(self, outputs: Floats, cells: Floats) -> Floats:
        if isinstance(self.output, NumericTargets):
            values = self.output.decode(outputs)
            if self.trend is None:
                return values
            return self.output.bounded(self.trend.continued(values, cells, self.encoding))
        imputer = self._imputer_for(cells)
        return imputer.tempered(cells, outputs) if imputer else outputs

    def _novelty(self, cells: Floats, x: Floats) -> Floats:
        novelty = np.isnan(cells[:, :1]) * 0.0 if self.novelty is None else self.novelty(cells, x)
        for at, text in self.encoding.texts.items():
            novelty = np.maximum(novelty, text.novelty(cells[:, self.encoding.text_cells[at]]))
        return np.maximum(novelty, self._breaches(cells)) if self.relations else novelty

    def _answer(self, cells: Floats, quantiles: Floats | None = None) -> list[Floats]:
        """Return the novelty, the values and, if `quantiles` are given, the bounds."""
        if quantiles is None and not self.composite:
            x = self._inputs(cells)
            return [self._novelty(cells, x), self._decoded(self.ensemble(x), cells)]
        answers = self.answers(cells)
        bounds = [] if quantiles is None else self.bounds(answers, quantiles)
        return [answers.novelty, answers.values, *bounds]

    def _gradients(self, cells: Floats) -> Floats:
        if self.composite:
            return self.composite.gradients(cells)
        numeric = [at for at, feature in enumerate(self.features) if feature.type == "numeric"]
        x, first_inputs = self._inputs(cells), [self.encoding.spans[at].start for at in numeric]
        gradients, outputs = self.ensemble.input_gradients(x, first_inputs), self.ensemble(x)
        gradients *= self.encoding.slopes(self._filled(cells))[:, None, numeric]
        gradients *= self.output.slopes(outputs)[:, :, None]
        if self.classes and (imputer := self._imputer_for(cells)):
            return imputer.tempered_gradients(cells, outputs, gradients)
        if self.trend:
            values = self.output.decode(outputs)
            return self.trend.continued_gradients(values, gradients, cells, self.encoding)
        return gradients

    def _in_blocks(
        self, function: Callable[[Floats], list[Floats]], cells: Floats, threads: int = 1
    ) -> list[Floats]:
        blocks = self.encoding.blocks(len(cells))
        if len(blocks) <= 1:
            return function(cells)
        results = list(in_order(lambda block: function(cells[block]), blocks, threads))
        return [np.concatenate(parts) for parts in zip(*results, strict=True)]


def _sets(classes: tuple[Label, ...], probabilities: Floats, within: Floats) -> list[list[Label]]:
    """Return each row's set of classes, with the likeliest class first."""
    orders = np.argsort(-probabilities, axis=1, kind="stable").tolist()
    rows = zip(orders, within.tolist(), strict=True)
    return [[classes[at] for at in order if is_within[at]] for order, is_within in rows]
