"""What OpenAPI says of scores. They are answered as the engine gave them, with no check."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, GetPydanticSchema


class _Open(BaseModel):
    model_config = ConfigDict(extra="allow")


class Scores(_Open):
    """Those that suit the task. One that the rows cannot give is null."""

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
        default=None, description="Of the class `positive`, or if that is null the mean of all."
    )
    positive: bool | int | float | str | None = None
    precision: dict[str, float | None] = Field(default={}, description="By class.")
    recall: dict[str, float | None] = Field(default={}, description="By class.")
    confusion: list[list[int]] = Field(
        default=[], description="A row for each actual class, and a column for each predicted one."
    )
    bias: float | None = Field(default=None, description="The mean prediction less the truth.")
    coverage: float | None = Field(default=None, description="The share within their intervals.")
    calibration: float | None = Field(
        default=None, description="The mean probability of `positive` less its actual share."
    )
    selection_rate: float | None = Field(
        default=None, description="The share predicted `positive`."
    )
    false_positive_rate: float | None = None
    false_negative_rate: float | None = None
    standard_errors: dict[str, float | None] = {}
    by_step: list[dict[str, Any]] = Field(default=[], description="Of a forecast, by steps ahead.")
    by_series: list[dict[str, Any]] = Field(default=[], description="Of its 200 worst series.")
    per_target: dict[str, "Scores"] = {}
    baseline: "Scores | None" = Field(
        default=None, description="A linear model's, or the seasonal naive forecast's."
    )


class Metrics(_Open):
    """By part of the split. A part with no rows is null."""

    train: Scores | None = None
    validation: Scores | None = None
    test: Scores | None = None
    cross_validation: Scores | None = None
    new_groups: Scores | None = Field(
        default=None, description="On new groups, where `test` is on later rows of known ones."
    )
    known_groups: Scores | None = Field(
        default=None,
        description="On new rows of groups that training saw, where `test` is on new groups.",
    )


def _documented_as(model: type[BaseModel]) -> GetPydanticSchema:
    schema = model.__pydantic_core_schema__
    return GetPydanticSchema(get_pydantic_json_schema=lambda _, handler: handler(schema))


ScoresJson = Annotated[dict[str, Any], _documented_as(Scores)]
MetricsJson = Annotated[dict[str, Any], _documented_as(Metrics)]
