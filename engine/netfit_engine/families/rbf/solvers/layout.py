"""An RBF network as one vector for the iterative optimizers, with its derivatives.

The vector holds, for each output, its weights and then its bias and slopes. If the centres are
trained, they come next, followed by the log of the factor by which each column's width has changed.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from netfit_engine.common.arrays import Floats, Integers
from netfit_engine.families.rbf.basis import Basis
from netfit_engine.families.rbf.network import RbfNetwork
from netfit_engine.families.rbf.polynomial import without
from netfit_engine.objective.architecture import UNPENALIZED, Groups, SharedForm


@dataclass(frozen=True)
class Layout:
    """The arrangement of an RBF network's parameters in a vector.

    The span `tied` (M, p) is projected out of the weights, which keeps Pᵀw = 0 at every step.
    `columns` (D,) gives each input's column if the centres are trained, and is None otherwise.
    """

    basis: Basis
    outputs: int
    tied: Floats
    columns: Integers | None = None

    @property
    def terms(self) -> int:
        """The number of radial and polynomial terms."""
        count, inputs = self.basis.centers.shape
        return int(count + (0, 1, 1 + inputs)[self.basis.degree + 1])

    @property
    def linear_size(self) -> int:
        return self.outputs * self.terms

    @property
    def size(self) -> int:
        moving = 0 if self.columns is None else self.basis.centers.size + self.columns[-1] + 1
        return int(self.linear_size + moving)

    @property
    def units(self) -> int:
        return self.terms

    @property
    def layers(self) -> list[tuple[int, tuple[int, int]]]:
        return [(0, (self.outputs, self.terms))]

    def groups(self) -> Groups:
        groups = np.full(self.size, UNPENALIZED)
        groups[: self.linear_size].reshape(self.outputs, -1)[:, : len(self.basis.centers)] = 0
        return groups

    def vector(self, network: RbfNetwork | None) -> Floats:
        """Return the vector of a network on this basis or, given None, one with zero weights."""
        vector = np.zeros(self.size)
        if network is not None:
            parts = [p for p in (network.weights, network.biases, network.slopes) if p is not None]
            vector[: self.linear_size] = np.column_stack(parts).ravel()
        if self.columns is not None:
            vector[self.linear_size :][: self.basis.centers.size] = self.basis.centers.ravel()
        return vector

    def parts(self, vector: Floats) -> tuple[Basis, Floats]:
        """Return the basis that the vector describes, and the coefficients (K, terms)."""
        basis, (count, inputs) = self.basis, self.basis.centers.shape
        linear, centers, logs = np.split(vector, np.cumsum([self.linear_size, count * inputs]))
        coefficients = linear.reshape(self.outputs, -1).copy()
        coefficients[:, :count] = without(self.tied, coefficients[:, :count].T).T
        if self.columns is not None:
            widths = basis.widths * np.exp(logs[self.columns])
            basis = replace(basis, centers=centers.reshape(count, inputs), widths=widths)
        return basis, coefficients

    def network(self, vector: Floats) -> RbfNetwork:
        basis, coefficients = self.parts(vector)
        count = len(basis.centers)
        biases = coefficients[:, count] if basis.degree >= 0 else None
        slopes = coefficients[:, count + 1 :] if basis.degree == 1 else None
        weights = coefficients[:, :count]
        return RbfNetwork(basis.name, basis.centers, basis.widths, weights, biases, slopes)

    def forward(self, weights: Floats, x: Floats) -> "Trace":
        return Trace(self, *self.parts(weights), x.T)

    def shared_form(self, weights: Floats) -> SharedForm | None:
        """Return the form that all outputs share if the centres are fixed, or else None."""
        if self.outputs == 1 or self.columns is not None:
            return None
        identity = np.eye(self.outputs)
        return replace(self, outputs=1), weights[: self.terms], lambda one: np.kron(identity, one)


class Trace:
    """A forward pass over the rows x (n, D). `design` (terms, n) holds each term's values."""

    def __init__(self, layout: Layout, basis: Basis, coefficients: Floats, x: Floats) -> None:
        self._layout, self._basis, self._x = layout, basis, x
        self._weights = coefficients[:, : len(basis.centers)]
        if layout.columns is None:
            values = basis.values(x)
        else:
            values, self._kernel_slopes = basis.values_and_slopes(x)
        polynomial = [np.ones((1, len(x))), x.T][: basis.degree + 1]
        self.design = np.vstack([without(layout.tied, values.T), *polynomial])
        self.outputs = coefficients @ self.design

    def gradient(self, slopes: Floats) -> Floats:
        linear: Floats = (slopes @ self.design.T).ravel()
        if self._layout.columns is None:
            return linear
        basis, pulls = self._basis, (slopes.T @ self._weights) * self._kernel_slopes
        points, centers = basis.distances.in_widths(self._x), basis.distances.centers
        by_centers = 2 * (pulls.sum(axis=0)[:, None] * centers - pulls.T @ points) / basis.widths
        by_widths = np.bincount(self._layout.columns, basis.width_gradient(self._x, pulls))
        return np.concatenate([linear, by_centers.ravel(), by_widths])

    def jacobian(self, slopes: Floats, out: Floats) -> None:
        linear_size, (count, inputs) = self._layout.linear_size, self._basis.centers.shape
        linear = out[:linear_size].reshape(len(slopes), -1, len(self._x))
        np.multiply(slopes[:, None], self.design, out=linear)
        if self._layout.columns is not None:
            pulls, moves = (self._weights.T @ slopes) * self._kernel_slopes.T, self._moves
            by_centers = out[linear_size:][: count * inputs].reshape(count, inputs, -1)
            np.multiply(moves[:, :inputs], pulls[:, None], out=by_centers)
            out[linear_size + count * inputs :] = np.einsum("mfn,mn->fn", moves[:, inputs:], pulls)

    def hessian(self, slopes: Floats, curvatures: Floats) -> Floats:
        size = self._layout.size
        hessian, (left, right) = np.zeros((size, size)), np.empty((2, size, len(self._x)))
        for unit, curvature in zip(np.eye(len(slopes)), curvatures, strict=True):
            self.jacobian(np.broadcast_to(unit[:, None], slopes.shape), left)
            self.jacobian(curvature, right)
            hessian += left @ right.T
        if self._layout.columns is not None:
            self._add_second_derivatives(hessian, slopes, self._layout.columns)
        return hessian

    @cached_property
    def _moves(self) -> Floats:
        """The squared distances' derivatives (M, D + F, n) for their centre and the log widths."""
        assert self._layout.columns is not None
        distances, widths = self._basis.distances, self._basis.widths
        offsets = (
            np.ascontiguousarray(distances.in_widths(self._x).T) - distances.centers[..., None]
        )
        firsts = np.unique(self._layout.columns, return_index=True)[1]
        by_widths = np.add.reduceat(offsets**2, firsts, axis=1)
        moves: Floats = np.concatenate([offsets / widths[:, None], by_widths], axis=1)
        return -2 * moves

    def _add_second_derivatives(self, hessian: Floats, slopes: Floats, columns: Integers) -> None:
        """Add the second derivatives of Σ slopes·outputs to the Hessian.

        A centre has cross terms only with its own weights and with the widths.
        """
        layout, basis, moves = self._layout, self._basis, self._moves
        (count, inputs), start = basis.centers.shape, layout.linear_size
        of_centers = start + np.arange(count * inputs).reshape(count, inputs)
        of_widths = np.tile(np.arange(start + count * inputs, layout.size), (count, 1))
        own = np.hstack([of_centers, of_widths])
        sums, kernel_slopes = self._weights.T @ slopes, self._kernel_slopes.T
        bends = basis.kernel.bend(-0.5 * moves[:, inputs:].sum(axis=1))

        blocks = (moves * (sums * bends)[:, None]) @ moves.transpose(0, 2, 1)
        pulls = sums * kernel_slopes
        pulled = np.einsum("mvn,mn->mv", moves, pulls)
        each, widths = np.arange(inputs), np.arange(inputs, own.shape[1])
        blocks[:, each, each] += 2 * pulls.sum(axis=1)[:, None] / basis.widths**2
        blocks[:, each, inputs + columns] -= 2 * pulled[:, :inputs]
        blocks[:, inputs + columns, each] -= 2 * pulled[:, :inputs]
        blocks[:, widths, widths] -= 2 * pulled[:, inputs:]
        np.add.at(hessian, (own[:, :, None], own[:, None, :]), blocks)

        for output, row in enumerate(slopes):
            crossed: Floats = np.zeros((count, layout.size))
            np.put_along_axis(crossed, own, np.einsum("mvn,mn->mv", moves, kernel_slopes * row), 1)
            crossed = without(layout.tied, crossed)
            weights = slice(output * layout.terms, output * layout.terms + count)
            hessian[weights] += crossed
            hessian[:, weights] += crossed.T
