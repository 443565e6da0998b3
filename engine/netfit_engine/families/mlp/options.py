"""The options of a multilayer perceptron."""

from dataclasses import dataclass
from typing import Literal

from netfit_engine.common.errors import SpecError
from netfit_engine.common.options import Auto, Options, choice, option

MOST_LAYERS = 100
HiddenActivation = Literal["tanh", "logistic", "tanh_half", "relu"]
OutputActivation = Literal["linear", "logistic", "tanh_half", "softmax"]


@dataclass(frozen=True, kw_only=True)
class ScaledInit(Options):
    """Random initial weights, scaled to the size of each layer."""

    type: Literal["scaled"] = "scaled"


@dataclass(frozen=True, kw_only=True)
class UniformInit(Options):
    """Initial weights and biases drawn uniformly from ±alpha."""

    type: Literal["uniform"] = "uniform"
    alpha: float = option(0.5, "The largest absolute value of an initial weight.", gt=0, le=100)


@dataclass(frozen=True, kw_only=True)
class Mlp(Options):
    """A multilayer perceptron."""

    type: Literal["mlp"] = "mlp"
    hidden: tuple[int, ...] | Auto = option(
        "auto", "Units in each hidden layer. An empty list gives a linear model.", ge=1, le=10**6
    )
    activation: HiddenActivation | Auto = option(
        "auto", "The activation function of the hidden units. By default `tanh`."
    )
    output_activation: OutputActivation | Auto = option(
        "auto", "By default `linear` for regression and `softmax` for classification."
    )
    target_encoding: Literal["one_hot", "binary"] | None = option(
        None,
        "How K classes are encoded: one output for each class (the default), or ⌈log₂K⌉ outputs "
        "that give the class's number in binary.",
    )
    init: ScaledInit | UniformInit = choice(ScaledInit(), "How the initial weights are drawn.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.hidden) > MOST_LAYERS:
            raise SpecError("hidden", f"hidden may list at most {MOST_LAYERS} layers.")
