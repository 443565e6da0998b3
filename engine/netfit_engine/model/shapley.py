"""Shapley values: each feature's part in the difference between a prediction and the baseline.

A coalition is a row that takes some features from the row to explain, and the others from a row of
the background. The coalitions are fixed for a model, so a row always gets the same values.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from netfit_engine.common.arrays import Floats, Integers, Mask
from netfit_engine.common.blocks import row_blocks
from netfit_engine.common.errors import PredictionError
from netfit_engine.common.threads import in_order

Predict = Callable[[Floats], Floats]

# How many coalitions may be predicted for one row, unless a single estimate needs more.
BUDGET = 3200
# Sampling for a row ends once the standard error is this fraction of its largest contribution.
TOLERANCE = 0.015
MOST_FEATURES = 1000
CELLS_AT_ONCE = 2**18


@dataclass(frozen=True)
class _Rows:
    """Cells (N, F) with their predictions (N, K)."""

    cells: Floats
    values: Floats

    def __getitem__(self, chosen: slice | Integers) -> "_Rows":
        return _Rows(self.cells[chosen], self.values[chosen])


@dataclass(frozen=True)
class _Estimator:
    """A set of coalitions, and the `weights` (F, M) that turn their predictions into contributions.

    `members` (M, F) marks the features in each coalition, with one column for each of a feature's
    cells. Each background row in turn has the same number of coalitions. They begin with the empty
    one, and each differs from the one before by a single feature.
    """

    members: Mask
    weights: csr_array

    def estimate(self, predict: Predict, background: _Rows, rows: _Rows, threads: int) -> Floats:
        def of_block(block: slice) -> Floats:
            values = self._values(predict, background, rows[block])
            shares: Floats = self.weights @ values.transpose(1, 0, 2).reshape(len(self.members), -1)
            return shares.T.reshape(len(values), -1, len(shares))

        blocks = row_blocks(len(rows.cells), max(1, CELLS_AT_ONCE // self.members.size))
        return np.concatenate(list(in_order(of_block, blocks, threads)))

    def _values(self, predict: Predict, background: _Rows, rows: _Rows) -> Floats:
        """Return the predictions (N, M, K) of each row's coalitions.

        A feature that is equal in the row and in the background row changes nothing, which saves
        half of the predictions on a categorical table. The predictions of those two rows are
        already known.
        """
        count, others = len(rows.cells), len(background.cells)
        ours, theirs = rows.cells[:, None], background.cells[None]
        differs = (ours != theirs) & ~(np.isnan(ours) & np.isnan(theirs))
        by_other = self.members.reshape(others, -1, self.members.shape[1])
        taken = (by_other @ differs[..., None].astype(np.float32)).reshape(count, -1)
        other = np.arange(len(self.members)) // by_other.shape[1]
        is_theirs, is_ours = taken == 0, taken == differs.sum(axis=2)[:, other]
        is_new = ~is_theirs & ~is_ours & (taken != np.roll(taken, 1, axis=1))
        row, step = np.nonzero(is_new)
        mixed = np.where(self.members[step], rows.cells[row], background.cells[other[step]])
        values = [background.values, rows.values, *([predict(mixed)] if len(mixed) else [])]
        own_place = others + np.arange(count)[:, None]
        latest_place = others + count + is_new.cumsum().reshape(count, -1) - 1
        places = np.select([is_theirs, is_ours], [other, own_place], latest_place)
        return np.concatenate(values).take(places, axis=0)


class Explainer:
    """Computes Shapley values: exactly for a few features, and otherwise by sampling.

    Each row gets further estimates until they agree.
    """

    def __init__(self, background: Floats, owners: Integers) -> None:
        """Prepare the coalitions. `owners` gives the index of the feature that each cell is of."""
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
        """The most coalitions that are predicted for a row whose first two estimates agree."""
        return sum(len(one.members) for one in self._estimators[:2])

    def explain(self, predict: Predict, cells: Floats, threads: int = 1) -> tuple[Floats, Floats]:
        """Return the baseline (K,) and the contributions (N, K, F) for these rows of cells."""
        background, rows = (_Rows(one, predict(one)) for one in (self.background, cells))
        baseline, unsettled = background.values.mean(axis=0), np.arange(len(cells))
        means, scatters = np.zeros((2, len(cells), len(baseline), self._features))
        for count, estimator in enumerate(self._estimators, 1):
            if not len(unsettled):
                break
            estimate = estimator.estimate(predict, background, rows[unsettled], threads)
            # Update the mean and the sum of squared deviations by Welford's method.
            gaps = estimate - means[unsettled]
            means[unsettled] += gaps / count
            scatters[unsettled] += gaps * gaps * (1 - 1 / count)
            if count > 1:
                errors = np.sqrt(scatters[unsettled].max(axis=2) / (count * (count - 1)))
                is_unsure = errors > TOLERANCE * np.abs(means[unsettled]).max(axis=2)
                unsettled = unsettled[is_unsure.any(axis=1)]
        return baseline, means


def _all_subsets(rows: int, features: int) -> _Estimator:
    """Return the exact estimator, which applies Shapley's formula to each background row."""
    # In a Gray code, each number differs from the one before in a single bit.
    codes = np.arange(2**features) ^ np.arange(2**features) >> 1
    members = codes[:, None] >> np.arange(features) & 1 == 1
    # The chance that exactly a given set of this size comes before a feature in a random order.
    chances = np.array([1 / features / math.comb(features - 1, size) for size in range(features)])
    weights = np.where(members, 1, -1) * chances[members.sum(axis=1, keepdims=True) - members]
    return _Estimator(np.tile(members, (rows, 1)), csr_array(np.tile(weights.T / rows, rows)))


def _joining_and_leaving(ranks: Integers) -> _Estimator:
    """Return an estimator whose features join one by one in order of `ranks`, and then leave.

    One such round is exact for interactions of up to two features. Each background row has its own
    orders, so that the errors from higher interactions cancel.
    """
    rounds, features = ranks.shape
    steps = 2 * features
    joined = ranks[:, None] < np.arange(features)[:, None]
    members = np.concatenate([joined, ~joined], axis=1).reshape(-1, features)
    # Index the coalitions before and after each feature joins, and before and after it leaves.
    around = (ranks[..., None] + [0, 1, features, features + 1]) % steps
    around += steps * np.arange(rounds)[:, None, None]
    signs = np.resize([-1.0, 1.0, 1.0, -1.0], around.size) / (2 * rounds)
    owners = np.indices(around.shape)[1]
    weights = csr_array((signs, (owners.ravel(), around.ravel())), (features, len(members)))
    return _Estimator(members, weights)


def _latin_squares(features: int, count: int, random: np.random.Generator) -> Integers:
    """Return random orders (count, F) in which each feature takes each place equally often."""
    squares = []
    for first in range(0, count, features):
        shifts, columns, places = (random.permutation(features) for _ in range(3))
        squares.append(places[(shifts[: count - first, None] + columns) % features])
    return np.concatenate(squares)
