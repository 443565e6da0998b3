"""The bodies of the predict route. Rows skip validation here: the model's features type them."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, SkipValidation, field_validator

from netfit_service.errors import Notice
from netfit_service.ingest.options import ReadOptions
from netfit_service.models.schemas import Label, ModelIdentity
from netfit_service.serving.options import Options

Cell = Label | None
Instance = dict[str, Any] | list[Cell] | Cell
Number = float | None
Gradient = dict[str, Number]
HISTORY = "For a forecast: newer actual rows, or the id of a dataset of them. They move the origin."


class AnswerOptions(Options):
    keep: list[str] = Field(
        default_factory=list,
        description="Columns to pass through as they came: a list, names with commas, or `*`.",
    )
    history: list[dict[str, Any]] | str | None = Field(default=None, description=HISTORY)
    row_warnings: bool = Field(
        default=False, description="Add the warnings of each row, so that doubtful ones stand out."
    )

    @field_validator("keep", mode="before")
    @classmethod
    def _listed(cls, value: object) -> object:
        return [value] if isinstance(value, str) else value


class PredictQuery(AnswerOptions, ReadOptions):
    """The options of the answer, and those of an upload for a body that is a file."""

    history: str | None = Field(default=None, description="The id of a dataset of newer rows.")
    blank_rows: Literal["drop", "keep"] = Field(
        default="drop",
        description="`keep` answers each blank row of a file with a blank one, to line up.",
    )


class Split(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    columns: list[str | int] | None = Field(default=None, description="By default, the features.")
    data: Annotated[list[list[Cell]], SkipValidation]
    index: Annotated[list[Any] | None, SkipValidation] = Field(
        default=None, description="Not needed: predictions come in the order of `data`."
    )


class PredictRequest(AnswerOptions):
    """Give the rows in exactly one of the five forms."""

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
    dataset_id: str | None = Field(default=None, description="A stored dataset.")
    params: dict[str, Any] | None = Field(
        default=None, description="Any of the options, where MLflow's clients put them."
    )


class Predictions(BaseModel):
    """With `as_list`, each row's entry is a list in the order of `targets`."""

    model: ModelIdentity
    targets: list[str]
    predictions: list[Label | list[Number] | None]
    classes: list[Label] | None = Field(default=None, description="Of a classifier.")
    probabilities: list[list[Number] | None] | None = Field(
        default=None, description="For each row, in the order of `classes`."
    )
    lower: list[Number | list[Number]] | None = None
    upper: list[Number | list[Number]] | None = None
    sets: list[list[Label] | None] | None = Field(
        default=None, description="A classifier's `interval`: for each row, the likeliest first."
    )
    novelty: list[Number] | None = Field(
        default=None, description="From 1 on, a row is unfamiliar."
    )
    gradients: list[Gradient | list[Gradient] | None] | None = Field(
        default=None, description="From a classifier, a list in the order of `classes`."
    )
    baseline: Number | dict[str, Number] = Field(
        default=None, description="The mean prediction; by class, or by target with `as_list`."
    )
    contributions: list[dict[str, Number] | dict[str, dict[str, Number]] | None] | None = Field(
        default=None,
        description="For each row, Shapley values by input, nested as `baseline` is. With it they "
        "sum to the prediction, or to the class's probability.",
    )
    words: list[dict[str, dict[str, Number | dict[str, Number]]] | None] | None = Field(
        default=None,
        description="Beside `contributions`, and nested as they are: for each text input, the five "
        "words that moved the prediction most, and how far.",
    )
    kept: list[dict[str, Any] | None] | None = Field(
        default=None, description="For each row, the columns of `keep`."
    )
    row_warnings: list[str | None] | None = Field(
        default=None,
        description="For each row, the codes of its warnings with their columns, as in "
        "`imputed: age; unfamiliar`. Null for a row that has none.",
    )
    warnings: list[Notice]
