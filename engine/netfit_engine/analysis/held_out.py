"""Intervals around predictions that were made before the model learned from their rows."""

from dataclasses import replace

import numpy as np

from netfit_engine.common.arrays import Floats
from netfit_engine.data.table import Table
from netfit_engine.model.model import Model
from netfit_engine.model.posterior_width import PosteriorWidth
from netfit_engine.model.uncertainty import ConstantWidth, conformal_quantiles


def held_out_bounds(model: Model, table: Table, values: Floats, interval: float) -> list[Floats]:
    """Lower and upper. Where `values` are the model's own, so are these. Raises PredictionError."""
    own, uncertainty = model.predict(table, interval=interval), model.uncertainty
    assert uncertainty is not None
    cells, bounds = model.encoding.cells(table), np.array([own.lower, own.upper])
    # A process is sure of the rows that it has since learned, so its usual error stands in.
    if isinstance(uncertainty, PosteriorWidth) and uncertainty.errors is not None:
        uncertainty = ConstantWidth(uncertainty.errors)
    quantiles = conformal_quantiles(uncertainty, interval)
    rows = np.flatnonzero(~np.isclose(values, own.values, rtol=1e-9, atol=0).all(axis=1))
    for block in model.encoding.blocks(len(rows)) if len(rows) else ():
        answers = replace(model.answers(cells[rows[block]]), values=values[rows[block]])
        bounds[:, rows[block]] = uncertainty.bounds(answers, quantiles)
    return list(bounds)
