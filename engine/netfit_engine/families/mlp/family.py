"""Perceptrons as a `Family`."""

from dataclasses import replace
from typing import Any

from netfit_engine.families.base import NetworkSpec, Shape
from netfit_engine.families.candidate import Candidate
from netfit_engine.families.family import Family
from netfit_engine.families.mlp import candidates, fitting, planning
from netfit_engine.families.mlp.network import Perceptron
from netfit_engine.families.mlp.options import Mlp
from netfit_engine.objective.activations import OUTPUT_LIMITS

BLEND_ROWS, BLEND_INPUTS, LINEAR_INPUTS = 200_000, 60, 1200


class MlpFamily(Family[Mlp]):
    options = Mlp
    trial_iterations = 25
    plan = staticmethod(planning.plan)
    fit = staticmethod(fitting.fit)
    read_network = staticmethod(Perceptron.from_document)
    first_candidates = staticmethod(candidates.first_candidates)

    def needs_plain_scaling(self, spec: NetworkSpec[Mlp]) -> bool:
        """A linear model is to be linear in the columns themselves."""
        return not spec.model.hidden

    def in_blend(self, spec: NetworkSpec[Mlp], shape: Shape) -> NetworkSpec[Mlp]:
        """Many numbers may each add a little, which a linear model finds with the fewest rows."""
        is_linear = (
            _is_mostly_numbers(shape) and BLEND_INPUTS < _width(spec, shape) <= LINEAR_INPUTS
        )
        return replace(spec, model=Mlp(hidden=())) if is_linear else spec

    def suits_blend(self, spec: NetworkSpec[Mlp], shape: Shape) -> bool:
        """Only while it is small enough for quick steps of Levenberg-Marquardt.

        It suits smooth laws, so it is worth slower steps only if most inputs are numbers.
        """
        most = BLEND_INPUTS if _is_mostly_numbers(shape) else BLEND_INPUTS // 2
        return shape.rows <= BLEND_ROWS and (_width(spec, shape) <= most or not spec.model.hidden)

    def output_limits(self, model: Mlp) -> tuple[float, float] | None:
        return OUTPUT_LIMITS.get(model.output_activation)

    def read_candidate(self, values: dict[str, Any]) -> Candidate:
        return replace(candidates.MlpCandidate(**values), hidden=tuple(values["hidden"]))


def _width(spec: NetworkSpec[Mlp], shape: Shape) -> int:
    """The inputs, times the rows of the Jacobian that each row of the table gives."""
    return shape.inputs * (shape.outputs - 1 if spec.task == "classification" else 1)


def _is_mostly_numbers(shape: Shape) -> bool:
    return 2 * sum(kind == "numeric" for kind in shape.features.values()) > shape.inputs
