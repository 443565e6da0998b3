"""Learns a model's `Novelty`: a Gaussian mixture, with a threshold set by cross-validation."""

import math
from dataclasses import dataclass

import numpy as np

from netfit_engine.common.arrays import Floats, Integers, rounded
from netfit_engine.common.blocks import map_blocks
from netfit_engine.model.novelty import Novelty, ranged
from netfit_engine.objective.activations import softmax
from netfit_engine.planning.examples import Examples
from netfit_engine.preprocess.encoding import Encoding
from netfit_engine.preprocess.scaling import learn_scaling

FEWEST_ROWS, MOST_ROWS = 12, 8000
# These bound the cost of a prediction: the features, components × features, and the components.
MOST_FEATURES, MOST_DEVIATIONS, MOST_COMPONENTS = 40, 400, 64
ROWS_PER_PARAMETER = 3
FOLDS, ROUNDS = 3, 6
# A row with a smaller responsibility is left out of a component, which saves most of the sums.
LEAST_RESPONSIBILITY = 1e-3
# No component is narrower than this, in standard deviations of the whole table.
NARROWEST = 0.03
# At most this share of ordinary rows should be flagged as unfamiliar.
FALSE_ALARMS = 0.005


def learn_novelty(encoding: Encoding, examples: Examples, rows: Integers) -> Novelty | None:
    """Return a novelty detector fitted to these `rows` of the examples.

    The result is None if there are too few rows, or if no feature has a numeric range.
    """
    random = np.random.default_rng(0)
    names = [feature.name for feature in ranged(encoding)]
    if not names or len(rows) < FEWEST_ROWS:
        return None
    order = examples.row_order().rows
    if examples.spec.split.is_ordered or len(rows) > MOST_ROWS:
        order = random.permutation(order)
    # The split's order keeps duplicates and groups together, so they do not validate each other.
    rows = order[np.isin(order, rows, kind="table")][:MOST_ROWS]
    inputs = [encoding.spans[encoding.names.index(name)].start for name in names]
    x = encoding.encode(examples.part(rows).table)[:, inputs]
    variety = np.array([len(np.unique(column)) for column in x.T])
    kept = np.sort(np.argsort(-variety, kind="stable")[: min(MOST_FEATURES, len(rows) // 3)])
    lines = np.array([learn_scaling(column, None, "standard") for column in x.T[kept]])
    z = np.ascontiguousarray((x[:, kept] - lines[:, 0]) / lines[:, 1])
    size = z.shape[1]
    count = max(
        1,
        min(MOST_COMPONENTS, MOST_DEVIATIONS // size, len(z) // (ROWS_PER_PARAMETER * (size + 2))),
    )
    mixture, folds = _Mixture.fit(z, count, random), np.arange(len(z)) * FOLDS // len(z)
    costs = [
        _Mixture.fit(z[folds != fold], count, random).costs(z[folds == fold])
        for fold in range(FOLDS)
    ]
    limit = max(
        _limit(np.concatenate([one.min(axis=1) for one in costs])) - mixture.offsets.min(), 1.0
    )
    return Novelty(
        encoding,
        tuple(names[at] for at in kept),
        mixture.means * lines[:, 1] + lines[:, 0],
        rounded(mixture.whitening / math.sqrt(limit)) / lines[:, 1],
        (mixture.offsets - mixture.offsets.min()) / limit,
    )


@dataclass(frozen=True)
class _Mixture:
    means: Floats
    whitening: Floats
    offsets: Floats

    @classmethod
    def fit(cls, z: Floats, count: int, random: np.random.Generator) -> "_Mixture":
        """Fit up to `count` components by expectation-maximisation, starting from k-means."""
        size, centers = z.shape[1], z[random.choice(len(z), count, replace=False)]
        for _ in range(ROUNDS):
            nearest = ((centers**2).sum(axis=1) - 2 * z @ centers.T).argmin(axis=1)
            shares = np.equal.outer(nearest, np.unique(nearest)) * 1.0
            centers = shares.T @ z / shares.sum(axis=0)[:, None]
        for _ in range(ROUNDS if len(centers) > 1 else 0):
            costs = cls._of(z, shares).costs(z)
            least = costs.min(axis=1)
            # The most outlying rows are trimmed, so that they do not make similar rows seem
            # familiar.
            is_typical = least <= np.quantile(least, 1 - FALSE_ALARMS, method="higher")
            shares = softmax(-0.5 * costs) * is_typical[:, None]
            counts = shares.sum(axis=0)
            shares = shares[:, counts >= min(max(size + 1, FALSE_ALARMS * len(z)), counts.max())]
        return cls._of(z, shares)

    @classmethod
    def _of(cls, z: Floats, shares: Floats) -> "_Mixture":
        shares = np.where(shares > LEAST_RESPONSIBILITY, shares, 0)
        counts, size = shares.sum(axis=0), z.shape[1]
        means = shares.T @ z / counts[:, None]
        scatters = np.array([_scatter(z, share) for share in np.ascontiguousarray(shares.T)])
        scatters -= counts[:, None, None] * means[:, :, None] * means[:, None]
        # Each covariance is shrunk towards the pooled one, which counts as this many extra rows.
        prior_rows = size + 2
        covariances = (scatters + prior_rows * scatters.sum(axis=0) / counts.sum()) / (
            counts + prior_rows
        )[:, None, None]
        lower = np.linalg.cholesky(
            covariances + (NARROWEST**2 + size / len(z) ** 1.5) * np.eye(size)
        )
        offsets = 2 * (np.log(lower.diagonal(0, 1, 2)).sum(axis=1) - np.log(counts / counts.sum()))
        return cls(means, np.linalg.inv(lower), offsets)

    def costs(self, z: Floats) -> Floats:
        """Return −2 log(weight × density) for each row and component (N, C), up to a constant."""
        shifts = self.whitening @ self.means[:, :, None]
        affine = np.concatenate([self.whitening, -shifts], axis=2).reshape(self.means.size, -1)

        def of_block(block: Floats) -> Floats:
            deviations = (affine @ block.T).reshape(*self.means.shape, -1)
            return np.asarray(np.einsum("cin,cin->nc", deviations, deviations) + self.offsets)

        return map_blocks(of_block, np.column_stack([z, np.ones(len(z))]), self.means.size)


def _scatter(z: Floats, shares: Floats) -> Floats:
    rows = np.flatnonzero(shares)
    weighted = z[rows] * np.sqrt(shares[rows, None])
    return weighted.T @ weighted


def _limit(costs: Floats) -> float:
    """Return a cost that under FALSE_ALARMS of new rows exceed, allowing two standard errors."""
    descending = -np.sort(-costs)
    passing = int((math.sqrt(FALSE_ALARMS * len(costs) + 1) - 1) ** 2)
    if passing >= 3:
        return float(descending[passing - 1])
    # There are too few rows to estimate so extreme a quantile, so an exponential tail is fitted.
    top = descending[: max(len(costs) // 20, 10)]
    rarity = math.log(3 * len(top) / len(costs) / FALSE_ALARMS)
    return float(top[-1] + np.mean(top - top[-1]) * rarity)
