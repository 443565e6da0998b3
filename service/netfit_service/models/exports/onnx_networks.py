"""A model's members as ONNX nodes, from encoded inputs (N, D)."""

from collections.abc import Callable

import numpy as np

from netfit_engine.families.mlp.network import Perceptron
from netfit_engine.families.rbf.network import RbfNetwork
from netfit_engine.model.member import Member
from netfit_service.models.exports.onnx_graph import Value

_ACTIVATIONS: dict[str, Callable[[Value], Value]] = {
    "linear": lambda a: a,
    "tanh": lambda a: a.op("Tanh"),
    "tanh_half": lambda a: (a * 0.5).op("Tanh"),
    "logistic": lambda a: ((a * 0.5).op("Tanh") + 1) * 0.5,
    "relu": lambda a: a.op("Max", 0),
    "step": lambda a: a.op("GreaterOrEqual", 0).as_double(),
    "softmax": lambda a: a.op("Softmax", axis=1),
}
# Of the squared distance.
_KERNELS: dict[str, Callable[[Value], Value]] = {
    "gaussian": lambda q: (q * -0.5).op("Exp"),
    "inverse_multiquadric": lambda q: (q + 1).op("Sqrt").op("Reciprocal"),
    "multiquadric": lambda q: -(q + 1).op("Sqrt"),
    "exponential": lambda q: (-q.op("Sqrt")).op("Exp"),
    "matern32": lambda q: ((r := (q * 3).op("Sqrt")) + 1) * (-r).op("Exp"),
    "matern52": lambda q: ((r := (q * 5).op("Sqrt")) + 1 + q * (5 / 3)) * (-r).op("Exp"),
    "linear": lambda q: -q.op("Sqrt"),
    "cubic": lambda q: q * q.op("Sqrt"),
    "thin_plate": lambda q: q * 0.5 * q.op("Max", np.finfo(np.float64).tiny).op("Log"),
}


def member_answer(member: Member, x: Value) -> Value:
    """Scaled targets (N, K) or probabilities (N, C)."""
    network, decoder = member.network, member.decoder
    assert isinstance(network, Perceptron | RbfNetwork)
    outputs = _perceptron(network, x) if isinstance(network, Perceptron) else _rbf(network, x)
    if decoder is None:
        return outputs
    scores = outputs.dot(decoder.codes) - 0.5 * (decoder.codes**2).sum(axis=1)
    return _ACTIVATIONS["softmax"](scores * decoder.sharpness)


def _perceptron(network: Perceptron, x: Value) -> Value:
    for layer in network.layers:
        x = _ACTIVATIONS[layer.activation](x.dot(layer.weights) + layer.biases)
    return x


def _rbf(network: RbfNetwork, x: Value) -> Value:
    def of_row(row: Value) -> Value:
        # By differences, since a matrix product of rows and centres cancels near a centre.
        offsets = row.op("Transpose") - network.centers.T
        squares = row.graph.node("Gemm", [network.widths**-2.0], offsets * offsets)
        return _KERNELS[network.kernel](squares).dot(network.weights)

    # All rows at once would hold N·M numbers, many times over.
    outputs = x.map_rows(of_row, network.outputs)
    if network.slopes is not None:
        outputs += x.dot(network.slopes)
    return outputs if network.biases is None else outputs + network.biases
