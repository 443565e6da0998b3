from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from netfit_service.errors import Notice, omitted
from netfit_service.models.metrics import ScoresJson
from netfit_service.models.schemas import ModelIdentity


class DriftRequest(BaseModel):
    model_config = ConfigDict(
        extra="forbid", json_schema_extra={"examples": [{"dataset_id": "DATASET_ID"}]}
    )

    dataset_id: str = Field(description="A dataset with the model's features, and any targets.")


class DriftBin(BaseModel):
    values: Literal["range", "label", "other", "missing"]
    label: str | None = omitted()
    low: float | str | None = omitted(
        "A range includes it. Below the training range there is none."
    )
    high: float | str | None = omitted("Above the training range there is none.")
    training: float = Field(description="The share of the training rows in this bin.")
    recent: float = Field(description="The share of the rows in question.")


class ColumnDrift(BaseModel):
    name: str
    distance: float = Field(
        description="The share of rows that would have to change bins to match training: 0 to 1."
    )
    drifted: bool = Field(description="Whether the distance is 0.1 or more, and beyond chance.")
    impact: float = Field(
        description="About how far the shift moves predictions: in probability, or in deviations "
        "of the target."
    )
    bins: list[DriftBin]


class DriftScore(BaseModel):
    metric: Literal["r2", "accuracy", "roc_auc"]
    value: float | None = Field(description="On the dataset.")
    test: float | None = Field(description="On the test rows or folds of the model's job.")
    fell: bool = Field(description="Whether it is lower by more than the chance of both samples.")


class DriftReport(BaseModel):
    model: ModelIdentity
    rows: int
    drifted: bool = Field(description="Whether a column or the classes drifted, or the score fell.")
    columns: list[ColumnDrift] = Field(description="The drifted ones first, each kind by impact.")
    unfamiliar: float | None = Field(description="The share of unfamiliar rows, if it is known.")
    unknown_classes: float | None = Field(
        description="The share with a class that the model lacks."
    )
    score: DriftScore | None = Field(description="Null unless the dataset has the targets.")
    metrics: ScoresJson | None = Field(description="All of the dataset's scores.")
    warnings: list[Notice]
