from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from netfit_engine.host import Label
from netfit_service.errors import Notice, omitted
from netfit_service.jobs.orm import Status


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
    metrics: dict[str, Any] = Field(description="By part of the split, in the target's units.")
    details: dict[str, Any] = Field(description="What the kind of network or training adds.")


class JobError(BaseModel):
    code: str
    detail: str


class Job(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: str
    status: Status
    name: str = Field(description="The name that the model is stored under.")
    dataset_id: str
    attempts: int = Field(description="How often a worker has started or resumed it.")
    request: dict[str, Any] = Field(description="The body as it was sent.")
    spec: dict[str, Any] = Field(description="The request, with each default as it was chosen.")
    progress: Progress | None
    leaderboard: list[Standing] | None = Field(
        description="The best candidates first, once a job of the model `auto` has started."
    )
    result: JobResult | None
    error: JobError | None
    warnings: list[Notice]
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
