from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from netfit_engine.host import MOST_MAPS, AnyMap, Finding, Question, option
from netfit_service.errors import Notice
from netfit_service.models.schemas import ModelIdentity


@dataclass(frozen=True, kw_only=True)
class SeparabilityRequest(Question):
    """Which classes to separate, and under which maps. Only `target` is required."""

    maps: tuple[Annotated[AnyMap, Field(discriminator="type")], ...] = option(
        Question.maps, f"Up to {MOST_MAPS} maps of the inputs to try."
    )


class Separability(BaseModel):
    items: list[Finding] = Field(description="One for each map, in their order.")
    points: int = Field(description="N: the distinct inputs among the rows that have a class.")
    warnings: list[Notice]


class EvaluationRequest(BaseModel):
    model_config = ConfigDict(
        extra="forbid", json_schema_extra={"examples": [{"dataset_id": "DATASET_ID"}]}
    )

    dataset_id: str = Field(description="A dataset that holds the model's features and targets.")


class Evaluation(BaseModel):
    model: ModelIdentity
    dataset_id: str
    rows: int = Field(description="How many rows were scored.")
    metrics: dict[str, Any]
    importance: dict[str, float] = Field(
        description="Each input's share of the error that shuffling inputs adds, largest first."
    )
    importance_by_target: dict[str, dict[str, float]] = Field(
        description="The same shares for each target by itself."
    )
    warnings: list[Notice]
