"""Solves for the weights on any centres by least squares.

One pass reduces the rows to a triangular factor of about centres² numbers.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy import linalg
from scipy.linalg import blas, lapack

from netfit_engine.common.arrays import Floats
from netfit_engine.families.rbf.basis import EPSILON, Basis, Ridge, Solution, stabilize
from netfit_engine.families.rbf.kernels import kernel_blocks
from netfit_engine.families.rbf.points import Points
from netfit_engine.families.rbf.polynomial import Polynomial, confine, spanned, without
from netfit_engine.families.rbf.solvers.conjugate import descend

BLOCK_ROWS, CACHED_ROWS = 2048, 64
PANEL = 64
# The normal equations are used if the smallest eigenvalue that matters to the fit exceeds their
# rounding error by this factor.
GRAM_MARGIN = 100.0
# Conjugate gradients start from a sample with this many points for each centre.
SAMPLED_PER_CENTER = 15


@dataclass
class LeastSquares:
    """Least squares on the columns [P Φ], with the kind of penalty that `ridge` names.

    The condition Pᵀw = 0 is needed only for the smoothness penalty of a kernel that is not positive
    definite. With `exact`, the pass over the rows is a QR factorisation. Otherwise it may use the
    normal equations, which are over twice as fast. An `interrupted` pass uses the rows that it has
    seen, which are an even sample of all rows.
    """

    basis: Basis
    points: Points
    ridge: Ridge
    exact: bool = True
    interrupted: Callable[[], bool] = lambda: False
    share_seen: float = 1.0

    def solve(self) -> Solution:
        count, terms = len(self.basis.centers), self._polynomial.size
        norm = self.basis.magnitude * np.sqrt(self.points.weights.sum() * count)
        penalized = self.penalized()

        def solve(damping: float) -> tuple[Floats, float] | None:
            triangle = penalized
            if damping:
                triangle = _stacked(penalized.copy("F"), np.eye(count), damping * norm)
            factor, projected = triangle[:count, :count], triangle[:count, count:]
            weights, singular = lapack.dtrtrs(factor, projected)
            return None if singular else (weights, float((triangle[count:, count:] ** 2).sum()))

        weights, squares, stabilized = stabilize(solve, self.basis, self.points.y)
        weights, top = without(self._tied, weights), self._triangle[:terms]
        rest = top[:, terms + count :] - top[:, terms : terms + count] @ weights
        network = self.basis.network(
            weights, self._polynomial, np.linalg.lstsq(top[:, :terms], rest)[0]
        )
        return Solution(network, self.points.cost_of(squares), self.ridge.strength, stabilized)

    def solve_by_gcv(self) -> Solution:
        """Solve at the strength with the lowest generalised cross-validation error."""
        count, terms = len(self.basis.centers), self._polynomial.size
        triangle = self._triangle[terms:, terms:]
        rows = max(1.0, self.share_seen * self.points.counts.sum())
        whitened = blas.dtrsm(1.0, self._penalty_root, triangle[:count, :count], side=True)
        left, singular, _ = linalg.svd(whitened, overwrite_a=True, check_finite=False)
        explained = ((left.T @ triangle[:count, count:]) ** 2).sum(axis=1)
        unexplained = (triangle[count:, count:] ** 2).sum() + self.points.scatter.sum()
        strengths = self.basis.magnitude * np.logspace(-10, 2 + np.log10(rows), 200)[::-1]
        shrunk = strengths[:, None] / (singular**2 + strengths[:, None])
        parameters = terms + (1 - shrunk).sum(axis=1)
        errors = (unexplained + shrunk**2 @ explained) / np.maximum(rows - parameters, 1e-9) ** 2
        # Near interpolation the criterion tends to 0/0 and is meaningless.
        errors[1:][parameters[1:] > 0.95 * rows] = np.inf
        best = errors.argmin()
        self.ridge = replace(self.ridge, strength=float(strengths[best]))
        return replace(self.solve(), effective_parameters=float(parameters[best]))

    def solve_by_steps(self) -> Solution:
        """Solve by conjugate gradients, at a cost of M operations a point instead of M².

        This is for many points and a polynomial that is at most a constant. The preconditioner is
        the triangular factor of a sample. Falkon (Rudi, Carratino and Rosasco, 2017) does the same
        with the centres as its sample.
        """
        terms, count = self._polynomial.size, len(self.basis.centers)
        stride = len(self.points) // (SAMPLED_PER_CENTER * count)
        sample = replace(self, points=self.points[::stride])
        start = sample.solve()
        if start.stabilized:
            return self.solve()
        triangle = sample._triangle
        triangle[terms:, terms:] = sample.penalized()
        ended = descend(partial(self._product, sample._penalty_root), triangle[: terms + count])
        if ended is None:
            return start
        weights, constant = without(self._tied, ended[0][terms:]), ended[0][:terms]
        network = self.basis.network(weights, self._polynomial, constant)
        return Solution(network, self.points.cost_of(ended[1]), self.ridge.strength, False)

    def penalized(self) -> Floats:
        """Return the triangular factor (M + K, M + K) of [Φ d], with the penalty added.

        The polynomial is projected out.
        """
        terms = self._polynomial.size
        triangle = self._triangle[terms:, terms:].copy("F")
        if self.ridge.strength == 0:
            return triangle
        return _stacked(triangle, self._penalty_root, np.sqrt(self.ridge.strength))

    @cached_property
    def _polynomial(self) -> Polynomial:
        return Polynomial.over(self.points.x, self.basis.degree)

    @cached_property
    def _tied(self) -> Floats:
        degree = self.basis.kernel.least_degree if self.ridge.smoothness else -1
        return spanned(self.basis.centers, degree)

    @cached_property
    def _penalty_root(self) -> Floats:
        """An upper triangle T such that TᵀT is the penalty's matrix plus a tiny jitter."""
        count, magnitude = len(self.basis.centers), self.basis.magnitude
        if not self.ridge.smoothness:
            return np.eye(count)
        jitter, failed = count * EPSILON * magnitude, True
        while failed:
            matrix = self.basis.among_centers()
            confine(matrix, self._tied, magnitude)
            matrix[np.diag_indices(count)] += jitter
            lower, failed = lapack.dpotrf(matrix, lower=True, overwrite_a=True)
            jitter *= 100
        return np.asarray(lower.T)

    @cached_property
    def _triangle(self) -> Floats:
        """An upper triangle R with RᵀR = AᵀA, where A is [P Φ d] with its rows weighted."""
        size = self._polynomial.size + len(self.basis.centers) + self.points.y.shape[1]
        triangle = self._by_normal_equations(size) if self._tolerates_squaring() else None
        if triangle is None:
            triangle = np.zeros((size, size), order="F")
            for block in self._blocks(size, BLOCK_ROWS):
                lapack.dtpqrt(0, min(PANEL, size), triangle, block, overwrite_a=True)
        triangle /= np.sqrt(self.share_seen)
        return triangle

    def _product(self, root: Floats, vectors: Floats) -> tuple[Floats, Floats] | None:
        """Compute the `Product` for `descend`, with the penalty's `root` as extra rows of A."""
        terms, product = self._polynomial.size, np.zeros(vectors.shape)
        radial = slice(terms, terms + len(root))
        rough = root @ vectors[radial]
        product[radial] = self.ridge.strength * (root.T @ rough)
        squares = self.ridge.strength * (rough**2).sum(axis=0)
        for block in self._blocks(len(vectors), CACHED_ROWS):
            outputs = block @ vectors
            product += block.T @ outputs
            squares += (outputs**2).sum(axis=0)
        return (product[: radial.stop], squares) if self.share_seen == 1 else None

    def _tolerates_squaring(self) -> bool:
        """Return whether the normal equations are accurate enough for this problem.

        A direction of Φ matters only if its eigenvalue among the centres is above s·M/N.
        """
        if self.exact or not self.ridge.smoothness:
            return False
        count, rows = len(self.basis.centers), self.points.weights.sum()
        least = max(self.ridge.strength * count / rows, self._penalty_root.diagonal().min() ** 2)
        return bool((least / self.basis.magnitude) ** 2 > GRAM_MARGIN * count * _rounding(count))

    def _by_normal_equations(self, size: int) -> Floats | None:
        gram = np.zeros((size, size), order="F")
        for block in self._blocks(size, BLOCK_ROWS):
            blas.dsyrk(1.0, block.T, beta=1.0, c=gram, overwrite_c=True)
        diagonal = gram.diagonal()
        np.fill_diagonal(gram, np.where(diagonal > 0, diagonal * (1 + _rounding(size)), EPSILON))
        triangle, failed = lapack.dpotrf(gram, overwrite_a=True)
        return None if failed else triangle

    def _blocks(self, size: int, rows: int) -> Iterator[Floats]:
        """Yield the rows of A in blocks. Each strides over all points, since they may be sorted."""
        count, terms = len(self.basis.centers), self._polynomial.size
        blocks = -(-len(self.points) // rows)
        buffer = np.empty((min(rows, len(self.points)), size))
        for index in range(blocks):
            points = self.points[index::blocks]
            block, x = buffer[: len(points)], np.ascontiguousarray(points.x)
            block[:, :terms], block[:, terms + count :] = self._polynomial.terms(x), points.y
            for part in kernel_blocks(len(x), count):
                values = self.basis.values(x[part])
                block[part, terms : terms + count] = without(self._tied, values.T).T
            if (points.weights != 1).any():
                block *= np.sqrt(points.weights)[:, None]
            yield block
            self.share_seen = (index + 1) / blocks
            if (index + 1) * rows >= 2 * count and self.interrupted():
                return


def _rounding(size: int) -> float:
    """Return how far rounding moves a Gram matrix's eigenvalues, relative to its diagonal."""
    return float(10 * np.sqrt(size) * EPSILON)


def _stacked(triangle: Floats, root: Floats, factor: float) -> Floats:
    """Update a triangular QR factor in place for the extra rows [factor·root 0]."""
    count = len(root)
    below = np.zeros((count, len(triangle)), order="F")
    np.multiply(root, factor, out=below[:, :count])
    lapack.dtpqrt(count, min(PANEL, count), triangle, below, overwrite_a=True, overwrite_b=True)
    return triangle
