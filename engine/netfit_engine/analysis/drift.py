"""Measures how far new rows have drifted from a model's training rows, and how much it matters."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import scipy  # SciPy loads each submodule on first use.

from netfit_engine.analysis.evaluation import scores_on
from netfit_engine.common.arrays import Floats
from netfit_engine.common.errors import PredictionError
from netfit_engine.common.notices import Notice
from netfit_engine.model.forecasting.forecaster import Forecaster, refuse_forecaster
from netfit_engine.model.model import Model
from netfit_engine.model.profile import Bins, Profile, background_cells
from netfit_engine.preprocess.features import CategoricalFeature, Feature
from netfit_engine.preprocess.targets import ClassTarget
from netfit_engine.table.columns import Table, is_missing
from netfit_engine.table.frames import Frame, as_table
from netfit_engine.validation.metrics import Metrics

# The probability that any column is reported as drifted in a fresh sample of the training data.
FALSE_ALARMS = 0.001
# With many rows any difference is significant, so drift must also reach this distance. It
# corresponds to a shift by a quarter of a standard deviation.
LEAST_DISTANCE = 0.1


@dataclass(frozen=True)
class Tally:
    """A histogram of some rows for each feature. Tallies can be added together.

    The `counts` may be scaled up from a sample. In that case `squared_weights`, the sum of the
    sampled rows' squared weights, is greater than `rows`.
    """

    rows: int
    unfamiliar: int
    squared_weights: float
    counts: dict[str, list[float]]

    @classmethod
    def of(cls, model: Model, sample: Floats, rows: int, unfamiliar: int) -> "Tally":
        """Return the tally of `rows` rows, estimated from the cells of a sample of them."""
        profile, weight = profile_of(model), rows / len(sample)
        counts = {
            name: (profile[name].bins.count(cells) * weight).tolist()
            for name, cells in zip(model.feature_names, sample.T, strict=False)
        }
        return cls(rows, unfamiliar, rows * weight, counts)

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.rows + other.rows,
            self.unfamiliar + other.unfamiliar,
            self.squared_weights + other.squared_weights,
            {name: np.add(own, other.counts[name]).tolist() for name, own in self.counts.items()},
        )


@dataclass(frozen=True)
class Bin:
    """The shares of the training rows and of the recent rows that fall in one bin.

    A bin holds the range from `low` up to `high`, one `label`, all other labels, or missing values.
    """

    values: Literal["range", "label", "other", "missing"]
    training: float
    recent: float
    label: str | None = None
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class ColumnDrift:
    """The drift of one column.

    `distance` is the share of rows that would have to change bins to match the training rows.
    `impact` estimates how far that moves the predictions, in probability or in the targets' scale.
    """

    name: str
    distance: float
    drifted: bool
    impact: float
    bins: list[Bin]


@dataclass(frozen=True)
class Drift:
    """The drift of a table. `columns` lists the drifted ones first, each group by falling impact.

    `metrics` and `unknown_classes`, the share of rows with a class that the model does not know,
    are set only if the table has the targets.
    """

    rows: int
    columns: list[ColumnDrift]
    unfamiliar: float | None
    metrics: Metrics | None = None
    unknown_classes: float | None = None
    warnings: tuple[Notice, ...] = ()

    @property
    def drifted(self) -> bool:
        has_new_classes = (self.unknown_classes or 0) >= LEAST_DISTANCE
        return has_new_classes or any(column.drifted for column in self.columns)


def measure_drift(model: Model, table: Frame) -> Drift:
    profile_of(model)
    table = as_table(
        table, {*model.feature_names, *model.targets}, model.label_columns, model.clocks
    )
    prediction = model.predict(table)
    if prediction.cells is None or not len(prediction.cells):
        return Drift(0, [], None)
    tally = Tally.of(model, prediction.cells, len(prediction.cells), prediction.unfamiliar_rows)
    try:
        metrics, _, dropped = scores_on(model, table, prediction.values)
    except PredictionError:
        metrics, dropped = None, []
    return replace(
        drift_of(model, tally),
        metrics=metrics,
        warnings=(*prediction.warnings, *dropped),
        unknown_classes=_unknown_classes(model, table),
    )


def _unknown_classes(model: Model, table: Table) -> float | None:
    if model.classes is None or model.targets[0] not in table:
        return None
    has_class = ~is_missing(table[model.targets[0]])
    return float(np.mean(model.output.actual(table)[has_class] < 0)) if has_class.any() else None


def drift_of(model: Model, tally: Tally) -> Drift:
    profile, shifts = profile_of(model), _shifts(model, tally)
    background, columns = background_cells(model.encoding, profile), []
    for at, shift in shifts.items():
        feature = model.features[at]
        bins = profile[feature.name].bins
        impact = _impact(model, background, at, bins, shift)
        described = _described(feature, bins, shift)
        columns.append(ColumnDrift(feature.name, shift.distance, shift.is_drift, impact, described))
    columns.sort(key=lambda column: (not column.drifted, -column.impact))
    return Drift(tally.rows, columns, tally.unfamiliar / tally.rows if model.has_novelty else None)


def count_drifted(model: Model, tally: Tally) -> int:
    """Return how many columns `drift_of` would report as drifted, without running the networks."""
    return sum(shift.is_drift for shift in _shifts(model, tally).values())


def profile_of(model: Model) -> Profile:
    if isinstance(model, Forecaster):
        refuse_forecaster("drift")
    if model.profile is None:
        raise PredictionError(
            "drift_unavailable",
            "This model has no histograms of its training rows. One of an earlier release, or "
            "written by hand, must be trained again.",
        )
    return model.profile


@dataclass(frozen=True)
class _Shift:
    """One feature's histograms in the training rows and in the recent rows.

    `counts` (2, bins) are effective numbers of independent rows. `level` is the significance level.
    """

    counts: Floats
    level: float

    @cached_property
    def shares(self) -> Floats:
        return np.asarray(self.counts / self.counts.sum(axis=1, keepdims=True))

    @property
    def distance(self) -> float:
        return float(np.abs(self.shares[0] - self.shares[1]).sum() / 2)

    @property
    def is_drift(self) -> bool:
        """Return whether the shift is both large and, by the G-test, statistically significant."""
        counts = self.counts[:, self.counts.any(axis=0)]
        expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
        statistic = 2 * scipy.special.xlogy(counts, counts / expected).sum()
        is_large = self.distance >= LEAST_DISTANCE
        return is_large and bool(scipy.special.chdtrc(counts.shape[1] - 1, statistic) < self.level)


def _shifts(model: Model, tally: Tally) -> dict[int, _Shift]:
    """Return the shift of each feature, keyed by the feature's position."""
    profile, independent, shifts = profile_of(model), tally.rows / tally.squared_weights, {}
    for at, feature in enumerate(model.features):
        recent = np.multiply(tally.counts[feature.name], independent)
        counts = np.array([profile[feature.name].counts, recent])
        if counts.any(axis=1).all():
            shifts[at] = _Shift(counts, FALSE_ALARMS / len(profile))
    return shifts


