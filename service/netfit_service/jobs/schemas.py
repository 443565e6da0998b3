from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from netfit_engine.host import Label
from netfit_service.errors import Notice, omitted
from netfit_service.jobs.orm import DeliveryStatus, Status
from netfit_service.models.metrics import MetricsJson
from netfit_service.models.schemas import Promotion


class Progress(BaseModel):
    iteration: int
    stage: str
    cost: float | None
    fraction: float = Field(description="Of the most work allowed; a job may end well before 1.")


class Standing(BaseModel):
    spec: dict[str, Any] = Field(description="A job that trains one such network, ready to submit.")
    metric: Literal["rmse", "scaled_rmse", "log_loss"]
    score: float = Field(description="The error on held-out rows.")
    seconds: float
    share: float = Field(description="Its weight in the blend.")


class JobResult(BaseModel):
    model_id: str
    version: int = Field(description="The model's version under the job's `name`.")
    stop_reason: str = Field(
        description="The field of `stopping` that ended it, `no_progress`, `stopped` or `solved`."
    )
    iterations: int
    seconds: float
    metrics: MetricsJson = Field(description="By part of the split, in the target's units.")
    details: dict[str, Any] = Field(description="What the kind of network or training adds.")
    serving: Promotion | None = omitted("Which version the bare name served then, and why.")
    promotion: Promotion | None = omitted("What came of `promote`.")


class Webhook(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    url: str
    status: DeliveryStatus
    attempts: int
    next_attempt_at: datetime | None
    error: str | None = Field(description="Why the last attempt failed.")


class JobError(BaseModel):
    code: str
    detail: str


class Job(BaseModel):
    id: str
    status: Status
    name: str = Field(description="The name that the model is stored under.")
    dataset_id: str
    tags: list[str]
    attempts: int = Field(description="How often a worker has started or resumed it.")
    request: dict[str, Any] = Field(title="Body", description="The body as it was sent.")
    spec: dict[str, Any] = Field(description="The request, with each default as it was chosen.")
    progress: Progress | None
    leaderboard: list[Standing] | None = Field(
        description="The best candidates first, once a job of the model `auto` has started."
    )
    result: JobResult | None
    error: JobError | None
    warnings: list[Notice]
    webhook: Webhook | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


class DryRun(BaseModel):
    spec: dict[str, Any] = Field(description="The request, with the defaults known so far.")
    memory_bytes: int = Field(description="An estimate of the most memory that training takes.")
    warnings: list[Notice]


class HistoryPoint(BaseModel):
    iteration: int
    stage: str
    seconds: float
    cost: float | None
    validation_cost: float | None
    gradient_norm: float | None


class History(BaseModel):
    items: list[HistoryPoint]


Part = Literal["train", "validation", "test"]


class RowPrediction(BaseModel):
    row: int = Field(description="The row's line in the uploaded file, counted from 1.")
    part: str | None = Field(
        description="`train`, `validation` or `test`; null for a row that training left out."
    )
    actual: Label | list[float | None] | None
    predicted: Label | list[float | None] | None
    probabilities: list[float | None] | None = omitted("In the order of a classifier's `classes`.")
    lower: float | list[float | None] | None = omitted("Of a regression's `interval`.")
    upper: float | list[float | None] | None = omitted()
    held_out: bool = Field(
        description="Whether this is the prediction behind the validation or test scores. "
        "Otherwise the stored model made it."
    )


class Worker(BaseModel):
    id: str
    host: str
    pid: int
    version: str
    slots: int
    job_threads: int = Field(description="The most that one job gets.")
    job_memory_bytes: int
    jobs: list[str] = Field(description="The id of the job in each slot that is at work.")
    started_at: datetime
    seen_at: datetime
