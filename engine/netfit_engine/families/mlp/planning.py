"""Fills in a perceptron's spec, and refuses one that cannot work."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from netfit_engine.common.errors import SpecError
from netfit_engine.common.notices import megabytes
from netfit_engine.common.options import Automatic, Choice, given, settled
from netfit_engine.common.resources import Resources
from netfit_engine.defaults import LARGEST_FOR_LM, ROWS_FOR_TWO_LAYERS
from netfit_engine.families.base import NetworkPlan, NetworkSpec, Shape
from netfit_engine.families.mlp.backprop import Layout
from netfit_engine.families.mlp.network import Perceptron
from netfit_engine.families.mlp.options import Mlp, OutputActivation, ScaledInit
from netfit_engine.families.network import Network
from netfit_engine.objective.losses import LOG_LINKED
from netfit_engine.objective.misfit import JACOBIAN_ROWS
from netfit_engine.objective.regularizers import (
    Bayesian,
    CommonRegularizer,
    WeightDecay,
    check_strengths,
)
from netfit_engine.optimize.lbfgs import Lbfgs
from netfit_engine.optimize.levenberg_marquardt import LevenbergMarquardt
from netfit_engine.optimize.methods import AnyMethod

# With fewer rows, the Bayesian evidence cannot tell signal from noise.
FEWEST_FOR_EVIDENCE = 20
# A generous count of the weight vectors that the optimizer, its loop and a checkpoint hold.
VECTORS = 150


def plan(
    spec: NetworkSpec[Mlp], shape: Shape, resources: Resources, parent: Sequence[Network]
) -> NetworkPlan[Mlp]:
    if networks := [network for network in parent if isinstance(network, Perceptron)]:
        spec = replace(spec, model=_inherited(spec.model, networks))
        if spec.task == "classification":
            spec = replace(spec, model=_with_inherited_code(spec.model, networks[0], shape.outputs))
    has_probabilities = spec.task == "classification" and spec.model.output_activation != "linear"
    spec = spec.with_loss("cross_entropy" if has_probabilities else "squared_error")
    model = _with_outputs(_with_layers(spec.model, shape), spec)
    outputs = shape.outputs if model.target_encoding != "binary" else code_length(shape.outputs)
    layout = Layout((shape.inputs, *settled(model.hidden), outputs), settled(model.activation))
    spec = replace(spec, model=model)
    method = _method(spec, layout, resources)
    regularizer = _regularizer(spec, method, layout, shape)
    memory = _memory_bytes(layout, method, regularizer, resources.threads)
    if memory > resources.memory_bytes:
        raise _too_large(layout, method, regularizer, resources)
    stopping = spec.stopping.filled(method, has_validation=shape.has_validation)
    return NetworkPlan(
        replace(spec, optimizer=method, regularizer=regularizer, stopping=stopping), memory
    )


def code_length(classes: int) -> int:
    return math.ceil(math.log2(classes))


def _with_inherited_code(model: Mlp, parent: Perceptron, classes: int) -> Mlp:
    """Return the options with the target encoding that the parent's number of outputs implies."""
    encodings: dict[int, Any] = {code_length(classes): "binary", classes: "one_hot"}
    encoding = encodings.get(parent.outputs)
    if encoding is None or model.target_encoding not in (None, encoding):
        raise SpecError("init_from", "That model encodes its classes in another way. Leave it out.")
    return replace(model, target_encoding=encoding)


def _with_layers(model: Mlp, shape: Shape) -> Mlp:
    hidden: tuple[int, ...] = (max(20, min(4 * shape.outputs, 200)),)
    if shape.rows >= ROWS_FOR_TWO_LAYERS and shape.outputs <= 2:
        hidden = (16, 12)
    hidden = tuple(given(model.hidden, hidden))
    return replace(model, hidden=hidden, activation=given(model.activation, "tanh"))


def _with_outputs(model: Mlp, spec: NetworkSpec[Mlp]) -> Mlp:
    if spec.task == "regression":
        if model.target_encoding is not None:
            raise SpecError("model.target_encoding", "Only classes are encoded. Leave it out.")
        if model.output_activation == "softmax":
            raise SpecError("model.output_activation", "softmax is for classes. Use linear.")
        if spec.loss in LOG_LINKED and model.output_activation not in ("auto", "linear"):
            raise SpecError("model.output_activation", f"{spec.loss} has its own. Leave it out.")
        return replace(model, output_activation=given(model.output_activation, "linear"))
    is_likelihood, is_binary = spec.loss == "cross_entropy", model.target_encoding == "binary"
    usual: OutputActivation = "logistic" if is_binary else "softmax" if is_likelihood else "linear"
    activation = given(model.output_activation, usual)
    if activation == "softmax" and (is_binary or not is_likelihood):
        raise SpecError(
            "model.output_activation",
            "softmax needs one_hot targets and the loss cross_entropy. Use those, or logistic.",
        )
    if activation == "linear" and is_likelihood:
        raise SpecError(
            "loss",
            "cross_entropy needs a softmax, logistic or tanh_half output. Use squared_error.",
        )
    return replace(
        model, output_activation=activation, target_encoding=model.target_encoding or "one_hot"
    )


