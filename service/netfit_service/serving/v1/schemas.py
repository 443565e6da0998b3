"""The bodies of the predict route. Rows skip validation here: the model's features type them."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, SkipValidation

from netfit_service.errors import Notice
from netfit_service.ingest.options import ReadOptions
from netfit_service.models.schemas import Label, ModelIdentity
from netfit_service.serving.options import Options

Cell = Label | None
Instance = dict[str, Any] | list[Cell] | Cell
Number = float | None
Gradient = dict[str, Number]


class PredictQuery(Options, ReadOptions):
    """The options of the answer, and those of an upload for a body that is a file."""


class Split(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    columns: list[str | int] | None = Field(default=None, description="By default, the features.")
    data: Annotated[list[list[Cell]], SkipValidation]
    index: Annotated[list[Any] | None, SkipValidation] = Field(
        default=None, description="Not needed: predictions come in the order of `data`."
    )


class PredictRequest(Options):
    """Give the rows in exactly one of the four forms."""

    model_config = ConfigDict(extra="forbid", strict=True)

    instances: Annotated[list[Instance] | None, SkipValidation] = Field(
        default=None,
        description="Each an object, or a list in the order of the model's features; for a model "
        "of one feature, also a bare value.",
    )
    dataframe_records: Annotated[list[Instance] | None, SkipValidation] = Field(
        default=None, description='As pandas writes with `orient="records"`.'
    )
    dataframe_split: Split | None = Field(
        default=None, description='As pandas writes with `orient="split"`.'
    )
    inputs: Annotated[list[Instance] | dict[str, list[Cell]] | None, SkipValidation] = Field(
        default=None, description="Instances, or a list of values for each column."
    )


class Predictions(BaseModel):
    """With `as_list`, each row's entry is a list in the order of `targets`."""

    model: ModelIdentity
    targets: list[str]
    predictions: list[Label | list[Number] | None]
    classes: list[Label] | None = Field(default=None, description="Of a classifier.")
    probabilities: list[list[Number]] | None = Field(
        default=None, description="For each row, in the order of `classes`."
    )
    lower: list[Number | list[Number]] | None = None
    upper: list[Number | list[Number]] | None = None
    sets: list[list[Label]] | None = Field(
        default=None, description="A classifier's `interval`: for each row, the likeliest first."
    )
    novelty: list[float] | None = Field(default=None, description="From 1 on, a row is unfamiliar.")
    gradients: list[Gradient | list[Gradient]] | None = Field(
        default=None, description="From a classifier, a list in the order of `classes`."
    )
    warnings: list[Notice]
