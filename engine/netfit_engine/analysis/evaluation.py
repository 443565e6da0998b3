"""A model's scores on a table, and how much it relies on each input."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from netfit_engine.analysis.scored import ScoredRows
from netfit_engine.analysis.segments import Segment, segments_by, weakest_segments
from netfit_engine.common.arrays import Floats, Mask
from netfit_engine.common.errors import PredictionError
from netfit_engine.common.notices import Notice, listing
from netfit_engine.model.model import Model
from netfit_engine.preprocess.targets import ClassTarget
from netfit_engine.table.columns import Label, Table, row_count, take
from netfit_engine.table.frames import Frame, as_table
from netfit_engine.validation.metrics import SMALLEST_PROBABILITY, Metrics, score

# Permutation importance is averaged over this many rows. A larger table is sampled, and the rows of
# a smaller one are repeated.
SHUFFLED_ROWS = 4000
USUAL_INTERVAL = 0.9
# Each feature costs a pass through all weights, so a large model gets fewer rows.
MOST_OPERATIONS, FEWEST_SHUFFLED_ROWS = 4 * 10**10, 100


@dataclass(frozen=True)
class Evaluation:
    """A model's scores on a table.

    `importance` is each feature's share of the total error added by shuffling one feature at a time
    (permutation importance). `importance_by_target` has the same for each target separately.
    """

    rows: int
    metrics: Metrics
    importance: dict[str, float]
    warnings: list[Notice]
    importance_by_target: dict[str, dict[str, float]]
    segments: list[Segment]


def evaluate(
    model: Model, table: Frame, by: Sequence[str] | None = None, *, positive: Label | None = None
) -> Evaluation:
    """Score the model on a table, and on each segment of the columns `by`.

    Without `by`, the segments are those of the model's inputs in which it does worst. A segment's
    rates refer to the class `positive`, unless the model has a threshold.
    """
    wanted = {*model.feature_names, *model.targets, *(by or ())}
    table = as_table(table, wanted, model.label_columns, model.clocks)
    if absent := [name for name in by or () if name not in table]:
        raise PredictionError("missing_columns", f"The table lacks {listing(absent)}.")
    prediction = model.predict(table)
    metrics, usable, dropped = scores_on(model, table, prediction.values)
    table = take(table, usable) if dropped else table
    pooled, *of_targets = _importances(model, table)
    by_target = dict(zip(model.targets, of_targets, strict=True))
    values, warnings = prediction.values[usable], prediction.warnings + dropped
    segments = segments_of(model, table, values, by, lambda: _usual_bounds(model, table), positive)
    return Evaluation(int(usable.sum()), metrics, pooled, warnings, by_target, segments)


@np.errstate(over="ignore", invalid="ignore")
def segments_of(
    model: Model,
    table: Table,
    values: Floats,
    by: Sequence[str] | None,
    bounds: Callable[[], list[Floats]] = list,
    positive: Label | None = None,
) -> list[Segment]:
    """Return the segments of an `Evaluation`. `bounds` is slow, so it is called only if needed."""
    inputs = (one.name for one in model.features if one.type != "text")
    columns = {name: table[name] for name in (inputs if by is None else by)}
    find, actual = weakest_segments if by is None else segments_by, model.output.actual(table)
    if not columns or (by is None and not find(ScoredRows.of(model, actual, values, []), columns)):
        return []
    return find(ScoredRows.of(model, actual, values, bounds(), positive), columns)


def _usual_bounds(model: Model, table: Table) -> list[Floats]:
    try:
        found = model.predict(table, interval=USUAL_INTERVAL)
    except PredictionError:
        return []
    if found.sets is None:
        return [end for end in (found.lower, found.upper) if end is not None]
    return [
        np.array([[label in own for label in model.classes or ()] for own in found.sets], float)
    ]


def scores_on(model: Model, table: Table, values: Floats) -> tuple[Metrics, Mask, list[Notice]]:
    """Return the metrics of the predicted `values`, a mask of the scored rows, and any warnings."""
    if absent := [name for name in model.targets if name not in table]:
        raise PredictionError("missing_columns", f"The table lacks the target {listing(absent)}.")
    actual, usable = model.output.actual(table), scorable_rows(model, table)
    if not usable.any():
        raise PredictionError("no_target", "No row has a target that this model can be scored on.")
    metrics = score(model.output, actual[usable], values[usable], threshold=model.threshold)
    message = "Rows with no target, or with a class unknown to the model, were left out."
    dropped = Notice.about_rows("rows_dropped", message, model.targets[0], ~usable)
    return metrics, usable, [] if usable.all() else [dropped]


def scorable_rows(model: Model, table: Table) -> Mask:
    """Return a mask of the rows that have every target, or a class that the model knows."""
    actual = model.output.actual(table)
    return np.asarray(actual >= 0 if model.classes else ~np.isnan(actual).any(axis=1))


@np.errstate(over="ignore", invalid="ignore")
def _importances(model: Model, table: Table) -> list[dict[str, float]]:
    """Return the permutation importances for all targets together, and then for each target."""
    random = np.random.default_rng(0)
    affordable = MOST_OPERATIONS // (len(model.features) * model.parameter_counts()["total"])
    rows = min(SHUFFLED_ROWS, max(FEWEST_SHUFFLED_ROWS, affordable))
    sample = take(table, np.resize(random.permutation(row_count(table)), rows))
    intact = _errors(model, sample)
    added = {}
    for feature in (feature for feature in model.features if feature.name in table):
        shuffled = {**sample, feature.name: sample[feature.name][random.permutation(rows)]}
        added[feature.name] = np.fmax(0.0, _errors(model, shuffled) - intact)
    return [
        _shares({name: float(one[at]) for name, one in added.items()}) for at in range(len(intact))
    ]


def _shares(added: dict[str, float]) -> dict[str, float]:
    total = sum(added.values()) or 1.0
    return {name: added[name] / total for name in sorted(added, key=lambda name: -added[name])}


def _errors(model: Model, table: Table) -> Floats:
    """Return the error over all targets, followed by the error of each target.

    The error is the log loss, or the root mean square error in scaled units.
    """
    values, actual = model.values(table), model.output.actual(table)
    if isinstance(model.output, ClassTarget):
        of_truth = values[np.arange(len(values)), actual.astype(np.intp)]
        return np.full(2, -np.log(np.maximum(of_truth, SMALLEST_PROBABILITY)).mean())
    free, both = model.output.unbounded(), model.output.unwrapped(np.asarray(actual, float), values)
    squares = (np.subtract(*map(free.scaled, both)) ** 2).mean(axis=0)
    return np.asarray(np.sqrt(np.append(squares.mean(), squares)))
