"""A perceptron's derivatives with respect to its weights: gradient, Jacobian and exact Hessian.

Each layer is one matrix (units, inputs + 1) whose last column is the bias, and each layer's input
has a last row of ones, so a layer is a single product.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from netfit_engine.common.arrays import Floats
from netfit_engine.families.mlp.network import Layer, Perceptron
from netfit_engine.objective.activations import ACTIVATIONS
from netfit_engine.objective.architecture import UNPENALIZED, Groups, SharedForm

# One sweep computes this many columns of the Hessian.
DIRECTIONS = 16


@dataclass(frozen=True)
class Layout:
    """A perceptron's shape. `sizes` counts the inputs, each hidden layer and the outputs."""

    sizes: tuple[int, ...]
    activation: str

    @classmethod
    def of(cls, network: Perceptron) -> "Layout":
        activation = network.layers[0].activation if network.hidden else "linear"
        return cls((network.inputs, *network.hidden, network.outputs), activation)

    @cached_property
    def spans(self) -> list[slice]:
        """Each layer's place in the vector of weights."""
        ends = list(accumulate((inputs + 1) * units for inputs, units in pairwise(self.sizes)))
        return list(map(slice, [0, *ends], ends))

    @cached_property
    def size(self) -> int:
        return int(self.spans[-1].stop)

    @property
    def units(self) -> int:
        return sum(self.sizes)

    @property
    def layers(self) -> list[tuple[int, tuple[int, int]]]:
        shapes = ((units, inputs + 1) for inputs, units in pairwise(self.sizes))
        return [(span.start, shape) for span, shape in zip(self.spans, shapes, strict=True)]

    def matrices(self, vectors: Floats) -> list[Floats]:
        """Return a view of each layer's matrix in the weight vectors (..., P)."""
        return [
            vectors[..., span].reshape(*vectors.shape[:-1], units, -1)
            for span, units in zip(self.spans, self.sizes[1:], strict=True)
        ]

    def groups(self, *, by_input: bool = False) -> Groups:
        """Return each weight's penalty group, which is its layer. Biases are not penalized.

        With `by_input`, the first-layer weights of each input form a group of their own.
        """
        groups = np.full(self.size, float(UNPENALIZED))
        for layer, matrix in enumerate(self.matrices(groups)):
            matrix[:, :-1] = layer
        if by_input:
            self.matrices(groups)[0][:, :-1] = len(self.spans) + np.arange(self.sizes[0])
        return groups.astype(np.intp)

    def network(self, weights: Floats, output_activation: str) -> Perceptron:
        activations = [self.activation] * (len(self.sizes) - 2) + [output_activation]
        return Perceptron(
            tuple(
                Layer(matrix[:, :-1], matrix[:, -1].copy(), activation)
                for matrix, activation in zip(self.matrices(weights), activations, strict=True)
            )
        )

    def forward(self, weights: Floats, x: Floats) -> "Pass":
        matrices = self.matrices(weights)
        inputs = [np.empty((size + 1, x.shape[1]), weights.dtype) for size in self.sizes[:-1]]
        for values in inputs:
            values[-1] = 1
        inputs[0][:-1] = x
        for matrix, (before, after) in zip(matrices, pairwise(inputs), strict=False):
            ACTIVATIONS[self.activation].apply(np.matmul(matrix, before, out=after[:-1]))
        return Pass(self, matrices, inputs, matrices[-1] @ inputs[-1])

    def shared_form(self, weights: Floats) -> SharedForm | None:
        """Return the single Jacobian of which every output's Jacobian is a rescaling, or None.

        It exists if there are several outputs and at most one hidden layer.
        """
        if len(self.sizes) > 3 or self.sizes[-1] == 1:
            return None
        single = replace(self, sizes=(*self.sizes[:-1], 1))
        first = self.spans[-1].start
        # Row k holds, for each first-layer weight, the weight from its unit to output k.
        onward = np.repeat(self.matrices(weights)[-1][:, :-1], self.sizes[0] + 1, axis=1)[:, :first]

        def expand(shared: Floats) -> Floats:
            scales = onward.astype(shared.dtype)
            full = np.zeros((self.size, self.size), shared.dtype)
            np.multiply(shared[:first, :first], scales.T @ scales, out=full[:first, :first])
            for k, start in enumerate(range(first, self.size, single.size - first)):
                own = slice(start, start + single.size - first)
                full[own, own] = shared[first:, first:]
                full[own, :first] = shared[first:, :first] * scales[k]
                full[:first, own] = full[own, :first].T
            return full

        return single, np.concatenate([weights[:first], np.ones(single.size - first)]), expand


