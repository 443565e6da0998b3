"""Tags of datasets, jobs and models. They share one table, since ids are unique across kinds."""

from collections.abc import Iterable

from sqlalchemy import ColumnElement, exists
from sqlalchemy.orm import Mapped, declared_attr, foreign, mapped_column, relationship

from netfit_service.db.base import Base


class TagRow(Base):
    __tablename__ = "tags"

    owner_id: Mapped[str] = mapped_column(primary_key=True)
    tag: Mapped[str] = mapped_column(primary_key=True)


class Tagged:
    """A mixin for rows with tags. Deleting such a row through the session deletes its tags."""

    id: Mapped[str]

    @declared_attr
    @classmethod
    def tag_rows(cls) -> Mapped[list[TagRow]]:
        return relationship(
            primaryjoin=lambda: cls.id == foreign(TagRow.owner_id),
            cascade="all, delete-orphan",
            overlaps="tag_rows",
        )

    @property
    def tags(self) -> list[str]:
        return sorted(row.tag for row in self.tag_rows)

    def retag(self, tags: Iterable[str]) -> None:
        present = {row.tag: row for row in self.tag_rows}
        self.tag_rows = [present.get(tag) or TagRow(tag=tag) for tag in set(tags)]

    @classmethod
    def has_tag(cls, *any_of: str) -> ColumnElement[bool]:
        return exists().where(TagRow.owner_id == cls.id, TagRow.tag.in_(any_of))
