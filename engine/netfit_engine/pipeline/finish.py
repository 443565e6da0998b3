"""The last step of every job: gives a model all that it has beside its networks, and scores it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from netfit_engine.common.arrays import Integers
from netfit_engine.common.errors import TrainingError
from netfit_engine.common.notices import Notice
from netfit_engine.common.resources import Cores
from netfit_engine.model.model import Model
from netfit_engine.pipeline.result import HeldOutValues
from netfit_engine.pipeline.stages import FIRST, Stages
from netfit_engine.pipeline.trained import Trained
from netfit_engine.planning.examples import Examples
from netfit_engine.planning.promises import promises_of
from netfit_engine.planning.spec import AutoModel, Extrapolation
from netfit_engine.postprocess.baseline import baseline_metrics
from netfit_engine.postprocess.imputation import learn_imputer
from netfit_engine.postprocess.intervals import calibrate_process, learn_noise, learn_uncertainty
from netfit_engine.postprocess.leaks import leak_warnings
from netfit_engine.postprocess.novelty import learn_novelty
from netfit_engine.postprocess.profile import learn_profile
from netfit_engine.postprocess.relations import find_relations
from netfit_engine.postprocess.threshold import choose_threshold
from netfit_engine.postprocess.weaknesses import capped_category_warnings, score_warnings
from netfit_engine.preparation.encoder import has_amounts
from netfit_engine.preparation.extrapolation import (
    MOST_SCORED,
    choose_extrapolation,
    levelled,
    with_balanced_total,
    with_natural_ends,
    with_unbiased_mean,
)
from netfit_engine.preparation.predicted import Predicted
from netfit_engine.preparation.trend import learn_trend
from netfit_engine.validation.metrics import Metrics
from netfit_engine.validation.splits import Partition

# A mix's training score is taken on at most this many rows.
MOST_TRAINING_SCORED = 20_000
# This many rows, or groups of rows, calibrate the intervals before any show how the errors vary.
FEWEST_TO_CALIBRATE, FEWEST_GROUPS = 100, 400


def extrapolation_of(trained: Trained) -> Extrapolation:
    examples, errors = trained.examples, _errors(trained)
    return choose_extrapolation(trained.model, examples, trained.learned, errors, trained.validated)


def with_final_columns(
    trained: Trained, extrapolation: Extrapolation, parent: Model | None, threads: int = 1
) -> Trained:
    """Return it with its targets' means corrected, and ready for gaps and distant rows."""
    before, examples, learned = trained.model, trained.examples, trained.learned
    errors = _errors(trained)
    unseen = trained.validated if len(trained.validated.rows) else trained.tested or errors
    after = with_unbiased_mean(before, examples, errors)
    if parent is None and has_amounts(examples.part(learned)):
        after = with_balanced_total(after, examples, learned, threads)
    after = with_natural_ends(after, examples, learned, unseen)
    clocks = [name for name in after.feature_names if examples.spec.treatment(name) == "trend"]
    for name in [parent.trend.feature] if parent and parent.trend else clocks:
        after = replace(after, trend=learn_trend(examples.part(learned), name, only_clear=False))
    after = levelled(after, examples, learned) if extrapolation == "level" else after
    promises = promises_of(examples)
    after = replace(after, promises=promises, output=promises.held(after.output))
    after = replace(after, imputer=learn_imputer(after, examples, learned))
    validated = trained.validated.as_from(before, after)
    tested = trained.tested and trained.tested.as_from(before, after)
    return replace(trained, model=after, validated=validated, tested=tested)


