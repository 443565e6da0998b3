from datetime import datetime
from typing import Any, Literal

from sqlalchemy import BigInteger, ForeignKey, Index, Text, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from netfit_service.db import Base, Retriable, Tagged, utc_now

Action = Literal["set", "promote", "roll_back", "delete"]


class NameRow(Base):
    """A model name. It outlives the name's models, so that no version number is used twice."""

    __tablename__ = "model_names"

    name: Mapped[str] = mapped_column(primary_key=True)
    last_version: Mapped[int]
    # Rises with each change of the name's versions or aliases, which tells caches to refresh.
    changes: Mapped[int] = mapped_column(BigInteger)


class AliasRow(Base):
    __tablename__ = "model_aliases"

    name: Mapped[str] = mapped_column(primary_key=True)
    alias: Mapped[str] = mapped_column(primary_key=True)
    model_id: Mapped[str] = mapped_column(ForeignKey("models.id"), index=True)


class MoveRow(Base):
    """One change of an alias. It stores version numbers, so that it can outlive the models."""

    __tablename__ = "alias_moves"
    __table_args__ = (Index(None, "name", "alias", "id"),)

    id: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str]
    alias: Mapped[str]
    action: Mapped[Action] = mapped_column(Text)
    from_version: Mapped[int | None]
    to_version: Mapped[int | None]
    job_id: Mapped[str | None]
    moved_at: Mapped[datetime] = mapped_column(default=utc_now)


class ModelRow(Tagged, Retriable, Base):
    __tablename__ = "models"
    __table_args__ = (UniqueConstraint("name", "version"),)

    id: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(ForeignKey("model_names.name"))
    version: Mapped[int]
    # Equal for models whose features have the same names, in any order.
    inputs_digest: Mapped[str]
    # A schemas.Outline, so that describing a model does not read its weights.
    outline: Mapped[dict[str, Any]]
    metrics: Mapped[dict[str, Any] | None]
    # Null if an earlier release stored the model.
    brief_metrics: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)
    # The fields that the import's answer added to the description, so a retry can return them.
    arrival: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)
    # No foreign key: a model stays when its job is deleted.
    job_id: Mapped[str | None]
    created_at: Mapped[datetime] = mapped_column(default=utc_now)
    document: Mapped[bytes] = mapped_column(deferred=True)

    aliases: Mapped[list[AliasRow]] = relationship(order_by=AliasRow.alias, viewonly=True)
