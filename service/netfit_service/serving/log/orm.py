from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from netfit_service.db import Base


class LogChunkRow(Base):
    """Some rows of a log, as Parquet: a version's predictions or, with no model, a name's outcomes.

    The `inputs` of predictions lie apart, since scoring does not read them.
    """

    __tablename__ = "log_chunks"

    id: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(index=True)
    model_id: Mapped[str | None] = mapped_column(
        ForeignKey("models.id", ondelete="CASCADE"), index=True
    )
    first_at: Mapped[datetime]
    last_at: Mapped[datetime]
    rows: Mapped[int]
    size: Mapped[int]
    results: Mapped[bytes] = mapped_column(deferred=True)
    inputs: Mapped[bytes | None] = mapped_column(deferred=True)


class StandingRow(Base):
    """A version's performance when it was last worked out, which `/metrics` reads."""

    __tablename__ = "model_standings"

    model_id: Mapped[str] = mapped_column(
        ForeignKey("models.id", ondelete="CASCADE"), primary_key=True
    )
    performance: Mapped[dict[str, Any]]
