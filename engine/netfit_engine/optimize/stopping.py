"""When a run ends."""

from dataclasses import dataclass, replace
from typing import Any, Literal

from netfit_engine.common.errors import SpecError
from netfit_engine.common.options import Auto, Options, given, option, settled
from netfit_engine.optimize.method import Method
from netfit_engine.optimize.progress import Progress

USUAL_EPSILON = 1e-6
StopReason = Literal[
    "epsilon",
    "gradient_norm",
    "cost",
    "patience",
    "max_iterations",
    "max_seconds",
    "no_progress",
    "stopped",
    "solved",
]


@dataclass(frozen=True, kw_only=True)
class Rules:
    """The first rule that is met ends the run. None turns one off."""

    epsilon: float | None = None
    gradient_norm: float | None = None
    cost: float | None = None
    patience: int | None = None
    max_iterations: int | None = None
    max_seconds: float | None = None

    def first_met(self, progress: Progress) -> StopReason | None:
        norm = progress.gradient_norm
        if self.epsilon is not None and norm <= self.epsilon * progress.first_gradient_norm:
            return "epsilon"
        if self.gradient_norm is not None and norm <= self.gradient_norm:
            return "gradient_norm"
        if self.cost is not None and progress.state.cost <= self.cost:
            return "cost"
        waited = progress.iteration - progress.best_iteration
        if self.patience is not None and waited >= self.patience:
            return "patience"
        if self.max_iterations is not None and progress.iteration >= self.max_iterations:
            return "max_iterations"
        if self.max_seconds is not None and progress.seconds >= self.max_seconds:
            return "max_seconds"
        return None


@dataclass(frozen=True, kw_only=True)
class Stopping(Options):
    """The first rule that is met ends training. Null turns a rule off."""

    epsilon: float | Auto | None = option(
        "auto", "Stop when the gradient's norm is at most this share of the first one.", ge=0, lt=1
    )
    gradient_norm: float | None = option(None, "Stop when the gradient is this small.", ge=0)
    cost: float | None = option(None, "Stop when the cost, penalty included, is this low.", ge=0)
    patience: int | Auto | None = option(
        "auto", "Stop after this many iterations with no better validation cost.", ge=1, le=10**9
    )
    max_iterations: int | Auto | None = option(
        "auto", "The limit on accepted steps, or epochs, for each network.", ge=0, le=10**9
    )
    max_seconds: float | None = option(None, "The time limit for all of the training.", gt=0)

    @property
    def is_by_gradient(self) -> bool:
        """Whether a job has set a convergence rule on the gradient or on the cost."""
        return self.epsilon != "auto" or self.gradient_norm is not None or self.cost is not None

    def filled(self, method: Method[Any], *, has_validation: bool) -> "Stopping":
        """Return these rules with the defaults of an iterative method filled in."""
        if isinstance(self.patience, int) and not has_validation:
            raise SpecError(
                "stopping.patience",
                "patience watches the validation rows, and there are none. "
                "Set split.validation above 0, or leave `patience` out.",
            )
        return replace(
            self,
            epsilon=given(self.epsilon, USUAL_EPSILON),
            patience=given(self.patience, method.usual_patience if has_validation else None),
            max_iterations=given(self.max_iterations, method.usual_iterations),
        )

    def rules(self) -> Rules:
        return Rules(**{name: settled(value) for name, value in vars(self).items()})
