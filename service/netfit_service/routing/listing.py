"""What lists of datasets, jobs and models have in common: their filters, and scores in brief."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Select, select
from sqlalchemy.orm import selectinload


@dataclass(frozen=True)
class Filters:
    name: str | None
    tags: list[str]
    created_after: datetime | None
    created_before: datetime | None

    def select(self, table: Any) -> Select[Any]:
        """Return a query for the rows of `table` that pass the filters, with their tags loaded."""
        query = select(table).options(selectinload(table.tag_rows))
        if self.name is not None:
            query = query.where(table.name == self.name)
        if self.created_after:
            query = query.where(table.created_at > self.created_after)
        if self.created_before:
            query = query.where(table.created_at < self.created_before)
        return query.where(*map(table.has_tag, self.tags))


def brief_metrics(metrics: dict[str, Any]) -> dict[str, Any]:
    """Return the metrics without those whose size grows with the number of classes or targets."""
    return {part: scores and _single_figures(scores) for part, scores in metrics.items()}


def _single_figures(scores: dict[str, Any]) -> dict[str, Any]:
    return {
        name: _single_figures(value) if isinstance(value, dict) else value
        for name, value in scores.items()
        if name in ("standard_errors", "baseline") or not isinstance(value, dict | list)
    }
