from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from netfit_service.db import Base


class TrafficRow(Base):
    """A model's traffic in one hour and one API process. No process waits for another's rows."""

    __tablename__ = "model_traffic"

    model_id: Mapped[str] = mapped_column(
        ForeignKey("models.id", ondelete="CASCADE"), primary_key=True
    )
    hour: Mapped[datetime] = mapped_column(primary_key=True, index=True)
    process: Mapped[str] = mapped_column(primary_key=True)
    # The engine's Tally.
    tally: Mapped[dict[str, Any]]
