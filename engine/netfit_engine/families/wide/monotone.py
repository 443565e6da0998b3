"""A wide network whose outputs never fall as some of its inputs rise, or as they fall."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from netfit_engine.common.arrays import Floats, Integers
from netfit_engine.common.blocks import map_blocks
from netfit_engine.families.wide.network import WideNetwork
from netfit_engine.objective.activations import softmax, softmax_gradients
from netfit_engine.table.document import Document, Section

# A unit's gate is this times the softplus of one of the trunk's outputs.
GATE_SIZE = 0.25


@dataclass(frozen=True)
class Ramps:
    """Each rises from 0 to 1 as one of the `inputs` goes from its start over its signed width."""

    inputs: Integers
    starts: Floats
    widths: Floats

    def __call__(self, values: Floats) -> Floats:
        """Return the ramps (N, R) for the values (N, R) of their inputs."""
        return np.minimum(np.maximum((values - self.starts) / self.widths, 0), 1)


@dataclass(frozen=True)
class MonotoneNetwork:
    """Each score is `scale` · (base + Σ gate · tanh(ramps · `weights` + `biases` + offset)).

    The `trunk` gives the K bases, the H offsets and the K·H gates from all other inputs, which can
    therefore move and reshape a response. They cannot reverse it, since no gate or weight is
    negative. A classifier has one score: the log odds of its second class.
    """

    family = "wide"

    trunk: WideNetwork
    ramps: Ramps
    weights: Floats
    biases: Floats
    scale: float = 1.0
    gives_probabilities: bool = False

    @property
    def inputs(self) -> int:
        return self.trunk.inputs

    @property
    def outputs(self) -> int:
        return 2 if self.gives_probabilities else self._scores

    @property
    def depth(self) -> int:
        return self.trunk.depth + 1

    def parameters(self) -> Floats:
        return np.concatenate([self.trunk.parameters(), self.weights.ravel(), self.biases])

    def predict(self, x: Floats) -> Floats:
        return map_blocks(self._predict_block, x, len(self.weights))

    def input_gradients(self, x: Floats) -> Floats:
        return map_blocks(self._gradients_of_block, x, self.inputs * self.trunk.outputs)

    def reordered(self, inputs: Integers) -> "MonotoneNetwork":
        ramps = replace(self.ramps, inputs=np.argsort(inputs)[self.ramps.inputs])
        return replace(self, trunk=self.trunk.reordered(inputs), ramps=ramps)

    def to_document(self) -> Document:
        arrays = vars(self.ramps) | {"weights": self.weights, "biases": self.biases}
        return {
            "type": self.family,
            "trunk": self.trunk.to_document(),
            **{name: array.tolist() for name, array in arrays.items()},
            "scale": self.scale,
            "softmax": self.gives_probabilities,
        }

    @classmethod
    def from_document(cls, section: Section, inputs: int) -> "MonotoneNetwork":
        arrays = "inputs", "starts", "widths", "weights", "biases"
        section.allow_only("type", "trunk", *arrays, "scale", "softmax")
        trunk = WideNetwork.from_document(section.section("trunk"), inputs)
        places = section.array("inputs", (None,))
        starts, widths = (section.array(key, places.shape) for key in ("starts", "widths"))
        if not np.isin(places, np.arange(inputs)).all() or not widths.all():
            raise section.error("inputs", f"must be from 0 to {inputs - 1}, with no width of 0.")
        weights = section.array("weights", (len(places), None))
        if weights.min() < 0:
            raise section.error("weights", "must be at least 0.")
        units, is_classifier = weights.shape[1], section.flag("softmax")
        scores, rest = divmod(trunk.outputs - units, 1 + units)
        if rest or scores < 1 or (is_classifier and scores > 1) or trunk.gives_probabilities:
            raise section.error("trunk", "must give the bases, the offsets and the gates.")
        ramps = Ramps(places.astype(np.intp), starts, widths)
        scale = section.number("scale", 1.0, positive=True)
        return cls(trunk, ramps, weights, section.array("biases", (units,)), scale, is_classifier)

    @property
    def _scores(self) -> int:
        return (self.trunk.outputs - len(self.biases)) // (1 + len(self.biases))

    @cached_property
    def _is_free(self) -> Floats:
        return np.isin(np.arange(self.inputs), self.ramps.inputs, invert=True) * 1.0

    def _head(self, x: Floats) -> "Head":
        sums = self.ramps(x[:, self.ramps.inputs]) @ self.weights + self.biases
        return Head(self.trunk.predict(np.where(self._is_free, x, 0.0)), sums)

    def _predict_block(self, x: Floats) -> Floats:
        scores = self.scale * self._head(x).scores
        return softmax(of_both_classes(scores)) if self.gives_probabilities else scores

    def _gradients_of_block(self, x: Floats) -> Floats:
        head, ramps = self._head(x), self.ramps(x[:, self.ramps.inputs])
        slopes = ((ramps > 0) & (ramps < 1)) / self.ramps.widths
        owners = np.equal.outer(self.ramps.inputs, np.arange(self.inputs)) * 1.0
        of_trunk = self.trunk.input_gradients(np.where(self._is_free, x, 0.0)) * self._is_free
        each = []
        for pulls in np.eye(self._scores):
            by_trunk, by_sums = head.backward(np.tile(self.scale * pulls, (len(x), 1)))
            by_ramps = by_sums @ self.weights.T * slopes
            each.append(np.einsum("no,nod->nd", by_trunk, of_trunk) + by_ramps @ owners)
        if not self.gives_probabilities:
            return np.stack(each, axis=1)
        return softmax_gradients(self._predict_block(x), np.stack([0 * each[0], each[0]], axis=1))


class Head:
    """Makes the `scores` (N, K) of the trunk's outputs and of the ramps' weighted `sums` (N, H)."""

    def __init__(self, of_trunk: Floats, sums: Floats) -> None:
        units = sums.shape[1]
        count = (of_trunk.shape[1] - units) // (1 + units)
        self._units = np.tanh(sums + of_trunk[:, count : count + units])
        raw = of_trunk[:, count + units :]
        self._softplus = np.maximum(raw, 0) + np.log(1 + np.exp(np.minimum(raw, -raw)))
        self._gates = [
            GATE_SIZE * self._softplus[:, k * units : (k + 1) * units] for k in range(count)
        ]
        gated = [(gates * self._units).sum(axis=1, keepdims=True) for gates in self._gates]
        self.scores: Floats = of_trunk[:, :count] + np.concatenate(gated, axis=1)

    def backward(self, pulls: Floats) -> tuple[Floats, Floats]:
        """From derivatives (N, K) by the scores, to those by the trunk's outputs and the sums."""
        by_units = sum(gates * pulls[:, [k]] for k, gates in enumerate(self._gates))
        by_sums = by_units * (1 - self._units * self._units)
        by_gates = (pulls[:, :, None] * self._units[:, None]).reshape(len(pulls), -1)
        return np.hstack(
            [pulls, by_sums, -GATE_SIZE * by_gates * np.expm1(-self._softplus)]
        ), by_sums


def of_both_classes(log_odds: Floats) -> Floats:
    """Return the two scores (N, 2) whose softmax has these log odds (N, 1)."""
    return np.concatenate([0 * log_odds, log_odds], axis=1)
