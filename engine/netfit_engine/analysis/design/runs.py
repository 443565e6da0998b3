"""Runs that were made or are under way, as points."""

import numpy as np

from netfit_engine.analysis.design.domains import scalar_features
from netfit_engine.common.arrays import Floats
from netfit_engine.model.model import Model
from netfit_engine.preprocess.features import CategoricalFeature, ScalarFeature
from netfit_engine.table.frames import Frame, as_table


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
