from datetime import datetime
from typing import Any

from sqlalchemy import BigInteger, ForeignKey, LargeBinary, String
from sqlalchemy.orm import Mapped, mapped_column

from netfit_service.db import Base, Retriable, Tagged, utc_now


class DatasetRow(Tagged, Retriable, Base):
    __tablename__ = "datasets"

    id: Mapped[str] = mapped_column(String(40), primary_key=True)
    name: Mapped[str]
    rows: Mapped[int] = mapped_column(BigInteger)
    read_as: Mapped[dict[str, Any]]
    columns: Mapped[list[dict[str, Any]]]
    warnings: Mapped[list[dict[str, Any]]]
    # Chunks are written in several transactions. The dataset is hidden until the last one commits.
    is_complete: Mapped[bool]
    created_at: Mapped[datetime] = mapped_column(default=utc_now)


class ChunkRow(Base):
    """Rows from `first_row` up to `end_row`, counted from 0, as one Parquet file."""

    __tablename__ = "dataset_chunks"

    dataset_id: Mapped[str] = mapped_column(
        String(40), ForeignKey("datasets.id", ondelete="CASCADE"), primary_key=True
    )
    first_row: Mapped[int] = mapped_column(BigInteger, primary_key=True)
    end_row: Mapped[int] = mapped_column(BigInteger)
    parquet: Mapped[bytes] = mapped_column(LargeBinary)
