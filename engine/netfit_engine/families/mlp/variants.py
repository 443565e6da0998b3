"""The perceptrons that a search tries beyond the default one."""

from collections.abc import Sequence
from dataclasses import replace

from netfit_engine.common.options import settled
from netfit_engine.defaults import ROWS_FOR_TWO_LAYERS
from netfit_engine.families.base import Fit, NetworkSpec, Shape
from netfit_engine.families.mlp.options import Mlp
from netfit_engine.objective.regularizers import Bayesian, WeightDecay
from netfit_engine.optimize.fixed_rate import Adam
from netfit_engine.optimize.lbfgs import Lbfgs
from netfit_engine.optimize.stopping import Stopping

MOST_LAYERS, FEWEST_UNITS, MOST_UNITS = 4, 2, 512


def challengers(spec: NetworkSpec[Mlp], shape: Shape) -> list[NetworkSpec[Mlp]]:
    """Small tanh networks suit smooth laws, and larger relu ones suit kinks."""
    is_long = shape.rows >= ROWS_FOR_TWO_LAYERS
    # A fixed prior on the weights counts for less as the rows grow.
    decay = _rounded(min((0.03 if is_long else 0.2) / shape.rows, 2e-3))
    relu = replace(spec, optimizer=Lbfgs(), regularizer=WeightDecay(strength=decay))
    if is_long:
        # Averaging the weights over the last epochs does what a falling rate would.
        adam, stopping = Adam(averaging=0.995), Stopping(epsilon=None, patience=20)
        deep = Mlp(hidden=(64, 64, 64), activation="relu")
        return [
            replace(spec, model=Mlp(hidden=(32, 16))),
            replace(relu, model=deep, optimizer=adam, stopping=stopping),
        ]
    return [
        replace(spec, model=Mlp(hidden=(16, 12))),
        replace(relu, model=Mlp(hidden=(64, 64), activation="relu")),
        replace(spec, regularizer=Bayesian(groups="input")),
        replace(relu, model=Mlp(hidden=(100,), activation="relu")),
        replace(relu, model=Mlp(hidden=(32, 32, 32), activation="relu")),
    ]


def variations(fits: Sequence[Fit[Mlp]], shape: Shape) -> list[NetworkSpec[Mlp]]:
    spec = fits[0].spec
    hidden, regularizer = settled(spec.model.hidden), spec.regularizer
    shapes = [
        tuple(min(max(round(factor * units), FEWEST_UNITS), MOST_UNITS) for units in hidden)
        for factor in (1.5, 0.6)
    ]
    shapes += [(*hidden, min(hidden[-1], max(12, hidden[0] // 2)))[:MOST_LAYERS], hidden[:-1]]
    models = [replace(spec.model, hidden=one) for one in shapes if one]
    models += [replace(spec.model, activation=one) for one in ("tanh", "relu")]
    penalties: list[WeightDecay | Bayesian] = [Bayesian(groups="input")]
    if isinstance(regularizer, WeightDecay) and isinstance(regularizer.strength, float):
        strengths = (_rounded(min(factor * regularizer.strength, 1.0)) for factor in (0.3, 3))
        penalties = [WeightDecay(strength=strength) for strength in strengths]
    return [
        *(replace(spec, regularizer=penalty) for penalty in penalties),
        *(replace(spec, model=model) for model in models),
    ]


def _rounded(number: float) -> float:
    return float(f"{number:.2g}")
