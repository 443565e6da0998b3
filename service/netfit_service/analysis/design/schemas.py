from datetime import datetime, time
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, StrictBool, StrictFloat, StrictInt

from netfit_engine import Constraint, DesignProblem, LinearConstraint
from netfit_engine.host import MOST_ITEMS, MOST_LINEAR, MOST_RUNS, MOST_SECONDS
from netfit_service.errors import Notice
from netfit_service.models.schemas import ModelIdentity

Cell = StrictBool | StrictInt | StrictFloat | str | None
Seed = Annotated[int, Field(ge=0, le=2**63 - 1, description="The same seed gives the same items.")]
Inputs = dict[str, Cell | datetime | time]
# A value for each target. It is null where the model's output overflows.
ByTarget = dict[str, float | None]


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class InputRange(_Body):
    min: StrictFloat | str | None = Field(None, description="A number, a date or a time of day.")
    max: StrictFloat | str | None = None
    integer: bool | None = Field(
        None,
        description="Allow only whole numbers, or whole days. By default this is true if the "
        "input was always whole in training.",
    )
    log: bool = Field(False, description="Spread the points evenly on a logarithmic scale.")


Domain = InputRange | Annotated[list[Cell], Field(max_length=1000)] | Cell
Linear = Annotated[
    list[LinearConstraint], Field(max_length=MOST_LINEAR, description="Limits on sums of inputs.")
]


class DesignRequest(_Body):
    minimize: str | list[str] = Field([], description="The target or targets to minimize.")
    maximize: str | list[str] = Field([], description="The target or targets to maximize.")
    match: dict[str, float] = Field(
        {}, description="Maps targets to the values that they should match."
    )
    constraints: dict[str, Constraint] = Field({}, description="Maps targets to their limits.")
    inputs: dict[str, Domain] = Field(
        {},
        description="Maps inputs to a value, a list or a range. Other inputs range over the "
        "values seen in training.",
    )
    linear: Linear = []
    keep_relations: bool = Field(
        True, description="Keep the linear relations that held in every training row."
    )
    count: int = Field(DesignProblem.count, ge=1, le=MOST_ITEMS)
    pending: list[dict[str, Cell]] = Field(
        [],
        max_length=500,
        description="The inputs of runs that are under way. No item repeats one of them.",
    )
    interval: float | None = Field(
        None, gt=0, lt=1, description="The coverage probability of `lower` and `upper`."
    )
    max_seconds: float = Field(DesignProblem.max_seconds, gt=0, le=MOST_SECONDS)
    seed: Seed = DesignProblem.seed


class DesignItem(BaseModel):
    inputs: Inputs
    predictions: ByTarget
    lower: ByTarget | None
    upper: ByTarget | None
    novelty: float | None = Field(
        description="It is 1 or more if the item is unlike the training rows."
    )
    violations: ByTarget = Field(
        description="The amount by which the item misses each constraint that it violates."
    )
    probability_of_success: float | None = Field(
        description="The probability that a run at these inputs does not fail. Null if the "
        "runs that the model was trained on are not available."
    )


class DesignAnswer(BaseModel):
    model: ModelIdentity
    items: list[DesignItem] = Field(description="Best first. Empty if nothing is feasible.")
    nearest_miss: DesignItem | None
    interval: float | None
    linear: list[LinearConstraint] = Field(
        description="The linear constraints that were requested, and those that were found in the "
        "training rows and kept."
    )
    warnings: list[Notice]


class PlanRequest(_Body):
    inputs: dict[str, Domain] = Field(description="For each input, a range, a list or a value.")
    linear: Linear = []
    count: int = Field(ge=1, le=MOST_RUNS)
    targets: list[str] = Field(
        [],
        max_length=100,
        description="If the answer is a file, it gets an empty column for each of these.",
    )
    seed: Seed = 0


class PlannedRun(BaseModel):
    inputs: Inputs


class RunPlan(BaseModel):
    items: list[PlannedRun]
    warnings: list[Notice]
