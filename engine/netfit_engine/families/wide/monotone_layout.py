"""A monotone network as one vector for the optimizers: its trunk's, and then its ramps' weights.

The weights are trained as logarithms, so that no step can make one negative. Along each input,
those are a sum of damped cosines, which keeps a response smooth unless many rows ask for a kink.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from netfit_engine.common.arrays import Floats, Integers, Precision, rounded
from netfit_engine.common.blocks import row_blocks
from netfit_engine.common.options import settled
from netfit_engine.defaults import MONOTONE_UNITS, RAMP_DAMPING, RAMPS
from netfit_engine.families.base import Task
from netfit_engine.families.wide.backprop import (
    MOST_UNPACKED,
    Batch,
    Dropout,
    PackedBatch,
    WideLayout,
)
from netfit_engine.families.wide.initial import LIMIT, SAMPLED_ROWS, first_network
from netfit_engine.families.wide.monotone import Head, MonotoneNetwork, Ramps, of_both_classes
from netfit_engine.families.wide.options import Wide
from netfit_engine.objective.architecture import UNPENALIZED
from netfit_engine.objective.losses import Slopes
from netfit_engine.preprocess.rows import LazyInputs, Rows

LARGEST_LOG = 30.0
# The units' first biases lie evenly within this, so that some bend upwards and some downwards.
FIRST_BIAS = 1.5


class MonotoneLayout:
    """Has the methods of a `WideLayout`. A batch's `y` ends with the monotone inputs."""

    def __init__(self, task: Task[Wide], precision: Precision, random: np.random.Generator) -> None:
        model, names, self.precision = task.spec.model, task.encoding.names, precision
        self._inputs = [task.encoding.spans[names.index(name)].start for name in task.directions]
        self._is_classifier = task.spec.task == "classification"
        x = task.train.inputs[:: 1 + len(task.train) // SAMPLED_ROWS][:, self._inputs]
        each = map(_ramps_of, x.T, task.directions.values())
        starts, widths, sizes, cosines = zip(*each, strict=True)
        owners = np.repeat(np.arange(len(starts)), list(map(len, starts)))
        self._ramps = Ramps(owners, np.concatenate(starts), np.concatenate(widths))
        self._means = self._ramps(x[:, owners]).mean(axis=0)
        self._logs = np.log(np.concatenate(sizes) / len(starts))[:, None]
        self._cosines = sparse.csr_array(sparse.block_diag(cosines))
        self._transposed = sparse.csr_array(self._cosines.T)
        self._biases = np.linspace(-FIRST_BIAS, FIRST_BIAS, MONOTONE_UNITS)

        rows = self._free(task.train)
        scores = 1 if self._is_classifier else rows.y.shape[1]
        outputs = scores + (1 + scores) * MONOTONE_UNITS
        start = first_network(model, task.encoding, rows, outputs, random)
        self._trunk = WideLayout(
            start, rows, precision, model.curve_damping, settled(model.steepness)
        )
        self.blocks = self._trunk.blocks
        self.size = self._trunk.size + len(owners) * MONOTONE_UNITS

    def vector(self, random: np.random.Generator | None) -> Floats:
        assert random is not None
        own = random.normal(0, 0.3, self.size - self._trunk.size)
        return np.concatenate([self._trunk.vector(random), own])

    def layer_of_weights(self) -> Integers:
        own = np.full(self.size - self._trunk.size, UNPENALIZED)
        return np.concatenate([self._trunk.layer_of_weights(), own])

    def network(self, vector: Floats, factor: float = 1.0) -> MonotoneNetwork:
        ramps = replace(self._ramps, inputs=np.array(self._inputs)[self._ramps.inputs])
        trunk, weights = self._trunk.network(vector[: self._trunk.size]), self._weights(vector)
        biases = self._biases - self._means @ weights
        return MonotoneNetwork(trunk, ramps, rounded(weights), biases, factor, self._is_classifier)

    def batch(self, rows: Rows) -> Batch | PackedBatch:
        blocks = row_blocks(len(rows), MOST_UNPACKED)
        values = np.concatenate([rows.inputs[block][:, self._inputs] for block in blocks])
        return self._trunk.batch(replace(self._free(rows), y=np.hstack([rows.y, values])))

    def outputs(self, vector: Floats, batch: Batch | PackedBatch) -> Floats:
        of_trunk, weights, each = vector[: self._trunk.size], self._weights(vector), []
        for block in batch.blocks():
            sums = self._centred(block.y) @ weights + self._biases
            each.append(Head(self._trunk.outputs(of_trunk, block), sums).scores)
        scores = np.concatenate(each)
        return of_both_classes(scores) if self._is_classifier else scores

    def cost_and_gradient(
        self, vector: Floats, batch: Batch, loss: Slopes, dropout: Dropout | None = None
    ) -> tuple[float, Floats]:
        ramps, weights = self._centred(batch.y), self._weights(vector)
        by_weights = np.empty_like(weights)

        def of_trunk(outputs: Floats, y: Floats) -> tuple[Floats, Floats]:
            head = Head(outputs.T, (ramps @ weights + self._biases).astype(self.precision))
            scores = of_both_classes(head.scores) if self._is_classifier else head.scores
            values, pulls = loss(scores.T, y[: scores.shape[1]])
            by_trunk, by_sums = head.backward(pulls.T[:, -head.scores.shape[1] :])
            by_weights[:] = ramps.T @ (by_sums * batch.weights[:, None])
            return values, by_trunk.T

        trunk = self._trunk
        cost, gradient = trunk.cost_and_gradient(vector[: trunk.size], batch, of_trunk, dropout)
        own = self._transposed @ (by_weights * weights)
        return cost, np.concatenate([gradient, own.ravel()], dtype=self.precision)

    def _weights(self, vector: Floats) -> Floats:
        logs = self._cosines @ vector[self._trunk.size :].reshape(-1, MONOTONE_UNITS) + self._logs
        return np.asarray(np.exp(logs.clip(-LARGEST_LOG, LARGEST_LOG)))

    def _centred(self, y: Floats) -> Floats:
        return np.asarray(self._ramps(y[:, self._ramps.inputs - len(self._inputs)]) - self._means)

    def _free(self, rows: Rows) -> Rows:
        """Return the rows as the trunk sees them, with 0 for each monotone input."""

        def masked(x: Floats) -> Floats:
            return np.where(np.isin(np.arange(x.shape[1]), self._inputs), 0.0, x)

        if not isinstance(lazy := rows.inputs, LazyInputs):
            return replace(rows, inputs=masked(lazy))
        return replace(rows, inputs=replace(lazy, encode=lambda some: masked(lazy.encode(some))))


def _ramps_of(values: Floats, direction: int) -> tuple[Floats, Floats, Floats, Floats]:
    """Return one input's ramps: their starts, widths and first weights, and their cosines.

    The last reaches far beyond the data, so that a response can go on there.
    """
    spread = float(values.std()) or 1.0
    shares = 0.5 - np.cos(np.linspace(0, np.pi, RAMPS + 1)) / 2
    knots = np.unique(np.quantile(values, shares, method="nearest"))
    lows = np.append(knots[:-1], knots[0] - LIMIT * spread)
    highs = np.append(knots[1:], knots[-1] + LIMIT * spread)
    count = len(knots) - 1
    orders = np.arange(count)
    cosines = np.eye(count + 1)
    cosines[:-1, :-1] = np.cos(np.pi * np.outer((orders + 0.5) / max(count, 1), orders))
    cosines[:-1, :-1] /= (1 + orders) ** RAMP_DAMPING
    sizes = (highs - lows) / spread * np.append(np.full(count, 0.15), 0.05)
    return (lows if direction > 0 else highs), direction * (highs - lows), sizes, cosines
