"""RBF networks as a `Family`."""

from typing import Any

from netfit_engine.families.base import NetworkSpec, Shape
from netfit_engine.families.candidate import Candidate
from netfit_engine.families.family import Family
from netfit_engine.families.rbf import fitting, planning
from netfit_engine.families.rbf.candidates import RbfCandidate
from netfit_engine.families.rbf.kernels import KERNELS
from netfit_engine.families.rbf.network import RbfNetwork
from netfit_engine.families.rbf.options import GivenCenters, Rbf
from netfit_engine.objective.regularizers import NoRegularizer

# Each row is a centre, which a model must store and each prediction must visit.
BLEND_ROWS, BLEND_NUMBERS = 3000, 60_000


class RbfFamily(Family[Rbf]):
    options = Rbf
    gains_from_ensemble = False
    plan = staticmethod(planning.plan)
    fit = staticmethod(fitting.fit)
    read_network = staticmethod(RbfNetwork.from_document)

    def needs_plain_scaling(self, spec: NetworkSpec[Rbf]) -> bool:
        """Given widths and centres are in plain units, and an interpolant must meet each row."""
        model = spec.model
        return (
            model.width != "auto"
            or (model.kernel != "auto" and KERNELS[model.kernel].scale_free)
            or isinstance(model.centers, GivenCenters)
            or isinstance(spec.regularizer, NoRegularizer)
        )

    def suits_blend(self, spec: NetworkSpec[Rbf], shape: Shape) -> bool:
        is_small = shape.rows <= BLEND_ROWS and shape.rows * shape.inputs <= BLEND_NUMBERS
        return is_small and spec.loss == "auto"

    def first_candidates(self, shape: Shape) -> list[Candidate]:
        return [RbfCandidate()]

    def read_candidate(self, values: dict[str, Any]) -> Candidate:
        return RbfCandidate(**values)