@dataclass(frozen=True)
class Pass:
    """A forward pass: each layer's matrix and input (inputs + 1, n), and the outputs (K, n)."""

    layout: Layout
    matrices: list[Floats]
    inputs: list[Floats]
    outputs: Floats
    _known_slopes: list[Floats] = field(default_factory=list)

    def deltas(self, slopes: Floats) -> list[Floats]:
        """Backpropagate `slopes`, giving derivatives (..., units, n) for each layer's sums."""
        deltas = [slopes]
        for matrix, unit_slopes in zip(self.matrices[:0:-1], self._unit_slopes[::-1], strict=True):
            backward = matrix[:, :-1].T
            # With one output this is an outer product, at which BLAS is slow.
            delta = backward * deltas[0] if len(matrix) == 1 else backward @ deltas[0]
            delta *= unit_slopes
            deltas.insert(0, delta)
        return deltas

    def gradient(self, slopes: Floats) -> Floats:
        layers = zip(self.deltas(slopes), self.inputs, strict=True)
        return np.concatenate([(delta @ values.T).ravel() for delta, values in layers])

    def jacobian(self, slopes: Floats, out: Floats) -> None:
        start = 0
        for delta, values in zip(self.deltas(slopes), self.inputs, strict=True):
            rows = out[start : start + len(delta) * len(values)]
            np.multiply(delta[:, None], values, out=rows.reshape(len(delta), len(values), -1))
            start += len(rows)

    def output_moves(self, direction: Floats) -> Floats:
        """Return the derivative of the outputs (K, n) along a direction (P,) in weight space."""
        return self._moves(self.layout.matrices(direction))[0][-1]

    def hessian(self, slopes: Floats, curvatures: Floats) -> Floats:
        size, deltas = self.layout.size, self.deltas(slopes)
        columns = [
            self._hessian_times(np.eye(min(DIRECTIONS, size - i), size, i), deltas, curvatures)
            for i in range(0, size, DIRECTIONS)
        ]
        return np.concatenate(columns)

    @property
    def _unit_slopes(self) -> list[Floats]:
        # Python 3.11's cached_property has one lock for all instances, where threads would queue.
        if not self._known_slopes:
            slope = ACTIVATIONS[self.layout.activation].slope
            self._known_slopes.extend(slope(values[:-1]) for values in self.inputs[1:])
        return self._known_slopes

    def _moves(self, moves: list[Floats]) -> tuple[list[Floats], list[Floats]]:
        """Return the derivatives of each layer's sums and of the hidden units along `moves`."""
        sum_moves: list[Floats] = [moves[0] @ self.inputs[0]]
        unit_moves: list[Floats] = []
        for layer, unit_slopes in enumerate(self._unit_slopes, start=1):
            unit_moves.append(unit_slopes * sum_moves[-1])
            through_units = self.matrices[layer][:, :-1] @ unit_moves[-1]
            sum_moves.append(moves[layer] @ self.inputs[layer] + through_units)
        return sum_moves, unit_moves

    def _hessian_times(
        self, directions: Floats, deltas: list[Floats], curvatures: Floats
    ) -> Floats:
        """Return the Hessian times each of the directions (M, P), by Pearlmutter's method."""
        moves = self.layout.matrices(directions)
        sum_moves, unit_moves = self._moves(moves)
        products = np.empty_like(directions)
        delta_move = np.einsum("kjn,mjn->mkn", curvatures, sum_moves[-1])
        for layer, product in reversed(list(enumerate(self.layout.matrices(products)))):
            product[:] = delta_move @ self.inputs[layer].T
            if layer == 0:
                break
            product[:, :, :-1] += deltas[layer] @ unit_moves[layer - 1].mT
            backward = self.matrices[layer][:, :-1].T
            bend = ACTIVATIONS[self.layout.activation].curvature(self.inputs[layer][:-1])
            delta_move = backward @ delta_move + moves[layer][:, :, :-1].mT @ deltas[layer]
            delta_move *= self._unit_slopes[layer - 1]
            delta_move += backward @ deltas[layer] * bend * sum_moves[layer - 1]
        return products
