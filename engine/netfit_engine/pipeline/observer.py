"""How a caller follows training."""

from netfit_engine.optimize.observer import RunObserver
from netfit_engine.pipeline.result import Standing
from netfit_engine.planning.spec import Spec


class Observer(RunObserver):
    """Override what you need. Most methods are called on every iteration, so must be quick."""

    def spec_chosen(self, spec: Spec) -> None:
        """Training has filled in more of the spec."""

    def leaderboard(self, standings: tuple[Standing, ...]) -> None:
        """A search has tried more candidates."""
