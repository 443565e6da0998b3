"""Trains one linear model, and chooses the strength of its penalty by cross-validation."""

from dataclasses import replace

import numpy as np

from netfit_engine.common.arrays import Floats
from netfit_engine.defaults import COMPARED_ROWS, FOLDS
from netfit_engine.families.base import Fit, Task
from netfit_engine.families.linear.options import Linear
from netfit_engine.families.linear.path import Problem
from netfit_engine.families.mlp.network import Layer, Perceptron
from netfit_engine.optimize.run import Run
from netfit_engine.preprocess.rows import Rows

# The strengths that are tried, as shares of the greatest. A sparse fit changes faster along them.
PATHS = {"ridge": np.geomspace(1, 1e-10, 26), "sparse": np.geomspace(1, 1e-3, 19)}
# The path is left after so many strengths that do not lower the held-out loss by this share.
PATIENCE, LEAST_GAIN = 3, 3e-4
# This many validation rows choose the strength without cross-validation.
ENOUGH_VALIDATED = 100
# From this many equal rows on average, they are no copies but draws of a few kinds.
ROWS_PER_KIND = 10


def fit(task: Task[Linear], run: Run) -> Fit[Linear]:
    model, validation = (task.earlier or task).spec.model, task.validation
    problem = _problem(task, task.train)
    strengths = problem.greatest_strength * PATHS[model.penalty]
    if model.strength != "auto":
        strength = model.strength
    elif validation is not None and len(validation) >= ENOUGH_VALIDATED:
        strength = _best_strength([(problem, validation)], strengths, run)
    else:
        strength = _best_strength(_folds(task), strengths, run)
    layers = list(problem.path([*strengths[strengths > strength], strength]))
    for layer in layers[0], layers[-1]:
        run.report(*(_mean_loss(layer, rows) for rows in (task.train, validation) if rows))
    spec = replace(task.spec, model=replace(model, strength=float(strength)))
    return Fit(Perceptron((layers[-1],)), spec, "stopped" if run.stopped else "solved")


def fold_count(rows: int) -> int:
    """Return how many folds choose the strength. A long table's first ones are enough."""
    return min(FOLDS, 1 + FOLDS * COMPARED_ROWS // rows)


def _problem(task: Task[Linear], rows: Rows) -> Problem:
    return Problem.of(rows, task.spec.model.penalty, is_classifier=task.spec.task != "regression")


def _folds(task: Task[Linear]) -> list[tuple[Problem, Rows]]:
    """Equal rows share a fold, or the weakest penalty would win by recalling them.

    That does not hold where all rows are of a few kinds, since new rows will be of those too.
    """
    rows, random = task.train, np.random.default_rng(task.seed)
    projections = rows.x @ random.normal(size=rows.x.shape[1])
    kinds = np.unique(projections.round(9), return_inverse=True)[1]
    kinds = kinds if ROWS_PER_KIND * (kinds.max() + 1) > len(kinds) else np.arange(len(kinds))
    folds = random.permutation(kinds.max() + 1)[kinds] % FOLDS
    masks = [folds == fold for fold in np.unique(folds)[: fold_count(len(rows))]]
    return [(_problem(task, rows.only(~own)), rows.only(own)) for own in masks if not own.all()]


def _best_strength(folds: list[tuple[Problem, Rows]], strengths: Floats, run: Run) -> float:
    """Return the one with the least loss on the rows that go with each problem."""
    best, least = 0, np.inf
    for at, layers in enumerate(zip(*(one.path(strengths) for one, _ in folds), strict=True)):
        loss = sum(map(_mean_loss, layers, (rows for _, rows in folds)))
        if loss < (1 - LEAST_GAIN) * least:
            best, least = at, loss
        if at - best >= PATIENCE or run.is_over():
            break
    return float(strengths[best])


def _mean_loss(layer: Layer, rows: Rows) -> float:
    outputs = layer(rows.x)
    if layer.activation == "softmax":
        losses = -np.log((outputs * rows.y).sum(axis=1).clip(min=1e-15))
    else:
        losses = 0.5 * np.square(outputs - rows.y).sum(axis=1)
    return float(np.average(losses, weights=rows.weights))
