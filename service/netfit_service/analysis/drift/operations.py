import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

from netfit_engine import Drift, PredictionError, measure_drift
from netfit_engine.host import Feature, Tally, drift_of, profile_of
from netfit_service.analysis.drift.schemas import ColumnDrift, DriftBin, DriftReport, DriftScore
from netfit_service.datasets import operations as datasets
from netfit_service.db import Database
from netfit_service.errors import ProblemError
from netfit_service.models import operations as models
from netfit_service.models.loaded import LoadedModel
from netfit_service.models.outline import shown
from netfit_service.models.schemas import ModelIdentity
from netfit_service.models.scores import tested_scores
from netfit_service.serving.stored import load_for
from netfit_service.serving.task import bounded, located
from netfit_service.serving.traffic.monitor import Monitor

# A score has fallen if it is below the test score by more than LEAST_FALL, and by more than
# STANDARD_ERRORS standard errors of the difference.
LEAST_FALL, STANDARD_ERRORS = 0.05, 3


def of_dataset(database: Database, loaded: LoadedModel, dataset_id: str) -> DriftReport:
    with _refusals():
        profile_of(loaded.model)
        table = load_for(database, loaded.model, dataset_id, targets="optional")
        drift = measure_drift(loaded.model, table)
    tested = tested_scores(models.describe(database, loaded.id).metrics) or {}
    report = _report(loaded, drift, _score(loaded, drift.metrics, tested))
    warnings = located(drift.warnings, datasets.load_lines(database, dataset_id))
    return report.model_copy(update={"warnings": bounded(warnings)})


def recent_traffic(monitor: Monitor, loaded: LoadedModel, hours: int) -> Tally | None:
    with _refusals():
        profile_of(loaded.model)
    monitor.merge()
    return monitor.recent(loaded.id, hours)


def of_traffic(loaded: LoadedModel, tally: Tally | None) -> DriftReport:
    return _report(loaded, drift_of(loaded.model, tally) if tally else Drift(0, [], None), None)


@contextmanager
def _refusals() -> Iterator[None]:
    try:
        yield
    except PredictionError as error:
        status = 409 if error.code == "drift_unavailable" else 422
        raise ProblemError(status, error.code, error.message) from None


def _report(loaded: LoadedModel, drift: Drift, score: DriftScore | None) -> DriftReport:
    features = {feature.name: feature for feature in loaded.model.features}
    columns = [
        ColumnDrift(
            **vars(column) | {"bins": [_bin(features[column.name], vars(b)) for b in column.bins]}
        )
        for column in drift.columns
    ]
    return DriftReport(
        model=ModelIdentity(id=loaded.id, name=loaded.name, version=loaded.version),
        rows=drift.rows,
        drifted=drift.drifted or bool(score and score.fell),
        columns=columns,
        unfamiliar=drift.unfamiliar,
        unknown_classes=drift.unknown_classes,
        score=score,
        metrics=drift.metrics,
        warnings=[],
    )


def _bin(feature: Feature, fields: dict[str, Any]) -> DriftBin:
    return DriftBin(**fields | {end: shown(feature, fields[end]) for end in ("low", "high")})


def _score(
    loaded: LoadedModel, scores: dict[str, Any] | None, tested: dict[str, Any]
) -> DriftScore | None:
    if scores is None:
        return None
    # A decision threshold gives up accuracy on purpose, so such a model is compared by ROC AUC.
    metric: Literal["r2", "accuracy", "roc_auc"] = (
        "roc_auc" if loaded.model.threshold else "accuracy" if loaded.model.classes else "r2"
    )
    value, test = scores.get(metric), tested.get(metric)
    luck = math.hypot(_standard_error(scores, metric), _standard_error(tested, metric))
    least = max(LEAST_FALL, STANDARD_ERRORS * luck)
    fell = value is not None and test is not None and test - value > least
    return DriftScore(metric=metric, value=value, test=test, fell=fell)


def _standard_error(scores: dict[str, Any], metric: str) -> float:
    """Return the metric's standard error, or the largest one if there are several targets."""
    each = scores.get("per_target", {"": scores}).values()
    return float(max(one.get("standard_errors", {}).get(metric) or 0.0 for one in each))
