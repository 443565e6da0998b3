"""All that the rest of the engine knows of a kind of network."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Protocol

from netfit_engine.common.arrays import Floats, Mask
from netfit_engine.common.document import Section
from netfit_engine.families.base import (
    Fit,
    LogChoice,
    M,
    NetworkPlan,
    NetworkSpec,
    Resources,
    Shape,
    Task,
)
from netfit_engine.families.candidate import Candidate
from netfit_engine.families.network import Network
from netfit_engine.optimize.run import Run


def _predict_each(networks: Sequence[Network], x: Floats) -> list[Floats]:
    return [network.predict(x) for network in networks]


class Family(Protocol[M]):
    # Whether its networks take each category's code after the other inputs.
    embeds_categories: bool = False
    # Whether networks from different seeds and rows differ enough to gain from being averaged.
    gains_from_ensemble: bool = True
    # In a blend, the iterations that its first network gets to show whether it is worth more.
    trial_iterations: int | None = None

    @property
    def options(self) -> type[M]:
        """What a spec can say about it: a frozen dataclass whose `type` is the family's name."""

    def plan(
        self, spec: NetworkSpec[M], shape: Shape, resources: Resources, parent: Sequence[Network]
    ) -> NetworkPlan[M]:
        """Fill in the spec, or raise SpecError. `parent` has the networks to continue, if any."""

    def fit(self, task: Task[M], run: Run) -> Fit[M]:
        """Train one network to a planned spec."""

    def needs_plain_scaling(self, spec: NetworkSpec[M]) -> bool:
        """Whether the spec means something only if each column is scaled by a straight line."""
        return False

    def is_gaussian_process(self, model: M) -> bool:
        """Whether its network is a `GaussianProcess`, and its fit cross-validates itself."""
        return False

    def choose_logs(self, choice: LogChoice, run: Run) -> tuple[Mask, Mask]:
        """Of a family with Gaussian processes: the inputs and targets that do better as logs."""
        return choice.inputs & False, choice.targets & False

    def output_limits(self, model: M) -> tuple[float, float] | None:
        """The range into which numeric targets must be scaled, if the outputs are bounded."""
        return None

    def in_blend(self, spec: NetworkSpec[M], shape: Shape) -> NetworkSpec[M]:
        """With any choices in which a blend differs from a job that names this family."""
        return spec

    def after(self, spec: NetworkSpec[M], earlier: Sequence[Fit[M]]) -> NetworkSpec[M]:
        """A planned spec for one more member of a blend, given how the others fared."""
        return spec

    def suits_blend(self, spec: NetworkSpec[M], shape: Shape) -> bool:
        """Whether it is worth its time and size in the default blend."""

    def stack(self, networks: Sequence[Network]) -> Callable[[Floats], Sequence[Floats]]:
        """All their predictions in one call, which may be quicker for a few rows."""
        # Not a closure, since a model that holds it must still be sent to other processes.
        return partial(_predict_each, networks)

    def read_network(self, section: Section, inputs: int) -> Network:
        """The reverse of `Network.to_document`. Raises DocumentError."""

    def first_candidates(self, shape: Shape) -> list[Candidate]:
        """What a search tries before any variation, the most promising first."""

    def read_candidate(self, values: dict[str, Any]) -> Candidate:
        """From a candidate's fields as JSON."""
