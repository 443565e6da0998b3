"""Trains one wide network to a planned spec."""

from dataclasses import replace
from functools import partial, reduce
from operator import iadd

import numpy as np

from netfit_engine.common.arrays import Floats, Integers, Precision
from netfit_engine.common.blocks import row_blocks
from netfit_engine.common.options import settled
from netfit_engine.common.threads import in_order
from netfit_engine.families.base import Fit, Task
from netfit_engine.families.wide.backprop import Batch, Dropout, PackedBatch, WideLayout
from netfit_engine.families.wide.initial import first_network
from netfit_engine.families.wide.monotone_layout import MonotoneLayout
from netfit_engine.families.wide.network import WideNetwork
from netfit_engine.families.wide.options import Wide
from netfit_engine.families.wide.planning import takes_batches
from netfit_engine.objective.losses import Loss, loss_named
from netfit_engine.objective.regularizers import penalty_of
from netfit_engine.objective.temperature import fit_inverse_temperature
from netfit_engine.optimize.method import Method
from netfit_engine.optimize.problem import Problem
from netfit_engine.optimize.run import Run

# With minibatches, the cost and gradient after each epoch are estimated from one row in
# WATCHED_SHARE, within these limits on the number of rows.
WATCHED_SHARE, FEWEST_WATCHED, MOST_WATCHED = 16, 256, 1024
# A batch is cut into blocks for threads to share. A block's rows × weights is about BLOCK_WORK.
BLOCK_WORK, FEWEST_IN_BLOCK = 32_000_000, 128
# The bounds of a classifier's inverse temperature, and those that are tried while it trains.
FACTORS, TRIED_FACTORS = (0.3, 2.0), (0.45, 0.6, 0.8, 1.0)

Layout = WideLayout | MonotoneLayout


def fit(task: Task[Wide], run: Run) -> Fit[Wide]:
    spec, random = task.spec, np.random.default_rng(task.seed)
    assert isinstance(spec.optimizer, Method)
    layout = _layout(task, random)
    problem = _Objective(layout, task, loss_named(settled(spec.loss), spec.huber_delta))
    held_out = None if task.validation is None else layout.batch(task.validation)
    outcome = run.minimize(
        problem,
        spec.optimizer,
        layout.vector(None if isinstance(task.start, WideNetwork) else random),
        task.rules(),
        seed=task.seed,
        validation_cost=None if held_out is None else partial(problem.mean_loss, held_out),
    )
    factor, details = 1.0, {}
    if spec.task == "classification":
        if held_out is not None:
            scores = layout.outputs(outcome.weights, held_out).astype(np.float64)
            classes = held_out.y[:, : scores.shape[1]]
            factor = fit_inverse_temperature(scores, classes, FACTORS, held_out.weights)
        elif task.earlier and task.earlier.details:
            factor = 1 / task.earlier.details["temperature"]
        details["temperature"] = 1 / factor
    network = layout.network(outcome.weights, factor)
    return Fit(network, spec, outcome.stop_reason, outcome.best_iteration, details=details)


def _layout(task: Task[Wide], random: np.random.Generator) -> Layout:
    model, start = task.spec.model, task.start
    precision: Precision = np.float32 if task.spec.precision == "mixed" else np.float64
    if task.directions:
        return MonotoneLayout(task, precision, random)
    if not isinstance(start, WideNetwork):
        start = first_network(model, task.encoding, task.train, task.train.y.shape[1], random)
        start = replace(start, gives_probabilities=task.spec.task == "classification")
    return WideLayout(start, task.train, precision, model.curve_damping, settled(model.steepness))


class _Objective(Problem):
    def __init__(self, layout: Layout, task: Task[Wide], loss: Loss) -> None:
        self._layout, self._loss, self._task = layout, loss.value_and_slopes, task
        self._all = self._watched = layout.batch(task.train)
        self._penalty = penalty_of(task.spec.regularizer, layout.layer_of_weights())
        self._is_penalized = bool(self._penalty.strengths.any())
        self.rows, self.matrices = len(task.train), layout.blocks[2:]
        self._block_rows = max(FEWEST_IN_BLOCK, BLOCK_WORK // layout.size)
        self.threads = task.resources.threads
        watched = min(max(self.rows // WATCHED_SHARE, FEWEST_WATCHED), MOST_WATCHED)
        if takes_batches(task.spec.optimizer, self.rows) and self.rows > watched:
            self._watched = self._all.take(
                np.random.default_rng(0).choice(self.rows, watched, replace=False)
            )

    @property
    def precision(self) -> Precision:
        return self._layout.precision

    def cost_and_gradient(self, weights: Floats) -> tuple[float, Floats]:
        cost, gradient = 0.0, np.zeros(len(weights))
        for block in self._watched.blocks():
            of_block = self._layout.cost_and_gradient(weights, block, self._loss)
            cost, gradient = cost + of_block[0], gradient + of_block[1]
        gradient = gradient / len(self._watched) + self._penalty.stiffness(weights) * weights
        return cost / len(self._watched) + self._penalty.cost(weights), gradient

    def full_cost(self, weights: Floats) -> float:
        blocks = self._all.blocks()
        cost = sum(self._layout.cost_and_gradient(weights, one, self._loss)[0] for one in blocks)
        return cost / self.rows + self._penalty.cost(weights)

    def batch_gradient(self, weights: Floats, rows: Integers) -> Floats:
        def of_block(block: slice) -> Floats:
            batch, dropout = self._all.take(rows[block]), self._dropout(weights, rows[block])
            return self._layout.cost_and_gradient(weights, batch, self._loss, dropout)[1]

        blocks = row_blocks(len(rows), self._block_rows)
        gradient: Floats = reduce(iadd, in_order(of_block, blocks, self.threads))
        gradient *= 1 / len(rows)
        if self._is_penalized:
            gradient += self._penalty.stiffness(weights) * weights
        return gradient

    def mean_loss(self, batch: Batch | PackedBatch, weights: Floats) -> float:
        """Return the mean loss. A classifier's is the lowest over a few temperatures.

        That anticipates the calibration that follows training.
        """
        outputs = self._layout.outputs(weights, batch).T
        factors = TRIED_FACTORS if self._task.spec.task == "classification" else (1.0,)
        losses = (self._loss(factor * outputs, batch.y.T[: len(outputs)])[0] for factor in factors)
        return min(float(np.average(values, weights=batch.weights)) for values in losses)

    def _dropout(self, weights: Floats, rows: Integers) -> Dropout | None:
        model = self._task.spec.model
        if not (model.input_dropout or model.dropout):
            return None
        # Seeded by the update itself, so that a resumed run drops the same units.
        random = np.random.default_rng([self._task.seed, int(rows[0]), *weights[-2:].tobytes()])
        return Dropout(model.input_dropout, model.dropout, random)
