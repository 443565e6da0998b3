"""The basis of an RBF network (everything but its weights), and the penalty on the weights."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from netfit_engine.common.arrays import Floats
from netfit_engine.common.errors import TrainingError
from netfit_engine.families.rbf.kernels import KERNELS, Distances, Kernel, KernelName, kernel_blocks
from netfit_engine.families.rbf.network import RbfNetwork
from netfit_engine.families.rbf.polynomial import Polynomial

T = TypeVar("T")
EPSILON = float(np.finfo(np.float64).eps)
# Weights count as numerical noise if they are so large that their rounding error could move an
# output by this fraction of the largest target.
MOST_ROUNDING = 1e-6
# Below this squared distance from a centre, the steep slope beside a cusp would only amplify
# rounding error.
AT_CENTER = 1e-16
# Beyond e to this power, the square of an amplitude overflows.
LARGEST_EXPONENT = 350


@dataclass(frozen=True)
class Basis:
    name: KernelName
    centers: Floats
    widths: Floats
    degree: int

    @property
    def kernel(self) -> Kernel:
        return KERNELS[self.name]

    @cached_property
    def distances(self) -> Distances:
        return Distances(self.centers, self.widths)

    @property
    def amplitude(self) -> float:
        """The ratio of the textbook kernel, which users' strengths refer to, to this one."""
        exponent = self.kernel.power * np.log(self.widths).mean()
        if abs(exponent) > LARGEST_EXPONENT:
            raise _ill_conditioned()
        return float(np.exp(exponent))

    @cached_property
    def magnitude(self) -> float:
        """An estimate of the kernel's largest absolute value among the centres."""
        size = float(np.abs(self.values(self.centers[:1])).max()) or 1.0
        if not np.isfinite(size):
            raise _ill_conditioned()
        return size

    def values(self, x: Floats, first: int = 0) -> Floats:
        """Return the kernel values Φ (n, M − first) for the centres from `first` on."""
        return self.kernel.apply(self.distances.squares(x, smooth=self.kernel.smooth, first=first))

    def values_and_slopes(self, x: Floats) -> tuple[Floats, Floats]:
        """Return Φ and its derivatives with respect to the squared distances."""
        squares = self.distances.squares(x, smooth=self.kernel.smooth)
        slopes = self.kernel.slope(squares)
        if not self.kernel.smooth:
            slopes[squares < AT_CENTER] = 0
        return self.kernel.apply(squares), slopes

    def strips(self, factors: Floats | None = None) -> Iterator[tuple[slice, Floats]]:
        """Yield the upper triangle of Φ (M, M) in blocks of rows, each from the diagonal on.

        Rows and columns are both scaled by `factors`.
        """
        count = len(self.centers)
        if factors is not None and (factors == 1).all():
            factors = None
        for block in kernel_blocks(count, count):
            values = self.values(self.centers[block], block.start)
            if factors is not None:
                values *= factors[block, None] * factors[block.start :]
            yield block, values

    def among_centers(self, factors: Floats | None = None) -> Floats:
        """Return the lower triangle of Φ (M, M) in Fortran order.

        Rows and columns are both scaled by `factors`.
        """
        upper = np.zeros((len(self.centers), len(self.centers)))
        for block, values in self.strips(factors):
            upper[block, block.start :] = values
        return upper.T

    def width_gradient(self, x: Floats, pulls: Floats) -> Floats:
        """Return the gradient (D,) with respect to the log widths.

        `pulls` (n, M) are the derivatives with respect to the squared distances.
        """
        points, centers = self.distances.in_widths(x), self.distances.centers
        crossed = np.einsum("nd,nd->d", points, pulls @ centers)
        own = pulls.sum(axis=1) @ points**2 + pulls.sum(axis=0) @ centers**2
        return np.asarray(4 * crossed - 2 * own)

    def network(self, weights: Floats, polynomial: Polynomial, coefficients: Floats) -> RbfNetwork:
        """Return the network with these weights (M, K) and polynomial coefficients (p, K)."""
        biases, slopes = polynomial.biases_and_slopes(coefficients)
        return RbfNetwork(self.name, self.centers, self.widths, weights.T, biases, slopes)


@dataclass(frozen=True)
class Ridge:
    """The penalty (strength / 2N)·wᵀΦw if `smoothness`, and else (strength / 2N)·wᵀw."""

    strength: float
    smoothness: bool = True


@dataclass(frozen=True)
class Solution:
    """A solved network and its cost E(w). It is `stabilized` if it needed extra damping."""

    network: RbfNetwork
    cost: float
    strength: float
    stabilized: bool
    effective_parameters: float | None = None


def stabilize(
    solve: Callable[[float], tuple[Floats, T] | None],
    basis: Basis,
    targets: Floats,
    shift: float = 0.0,
) -> tuple[Floats, T, bool]:
    """Solve for the weights with the least extra damping, if any, that keeps rounding error out.

    `solve` takes the damping as a fraction of its matrix's norm, and returns None if the matrix is
    singular. If the matrix is positive definite, `shift` is the fraction that has already been
    added to its diagonal.
    """
    largest = MOST_ROUNDING * np.abs(targets).max() / (EPSILON * basis.magnitude)
    needed = 0.0
    for damping in itertools.chain([0.0], np.logspace(-14, 0, 8)):
        if damping < needed or not (solved := solve(damping)):
            continue
        if (size := np.abs(solved[0]).sum(axis=0).max()) <= largest:
            return *solved, damping > 0
        if shift and not damping:
            # The weights shrink no faster than the shift grows, so less damping cannot be enough.
            needed = min(1.0, shift * (size / largest - 1))
    raise _ill_conditioned()


def _ill_conditioned() -> TrainingError:
    return TrainingError(
        "ill_conditioned",
        "The distances in these widths are too extreme to compute with. Leave model.width out, "
        "keep the default scaling, and use the regularizer smoothness.",
    )
