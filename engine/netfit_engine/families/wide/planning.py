"""Fills in a wide network's spec, and refuses one that cannot work."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import cast

from netfit_engine.common.errors import SpecError
from netfit_engine.common.notices import megabytes
from netfit_engine.common.options import Automatic, Choice, given, settled
from netfit_engine.common.resources import Resources
from netfit_engine.defaults import (
    AMPLE_UPDATES,
    EPOCHS,
    FEWEST_EPOCHS,
    FEWEST_UPDATES,
    GENTLE,
    LEAST_EPOCHS,
    LONG_TABLE,
    MOST_DECAY,
    MOST_EPOCHS,
    MOST_UPDATES,
    STEEP,
    TOTAL_DECAY,
    WIDE_HIDDEN,
    WIDE_HIDDEN_FOR_LONG,
    WIDE_HIDDEN_FOR_MANY,
)
from netfit_engine.families.base import NetworkPlan, NetworkSpec, Shape, TaskName
from netfit_engine.families.network import Network
from netfit_engine.families.wide.initial import SAMPLED_ROWS, SLOTS
from netfit_engine.families.wide.network import WideNetwork
from netfit_engine.families.wide.options import Wide
from netfit_engine.objective.regularizers import (
    NoRegularizer,
    WeightDecay,
    WeightElimination,
    check_strengths,
)
from netfit_engine.optimize.method import Method
from netfit_engine.optimize.soap import LONGEST_SIDE, Soap

# A generous count of the weight vectors that the optimizer, its loop and a checkpoint hold.
VECTORS = 40


def plan(
    spec: NetworkSpec[Wide], shape: Shape, resources: Resources, parent: Sequence[Network]
) -> NetworkPlan[Wide]:
    if spec.pruning is not None:
        raise SpecError(
            "pruning", "Pruning is for perceptrons. Leave it out, or use the model mlp."
        )
    spec = spec.with_loss("cross_entropy" if spec.task == "classification" else "squared_error")
    if spec.task == "classification" and spec.loss != "cross_entropy":
        raise SpecError("loss", "A wide network classifies by cross_entropy. Leave `loss` out.")
    networks = [network for network in parent if isinstance(network, WideNetwork)]
    model = _inherited(spec.model, networks, spec.task) if networks else spec.model
    model = replace(
        model,
        hidden=tuple(given(model.hidden, usual_hidden(shape))),
        steepness=given(model.steepness, usual_steepness(shape)),
    )
    spec = _with_optimizer(_with_regularizer(replace(spec, model=model)), shape)
    for name in "dropout", "input_dropout":
        if getattr(model, name) and not takes_batches(spec.optimizer, shape.rows):
            raise SpecError(f"model.{name}", f"{name} needs small batches. Use the optimizer soap.")
    if not model.embedding and model.curve_damping != Wide.curve_damping:
        raise SpecError(
            "model.curve_damping", "With an embedding of 0 there are no curves to damp."
        )
    if (memory := _memory_bytes(model, shape)) > resources.memory_bytes:
        raise SpecError(
            "model.hidden",
            f"This network needs about {megabytes(memory)}, and the memory limit leaves "
            f"{megabytes(resources.memory_bytes)}. Use fewer units, features or rows.",
        )
    return NetworkPlan(spec, memory)


def takes_batches(optimizer: Choice, rows: int) -> bool:
    return isinstance(optimizer, Soap) or (getattr(optimizer, "batch_size", None) or rows) < rows


def usual_soap(rows: int, hidden: Sequence[int]) -> Soap:
    batch_size = 256 if rows < LONG_TABLE else 512 if rows < 4 * LONG_TABLE else 1024
    return Soap(batch_size=batch_size, learning_rate=0.02 if max(hidden) <= 64 else 0.01)


def usual_epochs(rows: int, batch_size: int) -> int:
    batches = math.ceil(rows / batch_size)
    updates = min(max(EPOCHS * batches, FEWEST_UPDATES), MOST_UPDATES)
    fewest = min(FEWEST_EPOCHS, max(math.ceil(AMPLE_UPDATES / batches), LEAST_EPOCHS))
    return max(min(round(updates / batches), MOST_EPOCHS), fewest)


def usual_decay(epochs: int, rows: int, batch_size: int) -> float:
    return round(min(MOST_DECAY, TOTAL_DECAY / (epochs * math.ceil(rows / batch_size))), 4)


def weight_count(model: Wide, shape: Shape) -> int:
    """Return a generous estimate of the number of weights in the layers."""
    curves = model.embedding * sum(kind != "categorical" for kind in shape.features.values())
    sizes = [shape.inputs + curves, *given(model.hidden, usual_hidden(shape)), shape.outputs]
    return sum((before + 1) * units for before, units in pairwise(sizes))


def usual_hidden(shape: Shape) -> tuple[int, ...]:
    if shape.rows >= LONG_TABLE:
        return WIDE_HIDDEN_FOR_LONG
    return WIDE_HIDDEN if shape.outputs <= 2 else WIDE_HIDDEN_FOR_MANY


def usual_steepness(shape: Shape) -> float:
    return GENTLE if shape.has_classes else STEEP


def _inherited(model: Wide, parent: list[WideNetwork], task: TaskName) -> Wide:
    if any(network.gives_probabilities != (task == "classification") for network in parent):
        raise SpecError("init_from", "That model does not end in a softmax. Leave init_from out.")
    curves = [number.values.shape[1] for number in parent[0].numbers if number.values is not None]
    hidden, embedding = parent[0].hidden, next(iter(curves), model.embedding)
    if tuple(given(model.hidden, hidden)) != hidden or model.embedding not in (
        Wide.embedding,
        embedding,
    ):
        raise SpecError("model", "init_from fixes hidden and embedding. Leave them out.")
    return replace(model, hidden=hidden, embedding=embedding)


def _with_regularizer(spec: NetworkSpec[Wide]) -> NetworkSpec[Wide]:
    if not isinstance(
        spec.regularizer, Automatic | NoRegularizer | WeightDecay | WeightElimination
    ):
        message = f"{spec.regularizer.type} is not for wide networks. Use weight_decay."
        raise SpecError("regularizer.type", message)
    check_strengths(spec.regularizer, len(spec.model.hidden) + 1)
    if not isinstance(spec.regularizer, Automatic):
        return spec
    has_own_decay = isinstance(spec.optimizer, Automatic | Soap)
    return replace(spec, regularizer=NoRegularizer() if has_own_decay else WeightDecay())


def _with_optimizer(spec: NetworkSpec[Wide], shape: Shape) -> NetworkSpec[Wide]:
    method, stopping = (
        usual_soap(shape.rows, settled(spec.model.hidden))
        if isinstance(spec.optimizer, Automatic)
        else spec.optimizer,
        spec.stopping,
    )
    if not isinstance(method, Method) or method.matrices:
        raise SpecError(
            "optimizer.type", f"A wide network is too large for {spec.optimizer.type}. Use soap."
        )
    if isinstance(method, Soap):
        # The learning rate falls on a schedule and the last epochs gain most, so by default there
        # is no early stopping.
        epochs = given(stopping.max_iterations, usual_epochs(shape.rows, method.batch_size))
        stopping = replace(stopping, max_iterations=epochs, patience=given(stopping.patience, None))
        decay = usual_decay(epochs or EPOCHS, shape.rows, method.batch_size)
        method = replace(method, decay=given(method.decay, decay))
    stopping = stopping.filled(method, has_validation=shape.has_validation)
    return replace(spec, optimizer=cast(Choice, method), stopping=stopping)


def _memory_bytes(model: Wide, shape: Shape) -> int:
    features = len(shape.features)
    weights = weight_count(model, shape) + SLOTS * model.embedding * features
    factors = 4 * sum(
        min(side, LONGEST_SIDE) ** 2
        for side in (shape.inputs + 4 * features, *2 * settled(model.hidden))
    )
    rows = min(shape.most_rows, SAMPLED_ROWS) * (shape.inputs + 5 * features)
    return 8 * (VECTORS * weights + 4 * factors + rows)
