"""How a caller follows training."""

from netfit_engine.optimize.observer import RunObserver
from netfit_engine.pipeline.result import Standing
from netfit_engine.planning.spec import Spec


class Observer(RunObserver):
    """Receives training's events. Override only the methods that you need.

    Most of them are called on every iteration, so they must be quick.
    """

    def spec_chosen(self, spec: Spec) -> None:
        """Receive the spec whenever training has filled in more of it."""

    def leaderboard(self, standings: tuple[Standing, ...]) -> None:
        """Receive the standings whenever a search has tried more candidates."""
