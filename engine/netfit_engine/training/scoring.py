"""How good a trained model is: its scores on each part, its errors, and what to warn of."""

import sys
from dataclasses import dataclass, replace

import numpy as np

from netfit_engine.common.arrays import Floats, Integers
from netfit_engine.common.errors import TrainingError
from netfit_engine.common.notices import Notice, listing
from netfit_engine.data.features import MOST_LEVELS, CategoricalFeature
from netfit_engine.data.table import summarize
from netfit_engine.data.targets import ClassTarget
from netfit_engine.data.treatments import MOST_ONE_HOT
from netfit_engine.model.model import Model
from netfit_engine.model.uncertainty import ConstantWidth, Uncertainty
from netfit_engine.training.examples import Examples
from netfit_engine.training.metrics import Metrics, score

# Enough for intervals up to 99.9%, and small beside the weights.
MOST_HELD_OUT_ERRORS = 2000
# An R² below this is within the luck of a constant prediction.
LEAST_USEFUL_R2 = 0.01
_REFITTED = Notice(
    "refitted",
    "The model was trained again on all rows. Metrics and intervals are from before that.",
)


@dataclass(frozen=True)
class Predicted:
    """What models predicted for some of the examples, as from `Model.values`."""

    rows: Integers
    values: Floats

    @classmethod
    def of(cls, model: Model, examples: Examples, rows: Integers) -> "Predicted":
        values = model.values(examples.part(rows).table)
        return cls(rows, values)

    @classmethod
    def pooled(cls, parts: list["Predicted"]) -> "Predicted":
        return cls(
            np.concatenate([p.rows for p in parts]), np.concatenate([p.values for p in parts])
        )

    def only(self, rows: Integers) -> "Predicted":
        is_kept = np.isin(self.rows, rows)
        return Predicted(self.rows[is_kept], self.values[is_kept])

    def as_from(self, before: Model, after: Model) -> "Predicted":
        """What the same outputs come to once the model's targets are finished."""
        if isinstance(before.output, ClassTarget):
            return self
        return Predicted(self.rows, after.output.decode(before.output.scaled(self.values)))

    def metrics(self, model: Model, examples: Examples) -> Metrics | None:
        if len(self.rows) == 0:
            return None
        weights = None if examples.weights is None else examples.weights[self.rows]
        return score(
            model.output, model.output.actual(examples.table)[self.rows], self.values, weights
        )

    def uncertainty(self, model: Model, examples: Examples) -> Uncertainty | None:
        """A random sample calibrates as validly as all rows do."""
        if len(self.rows) == 0 or model.classes is not None:
            return None
        kept = np.random.default_rng(0).permutation(len(self.rows))[:MOST_HELD_OUT_ERRORS]
        actual = model.output.actual(examples.table)[self.rows[kept]]
        # A prediction that overflowed is as wrong as can be.
        errors = np.nan_to_num(np.abs(self.values[kept] - actual), nan=sys.float_info.max)
        return ConstantWidth(np.sort(errors.T))


def conclude(
    scored: Model,
    final: Model,
    examples: Examples,
    predicted: dict[str, Predicted],
    calibration: Predicted,
) -> tuple[Model, dict[str, Metrics | None], list[Notice]]:
    """The final model with its held-out errors, the metrics by part, and the warnings.

    `predicted` are those of `scored`, which differs from `final` after a refit on the test rows.
    """
    metrics = {part: found.metrics(scored, examples) for part, found in predicted.items()}
    warnings = [
        *_capped_category_warnings(final, examples),
        *_weak_model_warnings(metrics),
        *([_REFITTED] if final is not scored else []),
    ]
    return replace(final, uncertainty=calibration.uncertainty(scored, examples)), metrics, warnings


def check_finite(model: Model, trained_on: Predicted) -> None:
    parameters = (member.network.parameters() for member in model.members)
    if not all(np.isfinite(array).all() for array in (trained_on.values, *parameters)):
        raise TrainingError(
            "diverged", "The trained network overflows. Keep the default scaling and optimizer."
        )


def _weak_model_warnings(metrics: dict[str, Metrics | None]) -> list[Notice]:
    """Judged by the rows that training saw least of, among those whose targets vary."""
    parts = ("cross_validation", "test", "validation", "train")
    scored = [(part, found) for part in parts if (found := metrics.get(part))]
    part, scores = next((one for one in scored if _has_varied_targets(one[1])), scored[0])
    if "confusion" in scores:
        counts = np.array(scores["confusion"])
        is_weak, baseline = counts.trace() <= counts.sum(axis=1).max(), "the commonest class"
    else:
        is_weak, baseline = (scores["r2"] or 0.0) < LEAST_USEFUL_R2, "the mean"
    message = (
        f"By its {part} scores the model is no better than always predicting {baseline}. "
        "The inputs may not determine the target, or training may have ended too soon."
    )
    return [Notice("no_better_than_baseline", message)] if is_weak else []


def _has_varied_targets(scores: Metrics) -> bool:
    """Where they do not vary, no model can beat a constant."""
    return scores["roc_auc" if "confusion" in scores else "r2"] is not None


def _capped_category_warnings(model: Model, examples: Examples) -> list[Notice]:
    capped = [
        feature.name
        for feature in model.features
        if isinstance(feature, CategoricalFeature)
        and len(feature.categories)
        == (most := MOST_ONE_HOT if feature.effects is None else MOST_LEVELS)
        and summarize(feature.name, examples.table[feature.name]).distinct > most
    ]
    message = (
        f"Only the commonest categories of {listing(capped)} are told apart: {MOST_ONE_HOT}, or "
        f"{MOST_LEVELS:,} under the transform effects. The others count as one."
    )
    column = capped[0] if len(capped) == 1 else None
    return [Notice("categories_capped", message, column, len(capped))] if capped else []
