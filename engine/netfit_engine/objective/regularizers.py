"""What a spec can say about the penalty on weights. No penalty touches a bias."""

from dataclasses import dataclass
from typing import Literal

from netfit_engine.common.options import Options, option

STRONGEST = 1e6


@dataclass(frozen=True, kw_only=True)
class NoRegularizer(Options):
    """No penalty."""

    type: Literal["none"] = "none"


@dataclass(frozen=True, kw_only=True)
class WeightDecay(Options):
    """The penalty Σ λ‖W‖² over the layers."""

    type: Literal["weight_decay"] = "weight_decay"
    strength: float | tuple[float, ...] = option(
        1e-4, "λ: one number, or one for each layer, the output layer last.", ge=0, le=STRONGEST
    )


@dataclass(frozen=True, kw_only=True)
class WeightElimination(Options):
    """The penalty λ Σ w² / (w² + T²), which drives small weights to zero and spares large ones."""

    type: Literal["weight_elimination"] = "weight_elimination"
    strength: float = option(1e-4, "λ.", ge=0, le=STRONGEST)
    scale: float = option(1.0, "T: the size from which a weight counts as large.", ge=1e-6, le=1e6)


@dataclass(frozen=True, kw_only=True)
class Bayesian(Options):
    """Weight decay whose strength is learned from the evidence."""

    type: Literal["bayesian"] = "bayesian"
    groups: Literal["network", "layer", "input"] = option(
        "layer",
        "Learn one strength for the whole `network`, one for each `layer`, or besides one for "
        "each `input`, which mutes irrelevant inputs.",
    )
