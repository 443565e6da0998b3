"""Lists come in pages, each with a cursor that leads to the next."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, Field
from sqlalchemy import Select
from sqlalchemy.orm import InstrumentedAttribute, Session

from netfit_service.errors import invalid_field

Item = TypeVar("Item")

DEFAULT_LIMIT = 100
MAX_LIMIT = 1000


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next: str | None = Field(description="The `cursor` of the next page; null on the last.")


@dataclass(frozen=True)
class PageRequest:
    limit: int = DEFAULT_LIMIT
    cursor: str | None = None

    @property
    def offset(self) -> int:
        """The position at which the page starts, in a list that never changes."""
        return int(self._checked_cursor(r"[0-9]{1,15}") or 0)

    def at_offset(self, items: Sequence[Item], total: int) -> Page[Item]:
        """Return the page of `items`, which were read at `offset` from a list of `total` items."""
        end = self.offset + len(items)
        return Page(items=list(items), next=str(end) if end < total else None)

    def newest_first(
        self,
        session: Session,
        query: Select[Any],
        id_column: InstrumentedAttribute[str],
        describe: Callable[[Any], Item],
    ) -> Page[Item]:
        """Return a page of the query's rows. Rows added or deleted meanwhile do not shift pages."""
        if last_id := self._checked_cursor(r"[a-z]+_[0-9a-f]+"):
            query = query.where(id_column < last_id)
        rows = session.scalars(query.order_by(id_column.desc()).limit(self.limit + 1)).all()
        shown = rows[: self.limit]
        return Page(
            items=[describe(row) for row in shown],
            next=getattr(shown[-1], id_column.key) if len(rows) > self.limit else None,
        )

    def _checked_cursor(self, pattern: str) -> str | None:
        if self.cursor and not re.fullmatch(pattern, self.cursor):
            raise invalid_field("cursor", "Pass the `next` of the page before, unchanged.")
        return self.cursor
