"""Runs that were made or are under way, as points."""

from dataclasses import dataclass

import numpy as np

from netfit_engine.analysis.design.domains import scalar_features
from netfit_engine.common.arrays import Floats, Mask
from netfit_engine.model.model import Model
from netfit_engine.preprocess.features import CategoricalFeature, ScalarFeature
from netfit_engine.table.columns import is_missing
from netfit_engine.table.frames import Frame, as_table


@dataclass(frozen=True)
class Runs:
    """The `points` of the runs that were made. A run `has_failed` if all its targets are empty."""

    points: Floats
    has_failed: Mask

    @classmethod
    def of(cls, model: Model, runs: Frame | None) -> "Runs":
        """Runs that come without their targets count as successful."""
        points, table = points_of(model, runs), {} if runs is None else as_table(runs)
        gaps = [is_missing(table[name]) for name in model.targets if name in table]
        return cls(points, np.all(gaps, axis=0) if gaps else np.zeros(len(points), bool))


def points_of(model: Model, runs: Frame | None) -> Floats:
    if runs is None:
        return np.empty((0, len(model.features)))
    return model.encoding.cells(
        as_table(runs, model.feature_names, model.label_columns, model.clocks)
    )


def decoded(model: Model, x: Floats) -> Floats:
    """The points whose encoded inputs these are."""
    parts = zip(scalar_features(model.features), model.encoding.spans, strict=True)
    return np.column_stack([_cells(feature, x[:, span]) for feature, span in parts])


def _cells(feature: ScalarFeature, x: Floats) -> Floats:
    if isinstance(feature, CategoricalFeature):
        levels = np.eye(feature.levels) if feature.effects is None else feature.effects
        nearest = ((levels * levels).sum(axis=1) - 2 * x @ levels.T).argmin(axis=1)
        return np.where(nearest < len(feature.categories), nearest, np.nan)
    cells = feature.transform.invert(x[:, 0] * feature.scale + feature.center)
    return np.where(x[:, -1] > 0.5, np.nan, cells) if feature.flag_missing else cells