def _inherited(model: Mlp, networks: list[Perceptron]) -> Mlp:
    kinds = {
        (tuple({layer.activation for layer in n.layers[:-1]}), n.layers[-1].activation, n.outputs)
        for n in networks
    }
    hidden_kinds, output, _ = kinds.pop()
    is_trainable = set(hidden_kinds) <= {"tanh", "logistic", "tanh_half", "relu"}
    if kinds or len(hidden_kinds) > 1 or not is_trainable or output in ("step", "relu", "tanh"):
        raise SpecError(
            "init_from",
            "That model has step units, or a mix of activations, that training cannot continue. "
            "Leave init_from out.",
        )
    if model.init != ScaledInit():
        raise SpecError("model.init", "The first weights come from init_from. Leave `init` out.")
    shape: dict[str, Any] = {
        "hidden": max(networks, key=lambda network: len(network.parameters())).hidden,
        "activation": hidden_kinds[0] if hidden_kinds else given(model.activation, "tanh"),
        "output_activation": output,
    }
    for name, value in shape.items():
        asked = getattr(model, name)
        if (tuple(asked) if isinstance(asked, list) else asked) not in ("auto", value):
            raise SpecError(f"model.{name}", f"init_from fixes {name} at {value}. Leave it out.")
    return replace(model, **shape)


def _method(spec: NetworkSpec[Mlp], layout: Layout, resources: Resources) -> AnyMethod:
    if isinstance(spec.optimizer, AnyMethod):
        return spec.optimizer
    if not isinstance(spec.optimizer, Automatic):
        raise SpecError(
            "optimizer.type",
            f"{spec.optimizer.type} trains no perceptron. Use levenberg_marquardt.",
        )
    method = LevenbergMarquardt()
    fits = (
        _memory_bytes(layout, method, spec.regularizer, resources.threads) <= resources.memory_bytes
    )
    is_small = layout.size * jacobian_rows(spec, layout) <= LARGEST_FOR_LM
    return method if fits and is_small else Lbfgs()


def jacobian_rows(spec: NetworkSpec[Mlp], layout: Layout) -> int:
    """Return how many Jacobian rows must be computed for each row of the table."""
    if spec.model.output_activation == "softmax":
        return layout.sizes[-1] - 1
    is_plain = spec.loss == "squared_error" and spec.model.output_activation == "linear"
    return 1 if is_plain and len(layout.sizes) <= 3 else layout.sizes[-1]


def _regularizer(spec: NetworkSpec[Mlp], method: AnyMethod, layout: Layout, shape: Shape) -> Choice:
    regularizer, layers = spec.regularizer, len(layout.sizes) - 1
    if not isinstance(regularizer, Automatic | CommonRegularizer):
        raise SpecError(
            "regularizer.type", f"{regularizer.type} is not for perceptrons. Use bayesian."
        )
    check_strengths(regularizer, layers)
    if not isinstance(regularizer, Automatic):
        return regularizer
    if isinstance(method, LevenbergMarquardt) and shape.rows >= FEWEST_FOR_EVIDENCE:
        return Bayesian()
    # A fixed prior on the weights corresponds to a decay that weakens as the number of rows grows.
    return WeightDecay(strength=min(1e-4, float(f"{0.05 / shape.rows:.1g}")))


def _memory_bytes(layout: Layout, method: AnyMethod, regularizer: Choice, threads: int) -> int:
    matrices = max(method.matrices, 4 if isinstance(regularizer, Bayesian) else 0)
    numbers = VECTORS * layout.size + threads * 4 * JACOBIAN_ROWS * layout.units
    if method.curvature or isinstance(regularizer, Bayesian):
        matrices += 2 * threads
        numbers += threads * JACOBIAN_ROWS * layout.size
    return 8 * (numbers + matrices * layout.size**2)


def _too_large(
    layout: Layout, method: AnyMethod, regularizer: Choice, resources: Resources
) -> SpecError:
    needed = _memory_bytes(layout, method, regularizer, resources.threads)
    problem = (
        f"{method.type} with the regularizer {regularizer.type} needs about {megabytes(needed)} "
        f"for {layout.size:,} weights, and the memory limit leaves "
        f"{megabytes(resources.memory_bytes)}."
    )
    if _memory_bytes(layout, Lbfgs(), WeightDecay(), resources.threads) > resources.memory_bytes:
        return SpecError("model.hidden", f"{problem} Use fewer hidden units.")
    field = "optimizer.type" if method.matrices else "regularizer.type"
    return SpecError(field, f"{problem} Use lbfgs with weight_decay, or fewer hidden units.")
