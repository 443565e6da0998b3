"""What training gives back."""

from dataclasses import dataclass
from typing import Any, Literal

from netfit_engine.common.arrays import Floats, Integers
from netfit_engine.common.notices import Notice
from netfit_engine.model.model import Model
from netfit_engine.optimize.stopping import StopReason
from netfit_engine.planning.spec import Spec
from netfit_engine.validation.metrics import Metrics


@dataclass(frozen=True)
class Standing:
    """A candidate of a search: its held-out `score`, its time, and its `share` in the blend."""

    spec: Spec
    metric: Literal["rmse", "scaled_rmse", "log_loss"]
    score: float
    seconds: float
    share: float


@dataclass(frozen=True)
class HeldOutValues:
    """The predictions behind the validation and test scores, for these `rows` of the table."""

    rows: Integers
    values: Floats


@dataclass(frozen=True)
class Result:
    """A trained model with its scores.

    `metrics` has an entry for each part, and one for `cross_validation` if `split.folds` is set.
    `parts` gives each row of the table the index of its part in PARTS, or -1 if it was left out. If
    the test rows are new groups or later rows, `comparable` has held-out predictions from a random
    split, which can fairly be compared with another model's. `held_rows` are the rows whose inputs
    the model stores as centres.
    """

    model: Model
    spec: Spec
    stop_reason: StopReason
    iterations: int
    seconds: float
    metrics: dict[str, Metrics | None]
    warnings: tuple[Notice, ...]
    parts: Integers
    details: dict[str, Any]
    held_rows: Integers
    leaderboard: tuple[Standing, ...] | None = None
    held_out: HeldOutValues | None = None
    comparable: HeldOutValues | None = None
