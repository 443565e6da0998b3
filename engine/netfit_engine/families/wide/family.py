"""Wide networks as a `Family`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from statistics import geometric_mean
from typing import Any

from netfit_engine.common.arrays import Floats
from netfit_engine.common.options import given, settled
from netfit_engine.families.base import Fit, NetworkSpec, Shape
from netfit_engine.families.candidate import Candidate
from netfit_engine.families.family import Family
from netfit_engine.families.network import Network
from netfit_engine.families.wide import candidates, fitting, planning
from netfit_engine.families.wide.candidates import WideCandidate, gained_to_the_end
from netfit_engine.families.wide.network import WideNetwork
from netfit_engine.families.wide.options import Wide
from netfit_engine.families.wide.stack import Stack

LONGER = 1.5


class WideFamily(Family[Wide]):
    options = Wide
    embeds_categories = True
    plan = staticmethod(planning.plan)
    fit = staticmethod(fitting.fit)
    read_network = staticmethod(WideNetwork.from_document)
    first_candidates = staticmethod(candidates.first_candidates)

    def in_blend(self, spec: NetworkSpec[Wide], shape: Shape) -> NetworkSpec[Wide]:
        return replace(spec, loss=given(spec.loss, "poisson")) if shape.has_amounts else spec

    def after(self, spec: NetworkSpec[Wide], earlier: Sequence[Fit[Wide]]) -> NetworkSpec[Wide]:
        """Longer if they gained until the end. If they overfitted early, shorter: the rate must
        fall in time."""
        best = geometric_mean(max(fit.best_iteration, 1) for fit in earlier)
        usual = settled(spec.stopping.max_iterations) or 0
        epochs = (
            round(LONGER * usual) if gained_to_the_end(earlier) else min(round(2 * best), usual)
        )
        return replace(spec, stopping=replace(spec.stopping, max_iterations=epochs))

    def suits_blend(self, spec: NetworkSpec[Wide], shape: Shape) -> bool:
        return True

    def stack(self, networks: Sequence[Network]) -> Callable[[Floats], Sequence[Floats]]:
        wide = [network for network in networks if isinstance(network, WideNetwork)]
        return Stack(wide) if len(set(map(Stack.shape, wide))) == 1 else super().stack(networks)

    def read_candidate(self, values: dict[str, Any]) -> Candidate:
        return replace(WideCandidate(**values), hidden=tuple(values["hidden"]))
