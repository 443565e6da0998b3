"""Scoring two models on the same rows of a dataset."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from netfit_engine import Model, PredictionError, Table
from netfit_engine.host import Floats, listing, scorable_rows, score, take
from netfit_service.analysis.exposure import Exposure, exposure_of
from netfit_service.analysis.schemas import Compared, Comparison, ComparisonRequest
from netfit_service.db import Database
from netfit_service.errors import Notice, ProblemError, invalid_field
from netfit_service.models.loaded import LoadedModel
from netfit_service.models.outline import differences, outline_of
from netfit_service.models.schemas import Metric
from netfit_service.models.scores import choose_metric, is_worse
from netfit_service.serving.stored import load_for


def scores_of(
    model: Model, table: Table, values: Floats | None = None, weights: Floats | None = None
) -> dict[str, Any]:
    """Of `values`, which are by default the model's own predictions."""
    try:
        values = model.values(table) if values is None else values
    except PredictionError as error:
        raise ProblemError(422, error.code, error.message) from None
    return score(
        model.output, model.output.actual(table), values, weights, threshold=model.threshold
    )


@dataclass(frozen=True)
class _Side:
    loaded: LoadedModel
    table: Table
    exposure: Exposure

    def scored(self, metric: Metric, rows: Any) -> Compared:
        metrics = scores_of(self.loaded.model, take(self.table, rows))
        return Compared(
            id=self.loaded.id,
            name=self.loaded.name,
            version=self.loaded.version,
            score=metrics[metric],
            metrics=metrics,
            may_have_seen_rows=self.exposure.seen[rows].any() or not self.exposure.is_complete,
        )


def load_comparison(
    database: Database, first: LoadedModel, second: LoadedModel, request: ComparisonRequest
) -> Callable[[], Comparison]:
    """The comparison with its rows, for another process to run."""
    one, other = (outline_of(loaded.model) for loaded in (first, second))
    if (one.task, one.targets) != (other.task, other.targets):
        message = (
            f"{first.ref} is a {one.task} of {listing(one.targets)}, and {second.ref} a "
            f"{other.task} of {listing(other.targets)}. Compare models that predict the same."
        )
        raise invalid_field("against", message)
    metric = choose_metric(request.metric, one.task, len(one.targets), "metric")
    sides = []
    for loaded in (first, second):
        table = load_for(database, loaded.model, request.dataset_id)
        sides.append(_Side(loaded, table, exposure_of(database, loaded.id, table)))
    warnings = []
    if changes := differences(other, one):
        message = f"Unlike {second.ref}, {first.ref} {changes}."
        warnings.append(Notice(code="schema_changed", message=message))
    return partial(_compare, sides, metric, request.dataset_id, warnings)


def _compare(
    sides: list[_Side], metric: Metric, dataset_id: str, warnings: list[Notice]
) -> Comparison:
    rows = np.logical_and(*(scorable_rows(side.loaded.model, side.table) for side in sides))
    if not rows.any():
        raise ProblemError(422, "no_target", "No row has a target that both can be scored on.")
    if dropped := np.count_nonzero(~rows):
        message = "Rows with no target, or with a class unknown to either model, were left out."
        warnings.append(Notice(code="rows_dropped", message=message, count=dropped))
    model, against = (side.scored(metric, rows) for side in sides)
    better: Any = None
    if model.score is not None and against.score is not None:
        if is_worse(metric, model.score, against.score):
            better = "against"
        elif is_worse(metric, against.score, model.score):
            better = "model"
    return Comparison(
        dataset_id=dataset_id,
        rows=np.count_nonzero(rows),
        metric=metric,
        better=better,
        model=model,
        against=against,
        warnings=warnings,
    )
