from datetime import datetime
from typing import Any, Literal

from sqlalchemy import BigInteger, Double, ForeignKey, Index, Text
from sqlalchemy.orm import Mapped, mapped_column, relationship

from netfit_service.db import Base, Tagged

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
ACTIVE = ("queued", "running")
BlobKind = Literal["parent", "checkpoint", "parts", "held_out"]
DeliveryStatus = Literal["pending", "delivered", "failed"]


class JobRow(Tagged, Base):
    """The record of a job. DBOS only delivers it to a worker."""

    __tablename__ = "jobs"
    __table_args__ = (Index(None, "status", "id"), Index(None, "dataset_id", "id"))

    id: Mapped[str] = mapped_column(primary_key=True)
    # No foreign key: an ended job outlives its dataset.
    dataset_id: Mapped[str]
    name: Mapped[str]
    idempotency_key: Mapped[str | None] = mapped_column(unique=True)
    request: Mapped[dict[str, Any]]
    # Every attempt trains from `planned_spec`. `spec` starts as a copy of it, and gains the choices
    # that training makes.
    planned_spec: Mapped[dict[str, Any]] = mapped_column(deferred=True)
    spec: Mapped[dict[str, Any]]

    status: Mapped[Status] = mapped_column(Text)
    stop_requested: Mapped[bool] = mapped_column(default=False)
    workflow_id: Mapped[str]
    worker_id: Mapped[str | None]
    # Only the attempt with this number may write to the job.
    attempts: Mapped[int] = mapped_column(default=0)
    # The number of attempts that have died since the last checkpoint.
    crashes: Mapped[int] = mapped_column("setbacks", default=0)

    progress: Mapped[dict[str, Any] | None]
    leaderboard: Mapped[list[dict[str, Any]] | None]
    result: Mapped[dict[str, Any] | None]
    # Null if an earlier release stored the result.
    brief_result: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)
    error: Mapped[dict[str, Any] | None]
    warnings: Mapped[list[dict[str, Any]]]
    created_at: Mapped[datetime]
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]

    webhook: Mapped["WebhookRow | None"] = relationship(cascade="all, delete-orphan")


class WebhookRow(Base):
    """A job's webhook. It is first due when the job ends, and after that at `next_attempt_at`."""

    __tablename__ = "job_webhooks"

    job_id: Mapped[str] = mapped_column(ForeignKey(JobRow.id, ondelete="CASCADE"), primary_key=True)
    url: Mapped[str]
    status: Mapped[DeliveryStatus] = mapped_column(Text, default="pending", index=True)
    attempts: Mapped[int] = mapped_column(default=0)
    next_attempt_at: Mapped[datetime | None]
    error: Mapped[str | None]


class HistoryRow(Base):
    __tablename__ = "job_history"

    job_id: Mapped[str] = mapped_column(ForeignKey(JobRow.id, ondelete="CASCADE"), primary_key=True)
    iteration: Mapped[int] = mapped_column(BigInteger, primary_key=True)
    stage: Mapped[str]
    seconds: Mapped[float] = mapped_column(Double)
    cost: Mapped[float | None] = mapped_column(Double)
    validation_cost: Mapped[float | None] = mapped_column(Double)
    gradient_norm: Mapped[float | None] = mapped_column(Double)


class BlobRow(Base):
    """A job's bulky data, kept out of the job's row, which is rewritten during training.

    `parent` is the model that the job starts from, and `checkpoint` is its saved state. Both are
    deleted when the job ends. `parts` tells which part of the split each row of the dataset is in,
    and `held_out` has the predictions that were scored.
    """

    __tablename__ = "job_blobs"

    job_id: Mapped[str] = mapped_column(ForeignKey(JobRow.id, ondelete="CASCADE"), primary_key=True)
    kind: Mapped[BlobKind] = mapped_column(Text, primary_key=True)
    content: Mapped[bytes]


class OfferRow(Base):
    """A trial that a job offers to idle slots, with an entry of its own in the queue.

    `worker_id` is set while a slot works on it. That slot writes its checkpoints, and finally the
    trial's outcome, to `report`.
    """

    __tablename__ = "job_offers"

    job_id: Mapped[str] = mapped_column(ForeignKey(JobRow.id, ondelete="CASCADE"), primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)
    workflow_id: Mapped[str]
    worker_id: Mapped[str | None]
    trial: Mapped[bytes] = mapped_column(deferred=True)
    report: Mapped[bytes | None] = mapped_column(deferred=True)


class WorkerRow(Base):
    __tablename__ = "workers"

    id: Mapped[str] = mapped_column(primary_key=True)
    host: Mapped[str]
    pid: Mapped[int]
    version: Mapped[str]
    slots: Mapped[int]
    job_threads: Mapped[int]
    job_memory_bytes: Mapped[int] = mapped_column(BigInteger)
    started_at: Mapped[datetime]
    # Seconds since 1970 on the database's clock, as the machines' own clocks may differ.
    seen_at: Mapped[float] = mapped_column(Double)
    expires_at: Mapped[float] = mapped_column(Double)
