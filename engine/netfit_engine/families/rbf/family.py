"""RBF networks as a `Family`."""

from typing import Any

from netfit_engine.families.base import Shape
from netfit_engine.families.candidate import Candidate
from netfit_engine.families.family import Family
from netfit_engine.families.rbf import fitting, planning
from netfit_engine.families.rbf.candidates import RbfCandidate
from netfit_engine.families.rbf.network import RbfNetwork
from netfit_engine.families.rbf.options import Rbf


class RbfFamily(Family[Rbf]):
    options = Rbf
    plan = staticmethod(planning.plan)
    fit = staticmethod(fitting.fit)
    read_network = staticmethod(RbfNetwork.from_document)

    def first_candidates(self, shape: Shape) -> list[Candidate]:
        return [RbfCandidate()]

    def read_candidate(self, values: dict[str, Any]) -> Candidate:
        return RbfCandidate(**values)
