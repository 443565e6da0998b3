"""All of an RBF network but its weights, and the penalty under which those are found."""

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
# Weights so large that their rounding could move an output by this share of the targets are noise.
MOST_ROUNDING = 1e-6
# Closer than this, the steep slope beside a cusp would multiply little but rounding.
AT_CENTER = 1e-16
# Past e to this power, the square of an amplitude is no number.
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
        """The textbook kernel, which users' strengths refer to, divided by the one used here."""
        exponent = self.kernel.power * np.log(self.widths).mean()
        if abs(exponent) > LARGEST_EXPONENT:
            raise _ill_conditioned()
        return float(np.exp(exponent))

    @cached_property
    def magnitude(self) -> float:
        """About the largest size of the kernel among the centres."""
        size = float(np.abs(self.values(self.centers[:1])).max()) or 1.0
        if not np.isfinite(size):
            raise _ill_conditioned()
        return size

    def values(self, x: Floats, first: int = 0) -> Floats:
        """Φ (n, M − first)."""
        return self.kernel.apply(self.distances.squares(x, smooth=self.kernel.smooth, first=first))

    def values_and_slopes(self, x: Floats) -> tuple[Floats, Floats]:
        """Φ and its derivatives by the squared distances."""
        squares = self.distances.squares(x, smooth=self.kernel.smooth)
        slopes = self.kernel.slope(squares)
        if not self.kernel.smooth:
            slopes[squares < AT_CENTER] = 0
        return self.kernel.apply(squares), slopes

    def strips(self, factors: Floats | None = None) -> Iterator[tuple[slice, Floats]]:
        """Blocks of the rows of Φ (M, M) from the diagonal on, rows and columns times `factors`."""
        count = len(self.centers)
        if factors is not None and (factors == 1).all():
            factors = None
        for block in kernel_blocks(count, count):
            values = self.values(self.centers[block], block.start)
            if factors is not None:
                values *= factors[block, None] * factors[block.start :]
            yield block, values

    def among_centers(self, factors: Floats | None = None) -> Floats:
        """The lower triangle of Φ (M, M) in Fortran order, rows and columns times `factors`."""
        upper = np.zeros((len(self.centers), len(self.centers)))
        for block, values in self.strips(factors):
            upper[block, block.start :] = values
        return upper.T

    def width_gradient(self, x: Floats, pulls: Floats) -> Floats:
        """By the log widths (D,), from derivatives `pulls` (n, M) by the squared distances."""
        points, centers = self.distances.in_widths(x), self.distances.centers
        crossed = np.einsum("nd,nd->d", points, pulls @ centers)
        own = pulls.sum(axis=1) @ points**2 + pulls.sum(axis=0) @ centers**2
        return np.asarray(4 * crossed - 2 * own)

    def network(self, weights: Floats, polynomial: Polynomial, coefficients: Floats) -> RbfNetwork:
        """From weights (M, K) and the polynomial's coefficients (p, K)."""
        biases, slopes = polynomial.biases_and_slopes(coefficients)
        return RbfNetwork(self.name, self.centers, self.widths, weights.T, biases, slopes)


@dataclass(frozen=True)
class Ridge:
    """The penalty (strength / 2N)·wᵀΦw if `smoothness`, and else (strength / 2N)·wᵀw."""

    strength: float
    smoothness: bool = True


@dataclass(frozen=True)
class Solution:
    """`cost` is E(w). A `stabilized` one needed more of a penalty than was asked for."""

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
    """Solve for weights with no extra damping, else with the least that keeps noise out of them.

    `solve` takes the damping as a share of its matrix's norm, and gives None for a singular one.
    If that matrix is positive definite, `shift` is the share that its diagonal has already.
    """
    largest = MOST_ROUNDING * np.abs(targets).max() / (EPSILON * basis.magnitude)
    needed = 0.0
    for damping in itertools.chain([0.0], np.logspace(-14, 0, 8)):
        if damping < needed or not (solved := solve(damping)):
            continue
        if (size := np.abs(solved[0]).sum(axis=0).max()) <= largest:
            return *solved, damping > 0
        if shift and not damping:
            # Weights shrink no faster than the shift grows, so less than this is not worth a solve.
            needed = min(1.0, shift * (size / largest - 1))
    raise _ill_conditioned()


def _ill_conditioned() -> TrainingError:
    return TrainingError(
        "ill_conditioned",
        "The distances in these widths are too extreme to compute with. Leave model.width out, "
        "keep the default scaling, and use the regularizer smoothness.",
    )
