"""Descriptions of models, and the bodies that manage them."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from netfit_engine import Bound
from netfit_service.errors import Notice, omitted
from netfit_service.models.metrics import MetricsJson
from netfit_service.models.orm import Action

Label = str | bool | int | float
Metric = Literal["rmse", "mae", "r2", "accuracy", "f1_macro", "log_loss", "roc_auc"]
LAST_VERSION = 999_999_999
IF_VERSION = "Act only if the alias now points at this version. 0 means that it is not set."


class FeatureDescription(BaseModel):
    name: str
    type: Literal["numeric", "categorical", "datetime", "time", "text"]
    min: float | str | None = Field(
        description="The smallest value in training. Dates and times are in ISO 8601."
    )
    max: float | str | None = Field(description="The largest value in training.")
    categories: list[str] | None
    typical: float | str | None = Field(
        default=None, description="About the median in training, or the commonest category."
    )
    whole: bool = Field(default=False, description="Whether it was a whole number in every row.")


class StoredDecision(BaseModel):
    positive: Label
    threshold: float = Field(description="The class is predicted at or above this probability.")


class ParameterCounts(BaseModel):
    total: int
    nonzero: int


class ForecastOutline(BaseModel):
    time: str
    series: list[str]
    known: list[str]
    horizon: int
    step: str = Field(description="The time step in words, such as `day` or `15 minutes`.")
    origin: str = Field(description="The time of the last actual value.")


class Outline(BaseModel):
    """What a model takes and gives."""

    task: Literal["regression", "classification"]
    features: list[FeatureDescription] = Field(
        description="The features, in the order that a row given as a list must follow."
    )
    targets: list[str]
    as_list: bool = Field(description="Whether each prediction is a list, in the order of targets.")
    classes: list[Label] | None
    rows: int | None = Field(
        default=None, description="The number of rows in its training table, if known."
    )
    networks: list[str] = Field(description="The type of each member: `mlp`, `rbf` or `wide`.")
    parameters: ParameterCounts
    training_rows_held: int = Field(
        description="The number of training rows whose inputs the model and its exports "
        "contain. If training did not count them, this is the number of the "
        "model's centres."
    )
    max_interval: float | None = Field(
        description="The highest `interval` that the model's held-out errors allow; null if none."
    )
    has_novelty: bool = Field(
        default=False, description="Whether it gives `novelty`, and warns of `unfamiliar` rows."
    )
    has_drift: bool = Field(default=False, description="Whether its drift can be measured.")
    decision: StoredDecision | None = Field(
        default=None, description="Null if a classifier predicts the likeliest class."
    )
    monotone: dict[str, str] = Field(
        default={}, description="The direction of each input in which the model is monotone."
    )
    monotone_class: Label | None = Field(
        default=None,
        description="The class whose probability follows the directions in `monotone`.",
    )
    bounds: dict[str, Bound] = Field(
        default={}, description="The bounds of each target that has any."
    )
    forecast: ForecastOutline | None = Field(default=None, description="Null unless it forecasts.")
    beats_baseline: bool | None = Field(
        default=None,
        description="False if its job found it no better than a baseline that ignores the inputs. "
        "Null if the model was imported, or trained by release 0.1.",
    )


class ModelIdentity(BaseModel):
    id: str
    name: str
    version: int


class ModelDescription(Outline, ModelIdentity):
    aliases: list[str]
    tags: list[str]
    metrics: MetricsJson | None = Field(
        description="The scores from its job. Null if the model was imported."
    )
    job_id: str | None
    created_at: datetime


class Promotion(BaseModel):
    """The decision on whether an alias moves to a new version."""

    alias: str
    promoted: bool = Field(description="Whether the new version is the one that is served.")
    version: int | None = Field(default=None, description="The version that is served.")
    reason: Literal[
        "no_holder",
        "no_worse",
        "rows_added",
        "forced",
        "follows_newest",
        "worse",
        "worse_on_old_rows",
        "scale_changed",
        "schema_changed",
        "not_comparable",
    ]
    message: str = Field(description="Which version is served, why, and how to change that.")
    holder_version: int | None = Field(default=None, description="The version served before.")
    metric: Metric | None = None
    score: float | None = Field(default=None, description="The new version's score.")
    holder_score: float | None = Field(
        default=None, description="The score of the version served before, on the same rows."
    )
    rows: int = Field(default=0, description="How many rows the two were scored on.")
    holder_may_have_seen_rows: bool = Field(
        default=False,
        description="Whether the version served before may have trained on these rows. If so, "
        "the new one may have too.",
    )


class ImportedModel(ModelDescription):
    serving: Promotion | None = omitted("Which version the bare name serves, and why.")
    warnings: list[Notice]


class AliasedModel(ModelDescription):
    warnings: list[Notice]


class AliasRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", json_schema_extra={"examples": [{"version": 1}]})

    version: int = Field(ge=1, le=LAST_VERSION, strict=True)
    force: bool = Field(
        default=False,
        strict=True,
        description="Move the alias even to a version with other inputs or targets.",
    )
    if_version: int | None = Field(
        default=None, ge=0, le=LAST_VERSION, strict=True, description=IF_VERSION
    )


class AliasMove(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    action: Action
    from_version: int | None = Field(description="Null if the alias was not set.")
    to_version: int | None = Field(description="Null if the alias was deleted.")
    job_id: str | None = Field(description="The job that moved it, if one did.")
    moved_at: datetime
