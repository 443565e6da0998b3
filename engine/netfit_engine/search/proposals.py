"""Which networks to try: first a few that differ widely, then variations on the best."""

from dataclasses import replace

import numpy as np

from netfit_engine.families.base import Shape
from netfit_engine.families.rbf.kernels import KernelName
from netfit_engine.search.candidates import Candidate, MethodName, MlpCandidate, RbfCandidate

# From here on, an epoch of small batches gains more than a step on all rows does.
ROWS_FOR_ADAM = 3000
QUICK_FOR_LM = 500
MOST_LAYERS, FEWEST_UNITS, MOST_UNITS = 4, 2, 512
KERNELS: tuple[KernelName, ...] = ("exponential", "matern32", "matern52", "gaussian")


def openers(shape: Shape) -> list[Candidate]:
    """Small tanh networks suit smooth laws; wide relu ones, kinks; RBF networks, local detail."""
    is_large = shape.rows >= ROWS_FOR_ADAM
    decay, units = _usual_decay(shape), max(20, min(4 * shape.outputs, 200))
    is_narrow = units * (shape.inputs + shape.outputs) * shape.outputs <= QUICK_FOR_LM
    first_order: MethodName = "adam" if is_large else "lbfgs"
    return [
        MlpCandidate((units,)) if is_narrow else MlpCandidate((units,), "tanh", "lbfgs", decay),
        RbfCandidate(),
        MlpCandidate((16, 12)),
        MlpCandidate((128, 128) if is_large else (64, 64), "relu", first_order, decay),
        MlpCandidate((32, 16) if is_large else (12,)),
        MlpCandidate((), "tanh", "lbfgs", decay),
        MlpCandidate((64, 64, 64) if is_large else (32, 32, 32), "relu", first_order, decay),
        MlpCandidate((100,), "tanh" if is_large else "relu", "lbfgs", decay),
    ]


def variation(parent: Candidate, shape: Shape, random: np.random.Generator) -> Candidate:
    if isinstance(parent, RbfCandidate):
        options: list[Candidate] = [*_rbf_variations(parent)]
    else:
        options = [*_shape_variations(parent), *_training_variations(parent, shape)]
    return options[random.integers(len(options))]


def _usual_decay(shape: Shape) -> float:
    """A fixed prior on the weights counts for less as the rows grow."""
    return _rounded(min((0.03 if shape.rows >= ROWS_FOR_ADAM else 0.2) / shape.rows, 2e-3))


def _shape_variations(parent: MlpCandidate) -> list[MlpCandidate]:
    hidden = parent.hidden
    if not hidden:
        return [replace(parent, hidden=(units,)) for units in (2, 4, 8)]
    shapes = [
        tuple(min(max(round(factor * units), FEWEST_UNITS), MOST_UNITS) for units in hidden)
        for factor in (0.65, 1.3, 1.7)
    ]
    shapes += [hidden[:-1], (*hidden, min(hidden[-1], max(12, hidden[0] // 2)))[:MOST_LAYERS]]
    return [replace(parent, hidden=shape) for shape in shapes if shape]


def _training_variations(parent: MlpCandidate, shape: Shape) -> list[MlpCandidate]:
    decay, usual = parent.decay, _usual_decay(shape)
    other = replace(parent, activation="relu" if parent.activation == "tanh" else "tanh")
    options = [other] if parent.hidden else []
    if isinstance(decay, str):
        return [
            *options,
            replace(parent, decay="input" if decay == "layer" else "layer"),
            replace(parent, decay=_rounded(usual / 3)),
        ]
    options += [replace(parent, decay=_rounded(min(decay * f, 1.0))) for f in (0.1, 0.4, 2.5)]
    if parent.method != "levenberg_marquardt":
        options.append(replace(parent, method="adam" if parent.method == "lbfgs" else "lbfgs"))
    return [*options, replace(parent, method="levenberg_marquardt", decay="layer")]


def _rbf_variations(parent: RbfCandidate) -> list[RbfCandidate]:
    """Neighbouring kernels, or other widths and smoothing than leave-one-out found."""
    place = KERNELS.index(parent.kernel) if parent.kernel in KERNELS else -1
    options = [RbfCandidate(kernel) for i, kernel in enumerate(KERNELS) if abs(i - place) == 1]
    if isinstance(parent.width, dict) and parent.smoothing != "auto":
        for factor in (0.6, 1.6):
            widths = {column: factor * width for column, width in parent.width.items()}
            options.append(replace(parent, width=widths))
            options.append(replace(parent, smoothing=parent.smoothing * factor**2))
    return options


def _rounded(number: float) -> float:
    return float(f"{number:.2g}")
