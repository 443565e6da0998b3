from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from netfit_engine.host import MOST_MAPS, AnyMap, Finding, Question, option
from netfit_service.errors import Notice
from netfit_service.models.metrics import ScoresJson
from netfit_service.models.schemas import Label, Metric, ModelIdentity


@dataclass(frozen=True, kw_only=True)
class SeparabilityRequest(Question):
    """Which classes to separate, and under which maps. Only `target` is required."""

    maps: tuple[Annotated[AnyMap, Field(discriminator="type")], ...] = option(
        Question.maps, f"Up to {MOST_MAPS} maps of the inputs to try."
    )


class Separability(BaseModel):
    items: list[Finding] = Field(description="One finding for each map, in the order of `maps`.")
    points: int = Field(
        description="N, the number of distinct input points among the rows that have a class."
    )
    warnings: list[Notice]


class EvaluationRequest(BaseModel):
    model_config = ConfigDict(
        extra="forbid", json_schema_extra={"examples": [{"dataset_id": "DATASET_ID"}]}
    )

    dataset_id: str = Field(description="A dataset that holds the model's features and targets.")
    by: list[str] | None = Field(
        default=None,
        max_length=20,
        description="Columns of the dataset whose segments are scored separately. By default, "
        "`segments` lists the segments of the inputs where the model is clearly "
        "worst.",
    )


class Segment(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    column: str
    value: Label | None = Field(description="A label, a number, a range, or null if missing.")
    rows: int
    metrics: ScoresJson


class Evaluation(BaseModel):
    model: ModelIdentity
    dataset_id: str
    rows: int = Field(description="How many rows were scored.")
    metrics: ScoresJson
    importance: dict[str, float] = Field(
        description="Permutation importance: each input's share of the error that shuffling "
        "the inputs adds, largest first."
    )
    importance_by_target: dict[str, dict[str, float]] = Field(
        description="The same shares for each target by itself."
    )
    segments: list[Segment]
    warnings: list[Notice]


class ComparisonRequest(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        json_schema_extra={"examples": [{"against": "xor@1", "dataset_id": "DATASET_ID"}]},
    )

    against: str = Field(description="The other model, by any reference to it.")
    dataset_id: str = Field(description="A dataset that holds the features and targets of both.")
    metric: Metric | None = Field(
        default=None,
        description="The default is `rmse` for one numeric target, `r2` for several, and "
        "`log_loss` for a classifier.",
    )


class Compared(ModelIdentity):
    score: float | None
    metrics: ScoresJson
    may_have_seen_rows: bool = Field(
        description="Whether the model may have trained on these rows, which would make its "
        "scores optimistically biased."
    )


class Comparison(BaseModel):
    dataset_id: str
    rows: int = Field(description="How many rows both were scored on.")
    metric: Metric
    better: Literal["model", "against"] | None = Field(
        description="The better of the two. Null if the difference may be due to chance, or "
        "was measured on rows that a model trained on."
    )
    model: Compared
    against: Compared
    warnings: list[Notice]
