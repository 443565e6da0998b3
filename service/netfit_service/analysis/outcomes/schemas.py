from datetime import date, datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from netfit_service.datasets.schemas import Name
from netfit_service.errors import Notice
from netfit_service.ingest.options import ReadOptions
from netfit_service.models.metrics import ScoresJson
from netfit_service.models.schemas import Label
from netfit_service.routing.tags import TAGS_DESCRIPTION, Tags

Period = Literal["day", "week", "month"]
_ID_COLUMN = "The column of ids. By default the only one beside the targets, or else `id`."


class OutcomesQuery(ReadOptions):
    id_column: str | None = Field(default=None, description=_ID_COLUMN)


class OutcomesRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    instances: list[dict[str, Any]] = Field(description="Each with an id and the true target.")
    id_column: str | None = Field(default=None, description=_ID_COLUMN)


class OutcomesReceipt(BaseModel):
    matched: int = Field(description="The ids that a logged prediction has.")
    unmatched: int = Field(description="The ids that none has. Their outcomes are not stored.")
    changed: int = Field(description="The matched ids whose outcome is new or corrected.")
    unmatched_ids: list[str] = Field(description="The first of those that matched nothing.")
    warnings: list[Notice]


class Performance(BaseModel):
    model_id: str
    version: int
    period: date | None = Field(description="Under `by`, the first day on which they were asked.")
    matched: int = Field(description="The ids whose outcome is known.")
    pending: int = Field(description="The ids whose outcome is not.")
    unscored: int = Field(description="The matched ids with a class that the version lacks.")
    metrics: ScoresJson | None
    interval: float | None = Field(description="The mean probability of the logged intervals.")
    coverage: float | None = Field(description="The share of those that held their outcome.")
    test: ScoresJson | None = Field(description="The version's own test scores.")
    worse: bool | None = Field(
        description="Whether an error is clearly above the test's. Null if that cannot be told."
    )


class Performances(BaseModel):
    items: list[Performance] = Field(description="By version, and then by period.")


class LoggedRow(BaseModel):
    id: str
    time: datetime
    version: int
    inputs: dict[str, Label | datetime | None]
    prediction: Label | list[float | None] | None
    probabilities: list[float | None] | None = None
    interval: float | None
    lower: float | list[float | None] | None = None
    upper: float | list[float | None] | None = None
    set: list[Label] | None = None
    outcome: Label | list[float | None] | None


class Removal(BaseModel):
    deleted: int = Field(description="How many logged predictions.")


class LogDataset(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: Name | None = Field(default=None, description="By default, the model's with `-live`.")
    tags: Tags = Field(default=[], description=TAGS_DESCRIPTION)
    since: date | None = Field(default=None, description="Only ids first asked from this day on.")
    until: date | None = Field(default=None, description="Only ids first asked before this day.")
