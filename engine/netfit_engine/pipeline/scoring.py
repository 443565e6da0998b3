"""The end of training: a model's last parts, and its scores beside a baseline's."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from netfit_engine.common.errors import TrainingError
from netfit_engine.common.notices import Notice
from netfit_engine.common.positions import union
from netfit_engine.families.registry import LINEAR_MODEL
from netfit_engine.model.model import Model
from netfit_engine.pipeline.result import HeldOutValues
from netfit_engine.pipeline.trainer import LeftOut
from netfit_engine.postprocess.intervals import calibrate_process, learn_noise, learn_uncertainty
from netfit_engine.postprocess.leaks import leak_warnings
from netfit_engine.postprocess.novelty import learn_novelty
from netfit_engine.postprocess.profile import learn_profile
from netfit_engine.postprocess.ridge import ridge_out_of_fold
from netfit_engine.postprocess.threshold import choose_threshold
from netfit_engine.postprocess.weaknesses import capped_category_warnings, score_warnings
from netfit_engine.preparation.cores import ONE_CORE, Cores
from netfit_engine.preparation.pilot import Pilot
from netfit_engine.preparation.predicted import Predicted
from netfit_engine.preparation.prepared import Prepared
from netfit_engine.validation.metrics import BY_CLASS, Metrics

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
    cores: Cores = ONE_CORE,
) -> Conclusion:
    """Gives the final model all that it has beside its networks, and scores it.

    `predicted` are by part, from `scored`, which differs from `final` after a refit. `held_out`
    are for rows that shaped the model, each from networks that did not learn from it. A
    Gaussian process is calibrated by the rows that it `left_out` in turn.
    """
    examples, partition = prepared.examples, prepared.partition
    decision, threshold, doubts = examples.spec.decision, None, list[Notice]()
    if decision is not None:
        threshold, doubts = choose_threshold(decision, final.output, examples, held_out)
    deciding, trained_on = replace(scored, threshold=threshold), predicted["train"]
    learned = union(partition.train, partition.validation)
    learned = learned if final is scored else prepared.everything.train
    works: list[Callable[[], Any]] = [
        partial(learn_novelty, final.encoding, examples, learned),
        lambda: () if left_out else learn_noise(final, examples, trained_on, held_out, calibration),
        partial(_metrics, prepared, deciding, predicted),
        lambda: (learn_profile(final, examples), leak_warnings(examples, partition.train)),
    ]
    novelty, noise, metrics, (profile, leaks) = cores.each(works, len(examples))
    model = replace(final, novelty=novelty, threshold=threshold, profile=profile)
    uncertainty = (
        calibrate_process(model, examples, left_out)
        if left_out
        else learn_uncertainty(model, examples, noise, trained_on, calibration)
    )
    warnings = [
        *capped_category_warnings(final, examples),
        *leaks,
        *score_warnings(model, metrics),
        *doubts,
        *([_REFITTED] if final is not scored else []),
    ]
    unseen = Predicted.pooled([predicted["validation"], predicted["test"]])
    if not len(unseen.rows):
        unseen = predicted.get("cross_validation", unseen)
    model = replace(model, uncertainty=uncertainty)
    return Conclusion(
        model, metrics, warnings, HeldOutValues(examples.positions[unseen.rows], unseen.values)
    )


def _metrics(
    prepared: Prepared, model: Model, predicted: dict[str, Predicted]
) -> dict[str, Metrics | None]:
    metrics = {part: found.metrics(model, prepared.examples) for part, found in predicted.items()}
    _add_baseline(prepared, model, metrics)
    return metrics


def _add_baseline(prepared: Prepared, model: Model, metrics: dict[str, Metrics | None]) -> None:
    """A linear model's scores, on the rows of the part that is most to be trusted."""
    examples, partition = prepared.examples, prepared.partition
    learned = union(partition.train, partition.validation)
    trials = {
        "test": [(learned, partition.test)],
        "cross_validation": [
            (union(fold.train, fold.validation), fold.test) for fold in prepared.folds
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
    found = Predicted.pooled(predicted).metrics(model, examples) or {}
    baseline = {name: figure for name, figure in found.items() if name not in BY_CLASS}
    scores["baseline"] = {"model": "linear", **baseline}


def check_finite(model: Model, trained_on: Predicted) -> None:
    parameters = (member.network.parameters() for member in model.members)
    if not all(np.isfinite(array).all() for array in (trained_on.values, *parameters)):
        raise TrainingError(
            "diverged", "The trained network overflows. Keep the default scaling and optimizer."
        )
