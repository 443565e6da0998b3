"""A linear model's out-of-fold predictions in closed form, as the baseline of a small table."""

from collections.abc import Sequence

import numpy as np

from netfit_engine.common.positions import union
from netfit_engine.model.model import Model
from netfit_engine.planning.examples import Examples
from netfit_engine.preparation.predicted import Predicted
from netfit_engine.validation.splits import Partition

# Of each input's sum of squares: enough for inputs that are collinear, or outnumber the rows.
RIDGE = 1e-3


def ridge_out_of_fold(model: Model, examples: Examples, folds: Sequence[Partition]) -> Predicted:
    """On the model's own inputs and scaled targets."""
    rows, predicted = examples.rows(model.encoding.encode(examples.table), model.output), []
    for fold in folds:
        train = union(fold.train, fold.validation)
        weights = np.ones(len(train)) if rows.weights is None else rows.weights[train]
        origin, mean = (np.average(one[train], axis=0, weights=weights) for one in (rows.x, rows.y))
        x = rows.x[train] - origin
        gram = (x.T * weights) @ x
        gram += np.diag(np.where(gram.diagonal() > 1e-12, RIDGE * gram.diagonal(), 1))
        slopes = np.linalg.solve(gram, (x.T * weights) @ (rows.y[train] - mean))
        with np.errstate(over="ignore"):
            values = model.output.decode((rows.x[fold.test] - origin) @ slopes + mean)
        predicted.append(Predicted(fold.test, values))
    return Predicted.pooled(predicted)
