"""The bodies of the predict route. Rows are not validated here, but by the model's features."""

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
HISTORY = (
    "For a forecast: newer actual rows, or the id of a dataset of them. They move the "
    "forecast's origin forward."
)


class AnswerOptions(Options):
    keep: list[str] = Field(
        default_factory=list,
        description="Columns to copy to the answer unchanged: a list, names separated by "
        "commas, or `*` for all.",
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
        description="With `keep`, each blank row of a file gets a blank row in the answer, so "
        "that the two line up.",
    )


class Split(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    columns: list[str | int] | None = Field(default=None, description="By default, the features.")
    data: Annotated[list[list[Cell]], SkipValidation]
    index: Annotated[list[Any] | None, SkipValidation] = Field(
        default=None, description="This is ignored: predictions come in the order of `data`."
    )


class PredictRequest(AnswerOptions):
    """Give the rows in exactly one of the five forms."""

    model_config = ConfigDict(extra="forbid", strict=True)

    instances: Annotated[list[Instance] | None, SkipValidation] = Field(
        default=None,
        description="Each row is an object, or a list in the order of the model's features. "
        "For a model with one feature, a bare value also works.",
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
    classes: list[Label] | None = Field(default=None, description="A classifier's classes.")
    probabilities: list[list[Number] | None] | None = Field(
        default=None, description="For each row, the probabilities in the order of `classes`."
    )
    lower: list[Number | list[Number]] | None = None
    upper: list[Number | list[Number]] | None = None
    sets: list[list[Label] | None] | None = Field(
        default=None,
        description="A classifier's answer to `interval`: a set of classes for each row, the "
        "likeliest first.",
    )
    novelty: list[Number] | None = Field(
        default=None, description="A row is unfamiliar at 1 or more."
    )
    gradients: list[Gradient | list[Gradient] | None] | None = Field(
        default=None, description="For a classifier, each row has a list in the order of `classes`."
    )
    baseline: Number | dict[str, Number] = Field(
        default=None,
        description="The mean prediction. It is keyed by class for a classifier, and by "
        "target with `as_list`.",
    )
    contributions: list[dict[str, Number] | dict[str, dict[str, Number]] | None] | None = Field(
        default=None,
        description="For each row, the Shapley value of each input, nested like `baseline`. "
        "Added to `baseline`, they give the prediction or the class's "
        "probability.",
    )
    words: list[dict[str, dict[str, Number | dict[str, Number]]] | None] | None = Field(
        default=None,
        description="For each text input, the five words that moved the prediction most, and "
        "by how much. It comes with `contributions`, and is nested in the same "
        "way.",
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
