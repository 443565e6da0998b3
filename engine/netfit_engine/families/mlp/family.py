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

BLEND_ROWS, BLEND_INPUTS = 200_000, 60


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

    def suits_blend(self, spec: NetworkSpec[Mlp], shape: Shape) -> bool:
        """Only while it is small enough for quick steps of Levenberg-Marquardt.

        It suits smooth laws, so it is worth slower steps only if most inputs are numbers.
        """
        outputs = shape.outputs - 1 if spec.task == "classification" else 1
        numbers = sum(kind == "numeric" for kind in shape.features.values())
        most = BLEND_INPUTS if 2 * numbers > shape.inputs else BLEND_INPUTS // 2
        return shape.rows <= BLEND_ROWS and shape.inputs * outputs <= most

    def output_limits(self, model: Mlp) -> tuple[float, float] | None:
        return OUTPUT_LIMITS.get(model.output_activation)

    def read_candidate(self, values: dict[str, Any]) -> Candidate:
        return replace(candidates.MlpCandidate(**values), hidden=tuple(values["hidden"]))
