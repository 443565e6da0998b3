"""Shapley values: each feature's share in how far a row's prediction is from the baseline.

A coalition is a row that takes some features from the row to explain, and the others from a row
of the background. The coalitions are fixed for a model, so a row always gets the same values.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from netfit_engine.common.arrays import Floats, Integers, Mask
from netfit_engine.common.blocks import row_blocks
from netfit_engine.common.errors import PredictionError

Predict = Callable[[Floats], Floats]

# How many coalitions may be predicted for one row, unless a single estimate needs more.
BUDGET = 3200
# A row gets no further estimate once the standard error is this share of its largest value.
TOLERANCE = 0.015
MOST_FEATURES = 1000
CELLS_AT_ONCE = 2**18


@dataclass(frozen=True)
class _Estimator:
    """Coalitions, by their `members` (M, F): equally many for each row of the background in turn.

    A feature with several cells has a column of `members` for each.
    `weights` (F, M) turn their predictions into contributions.
    """

    members: Mask
    weights: csr_array

    def estimate(self, predict: Predict, background: Floats, cells: Floats) -> Floats:
        count, width = self.members.shape
        others, parts = np.repeat(background, count // len(background), axis=0), []
        for block in row_blocks(len(cells), max(1, CELLS_AT_ONCE // self.members.size)):
            mixed = np.where(self.members[:, None], cells[block], others[:, None])
            shares = self.weights @ predict(mixed.reshape(-1, width)).reshape(count, -1)
            parts.append(shares.T.reshape(mixed.shape[1], -1, len(shares)))
        return np.concatenate(parts)


class Explainer:
    """Exact for a few features. For more, each row gets estimates until they agree."""

    def __init__(self, background: Floats, owners: Integers) -> None:
        """`owners` has the position of each cell's feature."""
        self.background, rows, features = background, len(background), int(owners.max()) + 1
        self._features = features
        if features > MOST_FEATURES:
            message = f"Explanations are for models of up to {MOST_FEATURES:,} inputs."
            raise PredictionError("explanation_unavailable", message)
        if rows * 2**features <= BUDGET:
            self._estimators = [_all_subsets(rows, features)]
        else:
            rounds, random = rows * max(1, 32 // rows), np.random.default_rng(0)
            self._estimators = [
                _joining_and_leaving(_latin_squares(features, rounds, random))
                for _ in range(max(1, BUDGET // (2 * features * rounds)))
            ]
        self._estimators = [
            replace(one, members=one.members[:, owners]) for one in self._estimators
        ]

    @property
    def usual_coalitions(self) -> int:
        """How many are predicted for a row whose first estimates agree."""
        return sum(len(one.members) for one in self._estimators[:2])

    def explain(self, predict: Predict, cells: Floats) -> tuple[Floats, Floats]:
        """The baseline (K,), and the contributions (N, K, F) of these cells (N, F)."""
        baseline, unsettled = predict(self.background).mean(axis=0), np.arange(len(cells))
        means, scatters = np.zeros((2, len(cells), len(baseline), self._features))
        for count, estimator in enumerate(self._estimators, 1):
            if not len(unsettled):
                break
            # Welford's running mean and scatter.
            gaps = estimator.estimate(predict, self.background, cells[unsettled]) - means[unsettled]
            means[unsettled] += gaps / count
            scatters[unsettled] += gaps * gaps * (1 - 1 / count)
            if count > 1:
                errors = np.sqrt(scatters[unsettled].max(axis=2) / (count * (count - 1)))
                is_unsure = errors > TOLERANCE * np.abs(means[unsettled]).max(axis=2)
                unsettled = unsettled[is_unsure.any(axis=1)]
        return baseline, means


def _all_subsets(rows: int, features: int) -> _Estimator:
    """Shapley's own formula, for each row of the background."""
    members = np.arange(2**features)[:, None] >> np.arange(features) & 1 == 1
    # The chance that exactly a given set of this size comes before a feature in a random order.
    chances = np.array([1 / features / math.comb(features - 1, size) for size in range(features)])
    weights = np.where(members, 1, -1) * chances[members.sum(axis=1, keepdims=True) - members]
    return _Estimator(np.tile(members, (rows, 1)), csr_array(np.tile(weights.T / rows, rows)))


def _joining_and_leaving(ranks: Integers) -> _Estimator:
    """In each round, features join one by one in the order of their `ranks`, and then leave.

    One such round is exact where no more than two features act together. Each row of the
    background has orders of its own, so that the errors of the rest cancel.
    """
    rounds, features = ranks.shape
    steps = 2 * features
    joined = ranks[:, None] < np.arange(features)[:, None]
    members = np.concatenate([joined, ~joined], axis=1).reshape(-1, features)
    # Before and after each feature joins, and before and after it leaves.
    around = (ranks[..., None] + [0, 1, features, features + 1]) % steps
    around += steps * np.arange(rounds)[:, None, None]
    signs = np.resize([-1.0, 1.0, 1.0, -1.0], around.size) / (2 * rounds)
    owners = np.indices(around.shape)[1]
    weights = csr_array((signs, (owners.ravel(), around.ravel())), (features, len(members)))
    return _Estimator(members, weights)


def _latin_squares(features: int, count: int, random: np.random.Generator) -> Integers:
    """So many random orders (count, F), in which each feature takes each place equally often."""
    squares = []
    for first in range(0, count, features):
        shifts, columns, places = (random.permutation(features) for _ in range(3))
        squares.append(places[(shifts[: count - first, None] + columns) % features])
    return np.concatenate(squares)
