"""What a Gaussian process leaves unknown of one target, derived from its centres and its prior."""

from dataclasses import dataclass, replace

import numpy as np

from netfit_engine.common.arrays import Floats
from netfit_engine.families.rbf.kernels import KERNELS, Distances
from netfit_engine.families.rbf.network import RbfNetwork


@dataclass(frozen=True)
class Prior:
    """The covariance is amplitude · (φ + trend · x·x' + noise), with x from the centres' mean."""

    amplitude: float
    trend: float
    noise: float


class TargetPosterior:
    """For the kernel, widths and centres of `term`. Raises ValueError if they have no covariance.

    `whitening` (M, M) is the inverse of the Cholesky factor of the covariance among the centres.
    """

    def __init__(self, term: RbfNetwork, prior: Prior, weights: Floats) -> None:
        # Slow to import, and other models predict without it.
        from scipy.linalg import cholesky, solve_triangular

        self._term, self._prior, self._origin = term, prior, term.centers.mean(axis=0)
        among = self._prior_covariance(term.centers, term.centers) + np.diag(prior.noise / weights)
        self.whitening = solve_triangular(
            cholesky(among, lower=True), np.eye(len(among)), lower=True
        )
        # Both the whitened covariances with the centres and, as a last output, the error from not
        # knowing the mean are linear in the radial functions. So they are an RBF network too.
        ones = self.whitening.sum(axis=1)
        size = np.linalg.norm(ones)
        mixing = np.vstack([self.whitening, -ones @ self.whitening / size])
        slopes = prior.trend * mixing @ (term.centers - self._origin)
        biases = np.append(np.zeros(len(ones)), 1 / size) - slopes @ self._origin
        self._factors = replace(term, weights=mixing, slopes=slopes, biases=biases)
        self._signs = np.append(-np.ones(len(ones)), 1.0)

    def variance(self, x: Floats) -> Floats:
        """(N, 1). It also works on a `Symbol`."""
        factors, offsets = self._factors.predict(x), x - self._origin
        own = 1 + self._prior.trend * (offsets * offsets).sum(axis=1, keepdims=True)
        left = own + (factors * factors) @ self._signs[:, None]
        variances: Floats = self._prior.amplitude * np.maximum(left, 0)
        return variances

    def covariance(self, x1: Floats, x2: Floats) -> Floats:
        learned: Floats = (self._factors.predict(x1) * self._signs) @ self._factors.predict(x2).T
        return self._prior.amplitude * (self._prior_covariance(x1, x2) + learned)

    def _prior_covariance(self, x1: Floats, x2: Floats) -> Floats:
        if not len(x2):
            return np.empty((len(x1), 0))
        radial = KERNELS[self._term.kernel].apply(Distances(x2, self._term.widths).squares(x1))
        return np.asarray(radial + self._prior.trend * (x1 - self._origin) @ (x2 - self._origin).T)
