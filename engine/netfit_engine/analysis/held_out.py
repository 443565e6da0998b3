"""Intervals around predictions that were made before the model learned from their rows."""

from dataclasses import replace

import numpy as np

from netfit_engine.common.arrays import Floats
from netfit_engine.model.model import Model
from netfit_engine.model.uncertainty import ConstantWidth, conformal_quantiles
from netfit_engine.table.columns import Table


def held_out_bounds(
    model: Model, table: Table, values: Floats, interval: float, errors: Floats | None = None
) -> list[Floats]:
    """Return the lower and upper bounds around `values`. Raises PredictionError.

    Where `values` are the model's own predictions, so are the bounds. A Gaussian process or a
    composite is sure of the rows that it has since learned, so its held-out `errors` (N, K) give
    the other widths.
    """
    own, uncertainty = model.predict(table, interval=interval), model.uncertainty
    assert uncertainty is not None
    cells, bounds = model.encoding.cells(table), np.array([own.lower, own.upper])
    rows = np.flatnonzero(~np.isclose(values, own.values, rtol=1e-9, atol=0).all(axis=1))
    if errors is not None and len(rows):
        uncertainty = ConstantWidth(np.sort(np.abs(errors).T))
    quantiles = conformal_quantiles(uncertainty, interval)
    for block in model.encoding.blocks(len(rows)) if len(rows) else ():
        answers = replace(model.answers(cells[rows[block]]), values=values[rows[block]])
        bounds[:, rows[block]] = uncertainty.bounds(answers, quantiles)
    return list(bounds)
