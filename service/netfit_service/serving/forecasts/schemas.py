from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from netfit_service.errors import Notice, omitted
from netfit_service.models.schemas import Label, ModelIdentity
from netfit_service.serving.v1.schemas import HISTORY


class ForecastRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    history: list[dict[str, Any]] | str | None = Field(default=None, description=HISTORY)
    instances: list[dict[str, Any]] | str | None = Field(
        default=None,
        description="Future rows with their time and known columns, or the id of a dataset "
        "of them. "
        "If they name series, only those are forecast. Otherwise they hold for every series.",
    )
    series: list[dict[str, Label]] | None = Field(
        default=None, description="Only these series, each by its label in every series column."
    )
    horizon: int | None = Field(default=None, ge=1, description="Fewer steps than the model's own.")
    interval: float | Literal["auto"] | None = Field(
        default="auto",
        description="The probability that the bounds hold the truth: by default 0.9, if the "
        "backtest "
        "has enough errors for that. Null leaves the bounds out.",
    )


class Forecasts(BaseModel):
    model: ModelIdentity
    origin: str = Field(description="The time of the last actual value.")
    items: list[dict[str, Any]] = Field(
        description="For each series and step: its time, its series, its known columns, the "
        "target, "
        "and the bounds `TARGET_lower` and `TARGET_upper`."
    )
    warnings: list[Notice]


class Course(BaseModel):
    times: list[str]
    values: list[float | None]


class SeriesBacktest(BaseModel):
    series: dict[str, str] = Field(description="Its label in each series column.")
    running: bool = Field(description="Whether it has recent values, and so is forecast.")
    mae: float | None = Field(description="Over all origins of the backtest.")
    baseline_mae: float | None = Field(description="That of the seasonal naive forecast.")
    mase: float | None = Field(description="The MAE over the series' mean change in a season.")
    history: Course | None = omitted("The actual values that the model holds.")
    backtest: Course | None = omitted("The forecast from the backtest's last origin.")
