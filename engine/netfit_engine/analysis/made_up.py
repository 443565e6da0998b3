"""Rows that stand in for a model's training table where that is not at hand."""

import numpy as np

from netfit_engine.model.model import Model
from netfit_engine.model.profile import background_cells
from netfit_engine.preprocess.features import CategoricalFeature
from netfit_engine.table.columns import Categorical, Column, Table


def made_up_inputs(model: Model) -> Table:
    """Return the rows of the model's profile, with dates and times as seconds, and no texts."""
    table: dict[str, Column] = {}
    cells = background_cells(model.encoding, model.profile)
    for feature, column in zip(model.features, cells.T, strict=False):
        if isinstance(feature, CategoricalFeature):
            codes = np.nan_to_num(column, nan=-1).astype(np.int32)
            table[feature.name] = Categorical(codes, feature.categories)
        elif feature.type == "text":
            table[feature.name] = Categorical.of([None] * len(column))
        else:
            table[feature.name] = column
    return table


def predicted_targets(model: Model, inputs: Table) -> Table:
    """Return the model's predictions for these rows, as the target columns of a table."""
    values = model.values(inputs)
    if model.classes is None:
        return dict(zip(model.targets, values.T, strict=True))
    return {model.targets[0]: Categorical(values.argmax(axis=1).astype(np.int32), model.classes)}
