"""The perceptrons that a search can try."""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal

from netfit_engine.families.base import NetworkSpec, Shape
from netfit_engine.families.candidate import OPERATIONS_PER_SECOND, Candidate
from netfit_engine.families.mlp.backprop import Layout
from netfit_engine.families.mlp.options import HiddenActivation, Mlp
from netfit_engine.families.mlp.planning import jacobian_rows
from netfit_engine.objective.regularizers import Bayesian, WeightDecay
from netfit_engine.optimize.fixed_rate import Adam
from netfit_engine.optimize.lbfgs import Lbfgs
from netfit_engine.optimize.levenberg_marquardt import LevenbergMarquardt
from netfit_engine.optimize.methods import AnyMethod
from netfit_engine.optimize.stopping import Stopping

# From here on, a relu perceptron learns faster from small batches.
LONG_TABLE = 3000
QUICK_FOR_LM = 500
# Under Bayesian decay, a network may run on so long without overfitting an ensemble.
# A classifier may not, as it grows overconfident.
CONVERGED = 100
MOST_LAYERS, FEWEST_UNITS, MOST_UNITS = 4, 2, 512
# Levenberg-Marquardt takes its curvature from a sample of about this size.
CURVATURE_ROWS_PER_WEIGHT = 8
MethodName = Literal["levenberg_marquardt", "lbfgs", "adam"]


@dataclass(frozen=True)
class Recipe:
    """A method, the iterations that it may go without gain, and the fewest worth starting."""

    optimizer: AnyMethod
    patience: int
    fewest_iterations: int


RECIPES: dict[MethodName, Recipe] = {
    "levenberg_marquardt": Recipe(LevenbergMarquardt(), patience=25, fewest_iterations=20),
    "lbfgs": Recipe(Lbfgs(), patience=120, fewest_iterations=100),
    "adam": Recipe(Adam(), patience=20, fewest_iterations=10),
}


@dataclass(frozen=True)
class MlpCandidate(Candidate):
    """`decay` is a strength, or the groups for which the evidence learns one.

    With `iterations` it trains for so many, and does not stop at its best on the held-out rows.
    """

    family = "mlp"

    hidden: tuple[int, ...]
    activation: HiddenActivation = "tanh"
    method: MethodName = "levenberg_marquardt"
    decay: float | Literal["layer", "input"] = "layer"
    iterations: int | None = None

    @property
    def stops_early(self) -> bool:
        return self.iterations is None

    def spec(self, base: NetworkSpec[Any], rows: int, iterations: int | None) -> NetworkSpec[Mlp]:
        recipe, decay, iterations = RECIPES[self.method], self.decay, iterations or self.iterations
        patience, optimizer = recipe.patience if iterations is None else None, recipe.optimizer
        if isinstance(optimizer, Adam):
            # A mean over two epochs does what a falling rate would, yet can stop at any time.
            updates = min(max(2 * rows // (optimizer.batch_size or rows), 30), 1000)
            optimizer = replace(optimizer, averaging=round(1 - 1 / updates, 4))
        return replace(
            base,
            model=Mlp(hidden=self.hidden, activation=self.activation),
            optimizer=optimizer,
            regularizer=Bayesian(groups=decay)
            if isinstance(decay, str)
            else WeightDecay(strength=decay),
            stopping=Stopping(epsilon=None, patience=patience, max_iterations=iterations),
        )

    def affordable_rows(self, planned: NetworkSpec[Mlp], shape: Shape, seconds: float) -> int:
        sizes = (shape.inputs, *self.hidden, shape.outputs)
        layout, recipe = Layout(sizes, self.activation), RECIPES[self.method]
        for_each_row, for_each_step = 6 * layout.size + 50 * sum(sizes), 0.0
        if recipe.optimizer.curvature:
            sample = min(shape.rows, CURVATURE_ROWS_PER_WEIGHT * layout.size)
            passes = math.sqrt(jacobian_rows(planned, layout))
            for_each_step = layout.size**2 * (layout.size + passes * sample) / 2
        operations = seconds * OPERATIONS_PER_SECOND / recipe.fewest_iterations
        return max(0, int((operations - for_each_step) / for_each_row))

    def variations(self, shape: Shape) -> list["MlpCandidate"]:
        return [*_shape_variations(self), *_training_variations(self, shape)]


def first_candidates(shape: Shape) -> list[Candidate]:
    """Small tanh networks suit smooth laws, and wide relu ones suit kinks."""
    is_large = shape.rows >= LONG_TABLE
    decay, units = _usual_decay(shape), max(20, min(4 * shape.outputs, 200))
    is_narrow = units * (shape.inputs + shape.outputs) * shape.outputs <= QUICK_FOR_LM
    first = MlpCandidate((units,)) if is_narrow else MlpCandidate((units,), "tanh", "lbfgs", decay)
    linear = MlpCandidate((), "tanh", "lbfgs", decay)
    if is_large:
        kinked = MlpCandidate((64, 64, 64), "relu", "adam", decay)
        return [first, kinked, MlpCandidate((16, 12)), MlpCandidate((32, 16)), linear]
    return [
        first,
        *([] if shape.has_classes else [MlpCandidate((16, 12), iterations=CONVERGED)]),
        MlpCandidate((64, 64), "relu", "lbfgs", decay),
        linear,
        MlpCandidate((100,), "relu", "lbfgs", decay),
        MlpCandidate((12,)),
        MlpCandidate((32, 32, 32), "relu", "lbfgs", decay),
    ]


def _usual_decay(shape: Shape) -> float:
    """A fixed prior on the weights counts for less as the rows grow."""
    return _rounded(min((0.03 if shape.rows >= LONG_TABLE else 0.2) / shape.rows, 2e-3))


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
        if not shape.has_classes:
            options.append(replace(parent, iterations=None if parent.iterations else CONVERGED))
        return [
            *options,
            replace(parent, decay="input" if decay == "layer" else "layer"),
            replace(parent, decay=_rounded(usual / 3), iterations=None),
        ]
    options += [replace(parent, decay=_rounded(min(decay * f, 1.0))) for f in (0.1, 0.4, 2.5)]
    if parent.method != "levenberg_marquardt":
        options.append(replace(parent, method="adam" if parent.method == "lbfgs" else "lbfgs"))
    return [*options, replace(parent, method="levenberg_marquardt", decay="layer")]


def _rounded(number: float) -> float:
    return float(f"{number:.2g}")
