"""RBF networks as a `Family`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from netfit_engine.common.arrays import Mask
from netfit_engine.common.document import Section
from netfit_engine.families.base import (
    Fit,
    LogChoice,
    NetworkPlan,
    NetworkSpec,
    Resources,
    Shape,
    Task,
)
from netfit_engine.families.candidate import Candidate
from netfit_engine.families.family import Family
from netfit_engine.families.gaussian_process import fitting as process_fitting
from netfit_engine.families.gaussian_process import planning as process_planning
from netfit_engine.families.gaussian_process import scales
from netfit_engine.families.gaussian_process.network import ProcessNetwork
from netfit_engine.families.network import Network
from netfit_engine.families.rbf import candidates, fitting, planning
from netfit_engine.families.rbf.candidates import RbfCandidate
from netfit_engine.families.rbf.kernels import KERNELS
from netfit_engine.families.rbf.network import RbfNetwork
from netfit_engine.families.rbf.options import GivenCenters, Rbf
from netfit_engine.objective.regularizers import NoRegularizer
from netfit_engine.optimize.run import Run

# Each row is a centre, which a model must store and each prediction must visit.
BLEND_ROWS, BLEND_NUMBERS = 3000, 60_000


class RbfFamily(Family[Rbf]):
    options = Rbf
    gains_from_ensemble = False
    first_candidates = staticmethod(candidates.first_candidates)

    def plan(
        self, spec: NetworkSpec[Rbf], shape: Shape, resources: Resources, parent: Sequence[Network]
    ) -> NetworkPlan[Rbf]:
        if spec.model.gaussian_process:
            return process_planning.plan(spec, shape, resources)
        return planning.plan(spec, shape, resources, list(map(_with_one_kernel, parent)))

    def fit(self, task: Task[Rbf], run: Run) -> Fit[Rbf]:
        if task.spec.model.gaussian_process:
            return process_fitting.fit(task, run)
        return fitting.fit(replace(task, start=task.start and _with_one_kernel(task.start)), run)

    def read_network(self, section: Section, inputs: int) -> Network:
        kind = ProcessNetwork if section.has("processes") else RbfNetwork
        return kind.from_document(section, inputs)

    def is_gaussian_process(self, model: Rbf) -> bool:
        return model.gaussian_process

    def choose_logs(self, choice: LogChoice, run: Run) -> tuple[Mask, Mask]:
        return scales.choose_logs(choice, run.is_over)

    def needs_plain_scaling(self, spec: NetworkSpec[Rbf]) -> bool:
        """Given widths and centres are in plain units, and an interpolant must meet each row."""
        model = spec.model
        return (
            model.width != "auto"
            or (model.kernel != "auto" and KERNELS[model.kernel].scale_free)
            or isinstance(model.centers, GivenCenters)
            or isinstance(spec.regularizer, NoRegularizer)
        )

    def in_blend(self, spec: NetworkSpec[Rbf], shape: Shape) -> NetworkSpec[Rbf]:
        return replace(spec, model=Rbf(degree=candidates.usual_degree(shape)))

    def suits_blend(self, spec: NetworkSpec[Rbf], shape: Shape) -> bool:
        is_small = shape.rows <= BLEND_ROWS and shape.rows * shape.inputs <= BLEND_NUMBERS
        return is_small and spec.loss == "auto"

    def read_candidate(self, values: dict[str, Any]) -> Candidate:
        return RbfCandidate(**values)


def _with_one_kernel(network: Network) -> Network:
    return network.as_one_kernel() if isinstance(network, ProcessNetwork) else network
