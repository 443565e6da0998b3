"""The OpenAPI schemas of scores. Answers carry the engine's scores without validating them."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, GetPydanticSchema


class _Open(BaseModel):
    model_config = ConfigDict(extra="allow")


class Scores(_Open):
    """The scores that apply to the task. A score is null if the rows cannot give it."""

    rmse: float | None = None
    mae: float | None = None
    r2: float | None = None
    relative_error: float | None = None
    mase: float | None = Field(default=None, description="A forecast's mean absolute scaled error.")
    accuracy: float | None = None
    f1_macro: float | None = None
    log_loss: float | None = None
    roc_auc: float | None = None
    brier: float | None = None
    average_precision: float | None = Field(
        default=None,
        description="The average precision of the class `positive` or, if that is null, the "
        "mean over all classes.",
    )
    positive: bool | int | float | str | None = None
    precision: dict[str, float | None] = Field(
        default={}, description="The precision of each class."
    )
    recall: dict[str, float | None] = Field(default={}, description="The recall of each class.")
    confusion: list[list[int]] = Field(
        default=[], description="A row for each actual class, and a column for each predicted one."
    )
    bias: float | None = Field(
        default=None, description="The mean of the prediction minus the actual value."
    )
    coverage: float | None = Field(
        default=None, description="The share of actual values that lie within their intervals."
    )
    calibration: float | None = Field(
        default=None,
        description="The mean predicted probability of `positive` minus its actual share.",
    )
    selection_rate: float | None = Field(
        default=None, description="The share of rows that are predicted as `positive`."
    )
    false_positive_rate: float | None = None
    false_negative_rate: float | None = None
    standard_errors: dict[str, float | None] = {}
    by_step: list[dict[str, Any]] = Field(
        default=[], description="A forecast's scores for each step ahead."
    )
    by_series: list[dict[str, Any]] = Field(
        default=[], description="A forecast's scores for its 200 worst series."
    )
    per_target: dict[str, "Scores"] = {}
    baseline: "Scores | None" = Field(
        default=None,
        description="The scores of a linear model or, for a forecast, of the seasonal naive "
        "forecast.",
    )


class Metrics(_Open):
    """The scores on each part of the split. A part with no rows is null."""

    train: Scores | None = None
    validation: Scores | None = None
    test: Scores | None = None
    cross_validation: Scores | None = None
    new_groups: Scores | None = Field(
        default=None,
        description="The scores on new groups, when `test` holds later rows of known groups.",
    )
    known_groups: Scores | None = Field(
        default=None,
        description="The scores on new rows of groups seen in training, when `test` holds new "
        "groups.",
    )


def _documented_as(model: type[BaseModel]) -> GetPydanticSchema:
    schema = model.__pydantic_core_schema__
    return GetPydanticSchema(get_pydantic_json_schema=lambda _, handler: handler(schema))


ScoresJson = Annotated[dict[str, Any], _documented_as(Scores)]
MetricsJson = Annotated[dict[str, Any], _documented_as(Metrics)]
