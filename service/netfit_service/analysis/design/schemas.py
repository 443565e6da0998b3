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
# Null where the model overflows.
ByTarget = dict[str, float | None]


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class InputRange(_Body):
    min: StrictFloat | str | None = Field(None, description="A number, a date or a time of day.")
    max: StrictFloat | str | None = None
    integer: bool | None = Field(
        None, description="Whole numbers only, or whole days. By default, if it was always whole."
    )
    log: bool = Field(False, description="Spread points evenly by ratio.")


Domain = InputRange | Annotated[list[Cell], Field(max_length=1000)] | Cell
Linear = Annotated[
    list[LinearConstraint], Field(max_length=MOST_LINEAR, description="Limits on sums of inputs.")
]


class DesignRequest(_Body):
    minimize: str | list[str] = Field([], description="A target, or several.")
    maximize: str | list[str] = Field([], description="A target, or several.")
    match: dict[str, float] = Field({}, description="The value wanted of each of some targets.")
    constraints: dict[str, Constraint] = Field({}, description="Limits, by target.")
    inputs: dict[str, Domain] = Field(
        {}, description="A value, a list or a range. Others range over what training saw."
    )
    linear: Linear = []
    keep_relations: bool = Field(
        True, description="Keep the linear relations that held in every training row."
    )
    count: int = Field(DesignProblem.count, ge=1, le=MOST_ITEMS)
    pending: list[dict[str, Cell]] = Field(
        [], max_length=500, description="The inputs of runs under way, which no item repeats."
    )
    interval: float | None = Field(None, gt=0, lt=1, description="The probability of the bounds.")
    max_seconds: float = Field(DesignProblem.max_seconds, gt=0, le=MOST_SECONDS)
    seed: Seed = DesignProblem.seed


class DesignItem(BaseModel):
    inputs: Inputs
    predictions: ByTarget
    lower: ByTarget | None
    upper: ByTarget | None
    novelty: float | None = Field(description="1 or more if it is unlike the training rows.")
    violations: ByTarget = Field(description="By how much it misses each constraint that it does.")
    probability_of_success: float | None = Field(
        description="That a run here does not fail. Null if the model's runs are not at hand."
    )


class DesignAnswer(BaseModel):
    model: ModelIdentity
    items: list[DesignItem] = Field(description="Best first. Empty if nothing is feasible.")
    nearest_miss: DesignItem | None
    interval: float | None
    linear: list[LinearConstraint] = Field(description="Those asked for, and those found and kept.")
    warnings: list[Notice]


class PlanRequest(_Body):
    inputs: dict[str, Domain] = Field(description="For each input, a range, a list or a value.")
    linear: Linear = []
    count: int = Field(ge=1, le=MOST_RUNS)
    targets: list[str] = Field(
        [], max_length=100, description="In a file, an empty column is added for each."
    )
    seed: Seed = 0


class PlannedRun(BaseModel):
    inputs: Inputs


class RunPlan(BaseModel):
    items: list[PlannedRun]
    warnings: list[Notice]