def _impact(model: Model, background: Floats, at: int, bins: Bins, shift: _Shift) -> float:
    """Estimate how far one feature's shift moves the predictions.

    Each bin adds the change in its share of rows, times the distance by which a value in that bin
    moves a prediction from the average over the training distribution.
    """
    is_met = shift.shares.any(axis=0)
    training, recent = shift.shares[:, is_met]
    cells = np.tile(background, (len(training), 1))
    cells[:, at] = np.repeat(bins.typical_cells[is_met], len(background))
    values = model.values_of_cells(cells).reshape(len(training), len(background), -1)
    units = 1.0 if isinstance(model.output, ClassTarget) else model.output.units
    with np.errstate(all="ignore"):
        effects = np.abs(values - np.tensordot(training, values, 1)) / units
        return float(np.nansum(np.abs(recent - training) * effects.max(axis=2).mean(axis=1)))


def _described(feature: Feature, bins: Bins, shift: _Shift) -> list[Bin]:
    """Return a description of each bin that holds any rows."""
    marks = bins.marks.tolist()
    if isinstance(feature, CategoricalFeature):
        labels = dict(enumerate(feature.categories))
        contents: list[dict[str, Any]] = [{"values": "other"}]
        contents += [{"values": "label", "label": labels.get(mark)} for mark in marks]
    else:
        ranges = zip([None, *marks], [*marks, None], strict=True)
        contents = [{"values": "range", "low": low, "high": high} for low, high in ranges]
    contents.append({"values": "missing"})
    return [
        Bin(training=training, recent=recent, **content)
        for content, (training, recent) in zip(contents, shift.shares.T.tolist(), strict=True)
        if training or recent
    ]
