"""How good a trained model is: its scores on each part, its errors, and what to warn of."""

from dataclasses import dataclass, replace

import numpy as np

from netfit_engine.common.errors import TrainingError
from netfit_engine.common.notices import Notice, listing
from netfit_engine.data.features import MOST_LEVELS, CategoricalFeature
from netfit_engine.data.table import summarize
from netfit_engine.data.treatments import MOST_ONE_HOT
from netfit_engine.families.registry import LINEAR_MODEL
from netfit_engine.model.model import Model
from netfit_engine.training.calibration import calibrate_process, learn_uncertainty
from netfit_engine.training.examples import Examples
from netfit_engine.training.familiarity import learn_novelty
from netfit_engine.training.leaks import leak_warnings
from netfit_engine.training.metrics import Metrics
from netfit_engine.training.pilot import Pilot
from netfit_engine.training.predicted import Predicted
from netfit_engine.training.preparation import Prepared
from netfit_engine.training.result import HeldOutValues
from netfit_engine.training.ridge import ridge_out_of_fold
from netfit_engine.training.trainer import LeftOut

# An R² below this is within the luck of a constant prediction.
LEAST_USEFUL_R2 = 0.01
BASELINE_ROWS = 5000
_REFITTED = Notice(
    "refitted",
    "The model was trained again on all rows. Metrics and intervals are from before that.",
)


@dataclass(frozen=True)
class Conclusion:
    model: Model
    metrics: dict[str, Metrics | None]
    warnings: list[Notice]
    held_out: HeldOutValues


def conclude(
    prepared: Prepared,
    scored: Model,
    final: Model,
    predicted: dict[str, Predicted],
    held_out: Predicted,
    calibration: Predicted,
    left_out: LeftOut | None = None,
) -> Conclusion:
    """Gives the final model its uncertainty and novelty, and scores it beside a baseline.

    `predicted` are by part, from `scored`, which differs from `final` after a refit. `held_out`
    are for rows that shaped the model, each from networks that did not learn from it. A
    Gaussian process is calibrated by the rows that it `left_out` in turn.
    """
    examples, partition = prepared.examples, prepared.partition
    metrics = {part: found.metrics(scored, examples) for part, found in predicted.items()}
    _add_baseline(prepared, scored, metrics)
    learned = np.union1d(partition.train, partition.validation)
    novelty = learn_novelty(
        final.encoding, examples, learned if final is scored else prepared.everything.train
    )
    model = replace(final, novelty=novelty)
    uncertainty = (
        calibrate_process(model, examples, left_out)
        if left_out
        else learn_uncertainty(model, examples, predicted["train"], held_out, calibration)
    )
    warnings = [
        *_capped_category_warnings(final, examples),
        *leak_warnings(examples, partition.train),
        *_weak_model_warnings(metrics),
        *([_REFITTED] if final is not scored else []),
    ]
    unseen = Predicted.pooled([predicted["validation"], predicted["test"]])
    model = replace(model, uncertainty=uncertainty)
    return Conclusion(
        model, metrics, warnings, HeldOutValues(examples.positions[unseen.rows], unseen.values)
    )


def _add_baseline(prepared: Prepared, model: Model, metrics: dict[str, Metrics | None]) -> None:
    """A linear model's scores, on the rows of the part that is most to be trusted."""
    examples, partition = prepared.examples, prepared.partition
    learned = np.union1d(partition.train, partition.validation)
    trials = {
        "test": [(learned, partition.test)],
        "cross_validation": [
            (np.union1d(fold.train, fold.validation), fold.test) for fold in prepared.folds
        ],
        "validation": [(partition.train, partition.validation)],
        "train": [(partition.train, partition.train)],
    }
    predicted = []
    if examples.spec.split.leave_one_out:
        # Pilots for its folds would take as long as the Gaussian process itself.
        predicted.append(ridge_out_of_fold(model, examples, prepared.order.inner_folds(learned)))
        trials["test"] = []
    part, scores = next((part, found) for part in trials if (found := metrics.get(part)))
    for train, judging in trials[part]:
        pilot = Pilot(examples, train[:: 1 + len(train) // BASELINE_ROWS], judging)
        predicted.append(
            Predicted(
                judging, pilot.predict(LINEAR_MODEL, examples.spec.transforms, levels=False)[1]
            )
        )
    baseline = Predicted.pooled(predicted).metrics(model, examples) or {}
    baseline.pop("confusion", None)
    scores["baseline"] = {"model": "linear", **baseline}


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
