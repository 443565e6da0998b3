"""Warns about the weaknesses of a trained model."""

import numpy as np

from netfit_engine.common.notices import Notice, listing
from netfit_engine.model.model import Model
from netfit_engine.planning.examples import Examples
from netfit_engine.preprocess.features import MOST_LEVELS, CategoricalFeature
from netfit_engine.preprocess.treatments import MOST_ONE_HOT
from netfit_engine.table.columns import summarize
from netfit_engine.validation.metrics import Metrics

# An R² below this is within sampling error of a constant prediction.
LEAST_USEFUL_R2 = 0.01
# A class is neglected if it has at least FEWEST_ROWS rows, and is predicted less than SELDOM times
# as often as it occurs.
FEWEST_ROWS, SELDOM = 5, 0.25


def score_warnings(
    model: Model, metrics: dict[str, Metrics | None], constant: Metrics | None
) -> list[Notice]:
    """Return warnings if the model is no better than a baseline, or neglects a rare class.

    `metrics` holds the scores of each part of the split. The baseline is compared on the part that
    influenced training least, among those whose targets vary. `constant` has the scores that the
    mean of the earlier rows gets on the test rows, if those are later ones.
    """
    parts = ("cross_validation", "test", "validation", "train")
    scored = [(part, found) for part in parts if (found := metrics.get(part))]
    part, scores = next((one for one in scored if _has_varied_targets(one[1])), scored[0])
    weak = _weak_model_warnings(model, part, scores, constant or {})
    return [*weak, *_rare_class_warnings(model, scored)]


def _has_varied_targets(scores: Metrics) -> bool:
    """Return whether the targets vary. If they do not, no model can beat a constant."""
    return scores["roc_auc" if "confusion" in scores else "r2"] is not None


def _weak_model_warnings(
    model: Model, part: str, scores: Metrics, constant: Metrics
) -> list[Notice]:
    if model.classes is None:
        unexplained, of_mean = (1 - (one.get("r2") or 0.0) for one in (scores, constant))
        is_weak = unexplained > (1 - LEAST_USEFUL_R2) * of_mean
        baseline = "always predicting the mean"
    else:
        # A good model may never predict a rare class, and a threshold gives up accuracy on purpose.
        margin = 2 * (scores["standard_errors"]["roc_auc"] or 0.0)
        is_weak, baseline = (scores["roc_auc"] or 0.0) <= 0.5 + margin, "ranking rows by chance"
    message = (
        f"By its {part} scores the model is no better than {baseline}. "
        "The inputs may not determine the target, or training may have ended too soon."
    )
    return [Notice("no_better_than_baseline", message)] if is_weak else []


def _rare_class_warnings(model: Model, scored: list[tuple[str, Metrics]]) -> list[Notice]:
    if model.classes is None or model.threshold is not None:
        return []
    unseen = [scores for part, scores in scored if part != "train"] or [scored[-1][1]]
    counts = np.sum([scores["confusion"] for scores in unseen], axis=0)
    actual, predicted = counts.sum(axis=1), counts.sum(axis=0)
    is_rare = (actual >= FEWEST_ROWS) & (actual < actual.max() / 2)
    rare = [model.classes[at] for at in np.flatnonzero(is_rare & (predicted < SELDOM * actual))]
    message = (
        f"The model almost never predicts {listing(rare)}, since a rare class is seldom the "
        "likeliest. To find its rows, give the job a decision: the class as positive, and a "
        "recall or the costs of mistakes."
    )
    return [Notice("rare_class", message, model.targets[0], len(rare))] if rare else []


def capped_category_warnings(model: Model, examples: Examples) -> list[Notice]:
    """Return a warning that names the features with more categories than the model keeps."""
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
