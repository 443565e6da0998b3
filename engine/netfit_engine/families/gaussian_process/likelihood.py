"""The restricted likelihood of a Gaussian process, with weak priors on its hyperparameters.

The M values of one target have a constant mean with a flat prior, and the covariance amplitude · (Φ
+ trend · xxᵀ/D + noise/weights). The best amplitude has a closed form. The remaining
hyperparameters, called `logs`, are the logarithms of each column's width, the trend and the noise.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import blas, lapack

from netfit_engine.common.arrays import Floats, Integers
from netfit_engine.defaults import EVIDENCE_ROWS
from netfit_engine.families.rbf.basis import AT_CENTER
from netfit_engine.families.rbf.kernels import KERNELS, KernelName
from netfit_engine.families.rbf.points import Points
from netfit_engine.preprocess.rows import Rows

# This is always added to the diagonal. It bounds the weights, and so a prediction's rounding error.
JITTER = 1e-10
# Without this floor, a constant target would have zero amplitude and an infinite likelihood.
LEAST_SQUARES = 1e-24
# Normal priors on the logs, as mean and standard deviation. The mean for a width assumes a single
# column with a standard deviation of 1.
WIDTH_PRIOR, TREND_PRIOR, NOISE_PRIOR = (0.7, 1.5), (-3.0, 3.0), (-9.0, 8.0)
# Points count as clustered if the fraction CLUSTERED of them is closer to another point than CLOSE
# times the spacing of an even grid. Among uniformly random points, up to a fifth are that close.
CLUSTERED, CLOSE = 0.3, 0.25


@dataclass(frozen=True)
class Sample:
    """One target's mean values `y` (M,) at distinct inputs `x`, and their rows' total `weights`.

    `columns` (D,) gives the index of each input's width. Rows with equal inputs and different
    values measure the noise directly: `scatter` is their sum of squares about the means, and has
    `replicates` degrees of freedom.
    """

    x: Floats
    y: Floats
    weights: Floats
    columns: Integers
    scatter: float = 0.0
    replicates: int = 0

    @classmethod
    def of(cls, rows: Rows, target: int, columns: Integers) -> "Sample":
        y = rows.y[:, [target]]
        points = Points.of(replace(rows, y=y))
        sample = cls(np.ascontiguousarray(points.x), points.y[:, 0], points.weights, columns)
        if len(points) == len(rows):
            return sample
        # An exact duplicate of a row is not a replicate. Counting it would suggest zero noise.
        replicates = len(np.unique(np.hstack([rows.x, y]), axis=0)) - len(points)
        scatter = float(points.scatter.sum()) if replicates else 0.0
        return replace(sample, scatter=scatter, replicates=replicates)

    @property
    def freedom(self) -> int:
        return max(1, len(self.y) - 1 + self.replicates)

    @cached_property
    def thinned(self) -> "Sample":
        """The part of the sample from which hyperparameters are learned."""
        kept = spread_points(self.x)
        return replace(self, x=self.x[kept], y=self.y[kept], weights=self.weights[kept])

    @cached_property
    def membership(self) -> Floats:
        """A matrix (D, F) that is 1 where an input belongs to a column, and 0 elsewhere."""
        return np.eye(self.columns.max() + 1)[self.columns]

    @cached_property
    def linear(self) -> Floats:
        return np.asarray(self.centered @ self.centered.T / self.x.shape[1])

    @cached_property
    def centered(self) -> Floats:
        return np.asarray(self.x - self.x.mean(axis=0))

    @cached_property
    def prior(self) -> tuple[Floats, Floats]:
        """The mean and the precision of the prior on each of the logs."""
        variances = self.x.var(axis=0) @ self.membership
        # Distances grow with the root of the number of columns, and so must the widths.
        spreads = np.sqrt(np.where(variances > 0, variances, 1) * len(variances))
        trend = TREND_PRIOR[0] - math.log(variances.mean() or 1)
        means = np.array([*(WIDTH_PRIOR[0] + np.log(spreads)), trend, NOISE_PRIOR[0]])
        deviations = np.array([*[WIDTH_PRIOR[1]] * len(spreads), TREND_PRIOR[1], NOISE_PRIOR[1]])
        return means, deviations**-2


class Likelihood:
    """The likelihood at given `logs`. `cost` is the negative log posterior plus a constant."""

    def __init__(self, sample: Sample, kernel: KernelName, logs: Floats) -> None:
        self.sample, self.kernel, self.logs = sample, kernel, logs
        self.widths = np.exp(logs[sample.columns])
        self.trend, self._free_noise = math.exp(logs[-2]), math.exp(logs[-1])
        self._jitter = JITTER * (1 + self.trend * float(sample.linear.diagonal().mean()))
        self.noise = self._free_noise + self._jitter
        self._z = sample.centered / self.widths
        self._squares = _squared_distances(self._z)
        covariance = KERNELS[kernel].apply(self._squares.copy())
        covariance += self.trend * sample.linear
        covariance.flat[:: len(covariance) + 1] += self.noise / sample.weights
        self._factor, failed = lapack.dpotrf(covariance.T, lower=True, overwrite_a=True)
        self.cost = math.inf if failed else self._solve()

    def _solve(self) -> float:
        sample, (means, precisions) = self.sample, self.sample.prior
        sides = np.array([np.ones_like(sample.y), sample.y - sample.y[0]]).T
        ones, values = lapack.dtrtrs(self._factor, sides, lower=True)[0].T
        self._mean_precision = ones @ ones
        shift = ones @ values / self._mean_precision
        residuals = values - shift * ones
        self.mean = float(sample.y[0] + shift)
        self._of_ones, self.weights = lapack.dtrtrs(
            self._factor, np.array([ones, residuals]).T, lower=True, trans=1
        )[0].T
        squares = residuals @ residuals + sample.scatter / self.noise + LEAST_SQUARES
        self.amplitude = float(squares / sample.freedom)
        twice = (
            sample.freedom * math.log(self.amplitude)
            + 2 * np.log(self._factor.diagonal()).sum()
            + math.log(self._mean_precision)
            + sample.replicates * math.log(self.noise)
            + precisions @ (self.logs - means) ** 2
        )
        return float(twice / 2) if math.isfinite(twice) else math.inf

    @cached_property
    def precision(self) -> Floats:
        """The inverse covariance (M, M) for an amplitude of 1, with the mean projected out."""
        root = lapack.dtrtri(self._factor, lower=True)[0]
        scale = -1 / self._mean_precision
        return np.asarray(
            blas.dger(scale, self._of_ones, self._of_ones, a=(root.T @ root).T, overwrite_a=True).T
        )

    def derivatives(self, motions: Floats | None = None) -> tuple[Floats, Floats]:
        """Return the cost's gradient and the average information, which approximates its Hessian.

        `motions` (M, D) are the derivatives of the inputs with respect to one extra parameter for
        each column. Those parameters come before the `logs`, and have no prior here.
        """
        sample, w, precision = self.sample, self.weights, self.precision
        slopes = KERNELS[self.kernel].slope(self._squares)
        slopes[self._squares < AT_CENTER] = 0
        # With C' the derivative of the covariance with respect to each parameter, `pulls` holds C'w
        # and `traces` holds tr(precision · C').
        pulls, traces = self._by_moving(-self._z, slopes)
        if motions is not None:
            centered, x, scale = motions - motions.mean(axis=0), sample.centered, self.trend
            own_pulls, own_traces = self._by_moving(centered / self.widths, slopes)
            scale /= x.shape[1]
            own_pulls += scale * (x * (w @ centered) + centered * (w @ x)) @ sample.membership
            own_traces += 2 * scale * (centered * (precision @ x)).sum(axis=0) @ sample.membership
            pulls, traces = np.hstack([own_pulls, pulls]), np.append(own_traces, traces)
        pulls = np.column_stack([pulls, self.trend * (sample.linear @ w), np.zeros(len(w))])
        traces = np.append(traces, [self.trend * np.vdot(precision, sample.linear), 0.0])
        # The jitter grows with the trend.
        noise_slopes = np.zeros(len(traces))
        noise_slopes[-2:] = self._jitter - JITTER, self._free_noise
        pulls += np.outer(w / sample.weights, noise_slopes)
        noise_trace = precision.diagonal() @ (1 / sample.weights) + sample.replicates / self.noise
        traces += noise_trace * noise_slopes

        of_scatter = sample.scatter / self.noise**2 * noise_slopes
        fits = (w @ pulls + of_scatter) / self.amplitude
        information = pulls.T @ precision @ pulls + np.outer(of_scatter, noise_slopes / self.noise)
        information = (information / self.amplitude - np.outer(fits, fits / sample.freedom)) / 2
        (means, precisions), gradient, count = sample.prior, (traces - fits) / 2, len(self.logs)
        gradient[-count:] += precisions * (self.logs - means)
        information[-count:, -count:] += np.diag(precisions)
        return gradient, information

    def _by_moving(self, motions: Floats, slopes: Floats) -> tuple[Floats, Floats]:
        """Return Φ'w and tr(precision · Φ') by column, as scaled inputs move by `motions`."""
        z, w, count = self._z, self.weights[:, None], self._z.shape[1]
        both, weighted = z * motions, slopes * self.precision
        sums = slopes @ (np.column_stack([both, z, motions, np.ones(len(z))]) * w)
        of_both, of_z, of_motions, totals = np.split(sums, count * np.arange(1, 4), axis=1)
        pulls = 2 * (of_both - motions * of_z - z * of_motions + both * totals)
        traces = 4 * (weighted.sum(axis=1) @ both - (z * (weighted @ motions)).sum(axis=0))
        return pulls @ self.sample.membership, traces @ self.sample.membership


def spread_points(x: Floats) -> Integers:
    """Return the indices of the points that remain after clusters are thinned out.

    Runs that cluster at an optimum would otherwise dominate the estimate of the widths. Nothing is
    thinned unless many points cluster. If too many remain, a random sample of them is returned.
    """
    ranges, is_kept = np.ptp(x, axis=0), np.ones(len(x), bool)
    dimensions = max(1, sum(len(np.unique(column)) > 2 for column in x.T))
    radius = CLOSE * len(x) ** (-1 / dimensions)
    is_close = _squared_distances((x - x[0]) / np.where(ranges > 0, ranges, 1)) < radius**2
    for point in range(len(x)):
        if is_kept[point]:
            is_kept[point + 1 :] &= ~is_close[point, point + 1 :]
    kept = np.flatnonzero(is_kept | (is_kept.mean() > 1 - CLUSTERED))
    return np.sort(np.random.default_rng(0).permutation(kept)[:EVIDENCE_ROWS])


def _squared_distances(z: Floats) -> Floats:
    norms = np.einsum("md,md->m", z, z)[:, None]
    ones = np.ones_like(norms)
    squares: Floats = np.hstack([z, norms, ones]) @ np.hstack([-2 * z, ones, norms]).T
    squares.flat[:: len(z) + 1] = 0
    return np.maximum(squares, 0, out=squares)
