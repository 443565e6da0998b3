"""Perceptrons as a `Family`."""

import math
from dataclasses import replace

from netfit_engine.common.options import given, settled
from netfit_engine.defaults import (
    INPUTS_FOR_LBFGS,
    PILOT_ITERATIONS,
    PILOT_ITERATIONS_OF_LBFGS,
    ROWS_FOR_TWO_LAYERS,
)
from netfit_engine.families.base import OPERATIONS_PER_SECOND, NetworkSpec, Shape
from netfit_engine.families.family import Family
from netfit_engine.families.mlp import fitting, planning, variants
from netfit_engine.families.mlp.backprop import Layout
from netfit_engine.families.mlp.options import Mlp
from netfit_engine.objective.activations import OUTPUT_LIMITS
from netfit_engine.optimize.lbfgs import Lbfgs
from netfit_engine.optimize.levenberg_marquardt import LevenbergMarquardt

# Levenberg-Marquardt takes its curvature from a sample of about this many rows for each weight.
CURVATURE_ROWS_PER_WEIGHT = 8


class MlpFamily(Family[Mlp]):
    default = Mlp()
    plan = staticmethod(planning.plan)
    fit = staticmethod(fitting.fit)
    challengers = staticmethod(variants.challengers)
    variations = staticmethod(variants.variations)

    def candidates(self, spec: NetworkSpec[Mlp], shape: Shape) -> list[NetworkSpec[Mlp]]:
        """With many inputs, only a smooth law repays the slow steps of Levenberg-Marquardt."""
        if shape.inputs * shape.outputs < INPUTS_FOR_LBFGS:
            return [spec]
        most = given(spec.stopping.max_iterations, 4 * PILOT_ITERATIONS)
        bounded = replace(spec, stopping=replace(spec.stopping, max_iterations=most))
        return [*[bounded] * (not shape.has_classes), replace(spec, optimizer=Lbfgs())]

    def seconds(self, spec: NetworkSpec[Mlp], shape: Shape) -> float:
        """Levenberg-Marquardt is timed by its pilot. Other fits run for about their patience."""
        sizes = (shape.inputs, *settled(spec.model.hidden), shape.outputs)
        layout = Layout(sizes, settled(spec.model.activation))
        step = shape.rows * (3.0 * layout.size + 50 * sum(sizes)) + 5e6
        if isinstance(spec.optimizer, LevenbergMarquardt):
            sample = min(shape.rows, CURVATURE_ROWS_PER_WEIGHT * layout.size)
            passes = math.sqrt(planning.jacobian_rows(spec, layout))
            step += layout.size**2 * (layout.size + passes * sample) / 5
            return PILOT_ITERATIONS * step / OPERATIONS_PER_SECOND
        steps = settled(spec.stopping.patience) or PILOT_ITERATIONS
        return steps * step / OPERATIONS_PER_SECOND

    def pilot_iterations(self, spec: NetworkSpec[Mlp], shape: Shape) -> int | None:
        if isinstance(spec.optimizer, Lbfgs) and shape.rows >= ROWS_FOR_TWO_LAYERS:
            return PILOT_ITERATIONS_OF_LBFGS
        return PILOT_ITERATIONS if isinstance(spec.optimizer, LevenbergMarquardt) else None

    def needs_plain_scaling(self, spec: NetworkSpec[Mlp]) -> bool:
        """A linear model is to be linear in the columns themselves."""
        return not spec.model.hidden

    def output_limits(self, model: Mlp) -> tuple[float, float] | None:
        return OUTPUT_LIMITS.get(model.output_activation)
