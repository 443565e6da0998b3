"""All that the rest of the engine knows of a kind of network."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Protocol

from netfit_engine.common.arrays import Floats
from netfit_engine.common.resources import Resources
from netfit_engine.families.base import Fit, M, NetworkPlan, NetworkSpec, Shape, Task
from netfit_engine.families.network import Network
from netfit_engine.optimize.run import Run


def _predict_each(networks: Sequence[Network], x: Floats) -> list[Floats]:
    return [network.predict(x) for network in networks]


class Family(Protocol[M]):
    # Whether its networks take each category's code after the other inputs.
    embeds_categories: bool = False
    # Whether it can guarantee the `directions` of a task.
    can_be_monotone: bool = False
    # Whether networks from different seeds and rows differ enough to gain from being averaged.
    gains_from_ensemble: bool = True
    # Whether one fit also predicts each of its training rows as if that had been held out.
    cross_validates: bool = False

    @property
    def default(self) -> M:
        """Its options with nothing set: a frozen dataclass that a spec's `model` can hold."""

    def plan(
        self, spec: NetworkSpec[M], shape: Shape, resources: Resources, parent: Sequence[Network]
    ) -> NetworkPlan[M]:
        """Fill in the spec, or raise SpecError. `parent` has the networks to continue, if any."""

    def fit(self, task: Task[M], run: Run) -> Fit[M]:
        """Train one network to a planned spec."""

    def seconds(self, spec: NetworkSpec[M], shape: Shape) -> float:
        """Estimate the time of one fit of a planned candidate, on a modest core."""

    def row_bytes(self, spec: NetworkSpec[M], shape: Shape) -> int:
        """Return the memory in which a fit holds each of its rows."""
        return 8 * shape.inputs

    def candidates(self, spec: NetworkSpec[M], shape: Shape) -> list[NetworkSpec[M]]:
        """Return what it enters in a blend, given the job's spec with its `default` model."""
        return [spec]

    def challengers(self, spec: NetworkSpec[M], shape: Shape) -> list[NetworkSpec[M]]:
        """Return what a search tries beyond the `candidates`, the most promising first."""
        return []

    def variations(self, fits: Sequence[Fit[M]], shape: Shape) -> list[NetworkSpec[M]]:
        """Return specs that differ in one respect from that of these fits, the likeliest first."""
        return []

    def pilot_iterations(self, spec: NetworkSpec[M], shape: Shape) -> int | None:
        """Return how many iterations show whether a long fit is worth finishing, if that helps."""
        return None

    def after(self, spec: NetworkSpec[M], earlier: Sequence[Fit[M]]) -> NetworkSpec[M]:
        """Return a candidate's spec for its later folds, given how the `earlier` ones went."""
        return spec

    def without_rows(self, spec: NetworkSpec[M]) -> NetworkSpec[M] | None:
        """Return the nearest spec whose network holds no training row, if there is one."""
        return spec

    def needs_plain_scaling(self, spec: NetworkSpec[M]) -> bool:
        """Return whether the spec makes sense only if each column is scaled by a straight line."""
        return False

    def names_inputs(self, model: M) -> bool:
        """Return whether its options give a value for each input, so that none can be left out."""
        return False

    def output_limits(self, model: M) -> tuple[float, float] | None:
        """Return the range into which numeric targets must be scaled, if outputs are bounded."""
        return None

    def stack(self, networks: Sequence[Network]) -> Callable[[Floats], Sequence[Floats]]:
        """Return a function that gives all their predictions, and may be quicker for a few rows."""
        # A closure would keep a model that holds it from being sent to other processes.
        return partial(_predict_each, networks)
