"""What training hands to a family of networks, and what it gets back."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Generic, Literal, Self, TypeVar

from netfit_engine.common.arrays import Floats, Integers
from netfit_engine.common.errors import SpecError
from netfit_engine.common.notices import Notice
from netfit_engine.common.options import Auto, Choice, given
from netfit_engine.common.resources import Resources
from netfit_engine.families.network import Network
from netfit_engine.objective.losses import LOG_LINKED, LossName
from netfit_engine.objective.regularizers import Pruning
from netfit_engine.optimize.stopping import Rules, Stopping, StopReason
from netfit_engine.preprocess.encoding import Encoding
from netfit_engine.preprocess.rows import Rows

TaskName = Literal["regression", "classification"]
# M is the class of a family's options, such as Mlp.
M = TypeVar("M")
DEFAULT_HUBER_DELTA = 0.1
# The speed of a modest core. It is not measured, so that every machine trains the same model.
OPERATIONS_PER_SECOND = 3e10


@dataclass(frozen=True)
class NetworkSpec(Generic[M]):
    """The fields of a spec that a family reads and fills in."""

    task: TaskName
    model: M
    loss: LossName | Auto
    huber_delta: float | None
    optimizer: Choice
    regularizer: Choice
    pruning: Pruning | None
    stopping: Stopping
    ensemble: int
    precision: Literal["mixed", "double"]

    def for_direct_solve(self, model: M) -> Self:
        """Return the spec for a direct solve, which keeps no stopping rule but the time limit."""
        return replace(self, model=model, stopping=Stopping(max_seconds=self.stopping.max_seconds))

    def with_loss(self, usual: LossName) -> Self:
        loss = given(self.loss, usual)
        if loss == "cross_entropy" and self.task != "classification":
            raise SpecError(
                "loss", "cross_entropy is for classification. Use squared_error or huber."
            )
        if loss in LOG_LINKED and self.task != "regression":
            raise SpecError("loss", f"{loss} is for regression. Use cross_entropy.")
        if loss != "huber" and self.huber_delta is not None:
            raise SpecError("huber_delta", "Set `loss` to huber, or leave huber_delta out.")
        delta = (self.huber_delta or DEFAULT_HUBER_DELTA) if loss == "huber" else None
        return replace(self, loss=loss, huber_delta=delta)


@dataclass(frozen=True)
class Shape:
    """The size of a job as it is known at submission.

    `outputs` is the number of targets or classes. `features` maps each feature to its type, in
    order. `most_rows` equals `rows`, or counts all rows if there is a refit. `category_widths` has
    the number of inputs of each categorical feature.

    `has_amounts` means that the targets are skewed and suit a log link, which is known only once
    training has begun. `has_process` means that a blend has admitted a Gaussian process, and
    `is_monotone` that it can admit only families that support monotone constraints.
    """

    rows: int
    most_rows: int
    has_validation: bool
    features: Mapping[str, str]
    inputs: int
    outputs: int
    has_classes: bool = False
    has_amounts: bool = False
    has_process: bool = False
    is_monotone: bool = False
    category_widths: tuple[int, ...] = ()


@dataclass(frozen=True)
class NetworkPlan(Generic[M]):
    """A spec with its choices made, as far as they can be before training."""

    spec: NetworkSpec[M]
    memory_bytes: int
    warnings: tuple[Notice, ...] = ()


@dataclass(frozen=True)
class Folds:
    """Each training row's fold and group. The rows of a group must be held out together."""

    of_rows: Integers
    groups: Integers


@dataclass(frozen=True)
class CrossValidated:
    """Each training row's `outputs` (N, K) when it is held out, and their error `variances`."""

    outputs: Floats
    variances: Floats


@dataclass(frozen=True)
class Fit(Generic[M]):
    """One trained network. Its `spec` includes the choices that training made.

    A classifier with no softmax sets `codes` (C, K), the outputs that it learned for each class.
    `details` holds JSON values for the user, such as `effective_parameters`.
    """

    network: Network
    spec: NetworkSpec[M]
    stop_reason: StopReason
    best_iteration: int = 0
    codes: Floats | None = None
    warnings: tuple[Notice, ...] = ()
    details: dict[str, Any] = field(default_factory=dict)
    cross_validated: CrossValidated | None = None


@dataclass(frozen=True)
class Task(Generic[M]):
    """One network to fit.

    `start` is a parent model's network to continue from. A refit has no validation rows, so it
    reuses the choices of `earlier`, the same member's fit on fewer rows, and runs for `iterations`,
    the number that validation found best. A family that cross-validates itself uses the `folds`.

    With `has_amounts`, the targets are not centred but scaled to a mean of 1. `directions` holds
    monotone constraints: the outputs, or the second class's probability, must never fall as a
    feature with direction 1 rises, or as one with direction −1 falls.
    """

    spec: NetworkSpec[M]
    encoding: Encoding
    train: Rows
    validation: Rows | None
    seed: int
    resources: Resources
    start: Network | None = None
    earlier: Fit[M] | None = None
    iterations: int | None = None
    folds: Folds | None = None
    has_amounts: bool = False
    directions: Mapping[str, int] = field(default_factory=dict)

    def rules(self) -> Rules:
        rules = self.spec.stopping.rules()
        if self.iterations is None:
            return rules
        return replace(rules, patience=None, max_iterations=self.iterations)