def _errors(trained: Trained) -> Predicted:
    """Return held-out predictions or, for a Gaussian process or without any, training ones."""
    if len(trained.validated.rows) and not trained.left_out:
        return trained.validated
    rows = trained.learned[:: 1 + len(trained.learned) // MOST_SCORED]
    return Predicted.of(trained.model, trained.examples, rows)


@dataclass(frozen=True)
class Finish:
    """`scored` is the first stage's model, and `final` the same or its refit.

    `folds` has the models of a cross-validation, if there was one.
    """

    stages: Stages
    cores: Cores
    scored: Trained
    folds: Sequence[Trained]
    final: Trained

    def model_and_scores(self) -> tuple[Model, dict[str, Metrics | None], list[Notice]]:
        examples, model, predicted = self.final.examples, self.final.model, self._predicted
        self._check_finite()
        threshold, doubts, validated = None, list[Notice](), self.scored.validated
        if (decision := examples.spec.decision) is not None:
            threshold, doubts = choose_threshold(decision, model.output, examples, validated)
        calibration, learned = self._calibration, self._learned
        # Rows that are left out one by one say nothing of how later rows are predicted.
        is_later = examples.spec.split.is_ordered and len(calibration.rows)
        left_out = None if is_later else self.scored.left_out
        noise_of = partial(learn_noise, model, examples, predicted["train"], validated, calibration)
        works: list[Callable[[], Any]] = [
            partial(learn_novelty, model.encoding, examples, learned),
            tuple if left_out else noise_of,
            partial(self._metrics, replace(self.scored.model, threshold=threshold)),
            lambda: (learn_profile(model, examples), leak_warnings(examples, self._training_rows)),
        ]
        novelty, noise, metrics, (profile, leaks) = self.cores.each(works, len(examples))
        model = replace(model, relations=find_relations(model.encoding, examples, learned))
        model = replace(model, novelty=novelty, threshold=threshold, profile=profile)
        uncertainty = (
            calibrate_process(model, examples, left_out)
            if left_out
            else learn_uncertainty(model, examples, noise, self._training_rows, calibration)
        )
        warnings = [*capped_category_warnings(model, examples), *leaks]
        warnings += [*score_warnings(model, metrics, self._earlier_mean_scores()), *doubts]
        return replace(model, uncertainty=uncertainty), metrics, warnings

    @cached_property
    def partition(self) -> Partition:
        """Each row's part, as the user is told it. One that was scored out of fold is `test`."""
        if (tested := self.scored.tested) is not None:
            others = np.setdiff1d(self.scored.learned, tested.rows, assume_unique=True)
            return Partition(others, others[:0], tested.rows)
        is_raced = self._examples.spec.mixes and self._examples.spec.split.validation
        return self.stages.get(FIRST).folds[0] if is_raced else self.stages.prepared.partition

    @property
    def held_out(self) -> HeldOutValues:
        predicted, tested = self._predicted, self._predicted["test"]
        unseen = Predicted.pooled([predicted["validation"].without(tested.rows), tested])
        if not len(unseen.rows):
            unseen = predicted.get("cross_validation", unseen)
        return HeldOutValues(self._examples.positions[unseen.rows], unseen.values)

    @property
    def comparable(self) -> HeldOutValues | None:
        """A mix that is tested on later rows has also predicted random ones out of fold."""
        spec, validated = self._examples.spec, self.scored.validated
        if not (spec.mixes and spec.split.is_ordered and self.stages.parent is None):
            return None
        return HeldOutValues(self._examples.positions[validated.rows], validated.values)

    @property
    def _examples(self) -> Examples:
        return self.stages.prepared.examples

    @property
    def _training_rows(self) -> Integers:
        return self.scored.learned if self.scored.tested else self.partition.train

    @property
    def _learned(self) -> Integers:
        is_refitted = self.final is not self.scored
        return self.final.learned if is_refitted else self.stages.prepared.partition.learning

    @cached_property
    def _predicted(self) -> dict[str, Predicted]:
        """The predictions behind each part's scores."""
        scored, examples, spec = self.scored, self._examples, self._examples.spec
        predict = partial(Predicted.of, examples=examples, threads=self.cores.resources.threads)
        train, validated = self._training_rows, scored.validated
        if spec.mixes:
            train = train[:: 1 + len(train) // MOST_TRAINING_SCORED]
        is_out_of_fold = scored.tested and spec.split.validation
        predicted = {
            "train": predict(scored.model, rows=train),
            "validation": validated
            if is_out_of_fold
            else validated.only(self.partition.validation),
            "test": scored.tested or predict(scored.model, rows=self.partition.test),
        }
        pairs = zip(self.folds, self.stages.partitions[1:], strict=False)
        if of_folds := [predict(trained.model, rows=fold.test) for trained, fold in pairs]:
            predicted["cross_validation"] = Predicted.pooled(of_folds)
        elif isinstance(spec.model, AutoModel) and spec.split.folds:
            predicted["cross_validation"] = validated
        return predicted

    @property
    def _calibration(self) -> Predicted:
        """The rows that set the width of the intervals, and that have shaped nothing else."""
        if (tested := self.scored.tested) is not None:
            if self._examples.classes:
                return tested
            # The other half is left for learning how the size of the errors varies.
            units = np.random.default_rng(0).permutation(
                np.unique(self._examples.units[tested.rows])
            )
            fewest = FEWEST_TO_CALIBRATE if len(units) == len(tested.rows) else FEWEST_GROUPS
            kept = units[: max(len(units) // 2, fewest)]
            return tested.only(np.flatnonzero(np.isin(self._examples.units, kept)))
        parts = ("test", "cross_validation") if self.folds else ("test",)
        return Predicted.pooled([self._predicted[part] for part in parts])

    def _metrics(self, model: Model) -> dict[str, Metrics | None]:
        """Return the scores by part. The most trustworthy part also gets those of a baseline."""
        examples, partition, prepared = self._examples, self.partition, self.stages.prepared
        metrics = {part: found.metrics(model, examples) for part, found in self._predicted.items()}
        parts = {
            "test": self._test_parts(),
            "cross_validation": [(fold.learning, fold.test) for fold in prepared.folds],
            "validation": [(partition.train, partition.validation)],
            "train": [(partition.train, partition.train)],
        }
        part, scores = next((part, found) for part in parts if (found := metrics.get(part)))
        scores["baseline"] = baseline_metrics(model, self.scored.examples, parts[part])
        return metrics

    def _earlier_mean_scores(self) -> Metrics | None:
        """In time, the test rows' own mean could not have been known."""
        examples, model, tested = self._examples, self.scored.model, self._predicted["test"]
        if examples.classes or not examples.spec.split.is_ordered:
            return None
        mean = model.output.actual(examples.table)[self.scored.learned].mean(axis=0)
        return Predicted(tested.rows, np.tile(mean, (len(tested.rows), 1))).metrics(model, examples)

    def _test_parts(self) -> list[tuple[Integers, Integers]]:
        if self.scored.tested is None:
            return [(self.partition.learning, self.partition.test)]
        folds = self.stages.get(FIRST).folds
        if not self._examples.spec.mixes:
            folds = self.stages.prepared.order.inner_folds(self.scored.learned)
        tested = (fold for fold in folds if fold.validation[0] in self.partition.test)
        return [(fold.train, fold.validation) for fold in tested]

    def _check_finite(self) -> None:
        arrays = [member.network.parameters() for member in self.final.model.members]
        arrays.append(self._predicted["train"].values)
        if self.final is not self.scored:
            final, threads = self.final, self.cores.resources.threads
            arrays.append(Predicted.of(final.model, final.examples, self._learned, threads).values)
        if not all(np.isfinite(array).all() for array in arrays):
            message = "The trained network overflows. Keep the default scaling and optimizer."
            raise TrainingError("diverged", message)
