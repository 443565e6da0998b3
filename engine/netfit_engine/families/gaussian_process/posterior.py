"""The posterior covariance of one target's Gaussian process, from its centres and its prior."""

from dataclasses import dataclass, replace

import numpy as np

from netfit_engine.common.arrays import Floats
from netfit_engine.families.rbf.kernels import KERNELS, Distances
from netfit_engine.families.rbf.network import RbfNetwork


@dataclass(frozen=True)
class Prior:
    """The prior covariance, amplitude · (φ + trend · x·x' + noise).

    φ is the radial kernel, and x is measured from the mean of the centres.
    """

    amplitude: float
    trend: float
    noise: float


class TargetPosterior:
    """The posterior for the kernel, widths and M centres of `term`, under this `prior`.

    `weights` (M,) divide the noise at each centre. `whitening` (M, M) is the inverse of the
    Cholesky factor of the covariance among the centres. A ValueError is raised if that covariance
    is not positive definite.
    """

    def __init__(self, term: RbfNetwork, prior: Prior, weights: Floats) -> None:
        # SciPy is imported here because it is slow to import, and other models predict without it.
        from scipy.linalg import cholesky, solve_triangular

        self._term, self._prior, self._origin = term, prior, term.centers.mean(axis=0)
        among = self._prior_covariance(term.centers, term.centers) + np.diag(prior.noise / weights)
        self.whitening = solve_triangular(
            cholesky(among, lower=True), np.eye(len(among)), lower=True
        )
        # The whitened covariances with the centres are linear in the radial functions, and so is
        # the error from estimating the mean. One RBF network therefore computes both, with that
        # error as its last output.
        ones = self.whitening.sum(axis=1)
        size = np.linalg.norm(ones)
        mixing = np.vstack([self.whitening, -ones @ self.whitening / size])
        slopes = prior.trend * mixing @ (term.centers - self._origin)
        biases = np.append(np.zeros(len(ones)), 1 / size) - slopes @ self._origin
        self._factors = replace(term, weights=mixing, slopes=slopes, biases=biases)
        self._signs = np.append(-np.ones(len(ones)), 1.0)

    def variance(self, x: Floats) -> Floats:
        """Return the posterior variance (N, 1), without noise. x may also be a `Symbol`."""
        factors, offsets = self._factors.predict(x), x - self._origin
        own = 1 + self._prior.trend * (offsets * offsets).sum(axis=1, keepdims=True)
        left = own + (factors * factors) @ self._signs[:, None]
        variances: Floats = self._prior.amplitude * np.maximum(left, 0)
        return variances

    def covariance(self, x1: Floats, x2: Floats) -> Floats:
        """Return the posterior covariance (N1, N2) between the rows of x1 and those of x2."""
        learned: Floats = (self._factors.predict(x1) * self._signs) @ self._factors.predict(x2).T
        return self._prior.amplitude * (self._prior_covariance(x1, x2) + learned)

    def _prior_covariance(self, x1: Floats, x2: Floats) -> Floats:
        if not len(x2):
            return np.empty((len(x1), 0))
        radial = KERNELS[self._term.kernel].apply(Distances(x2, self._term.widths).squares(x1))
        return np.asarray(radial + self._prior.trend * (x1 - self._origin) @ (x2 - self._origin).T)
