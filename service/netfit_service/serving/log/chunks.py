"""Stores a log's rows in chunks of columns, so that a million of them are read in a moment.

Every row has an `id` and a `time`. The names of a prediction's inputs begin with `INPUT`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from io import BytesIO
from itertools import groupby
from typing import Any, cast

import polars as pl
from sqlalchemy import ColumnElement, delete, select
from sqlalchemy.orm import Session

from netfit_service.db import Database, utc_now
from netfit_service.ids import new_id
from netfit_service.models.orm import NameRow
from netfit_service.serving.log.orm import LogChunkRow, StandingRow

INPUT, TIME = "input ", pl.Datetime("us", "UTC")
CHUNK_ROWS, CHUNK_BYTES = 50_000, 2**24
# So many chunks of one day are merged, if each is under this share of a full one.
MERGED_FROM, SMALL_SHARE = 8, 0.25
OUTCOMES = LogChunkRow.model_id.is_(None)


@dataclass(frozen=True)
class Retention:
    """Each name keeps its latest predictions within these limits, and as many outcomes."""

    days: float
    rows: int
    size: int

    @property
    def since(self) -> datetime:
        return utc_now() - timedelta(days=self.days)


def packed(name: str, model_id: str | None, frame: pl.DataFrame) -> Iterator[LogChunkRow]:
    """Yield the chunks that hold a frame's rows."""
    inputs = [column for column in frame.columns if column.startswith(INPUT)]
    step = min(CHUNK_ROWS, 1 + CHUNK_BYTES * frame.height // max(int(frame.estimated_size()), 1))
    for part in frame.iter_slices(step):
        results, given = _parquet(part.drop(inputs)), _parquet(part[inputs]) if inputs else None
        first, last = cast(tuple[datetime, datetime], (part["time"].min(), part["time"].max()))
        yield LogChunkRow(
            id=new_id("log"),
            name=name,
            model_id=model_id,
            first_at=first,
            last_at=last,
            rows=part.height,
            size=len(results) + len(given or b""),
            results=results,
            inputs=given,
        )


def read(
    session: Session,
    *conditions: ColumnElement[bool],
    columns: list[str] | None = None,
    with_inputs: bool = False,
) -> pl.DataFrame:
    """Return the rows of the chunks that meet the conditions, the oldest first.

    One statement reads them all, so a merge that goes on meanwhile neither hides nor repeats any.
    """
    stored: list[Any] = [LogChunkRow.results, *[LogChunkRow.inputs] * with_inputs]
    query = select(*stored).where(*conditions).order_by(LogChunkRow.first_at, LogChunkRow.id)
    frames = [pl.DataFrame(schema={"id": pl.String, "time": TIME})]
    for results, *inputs in session.execute(query):
        frame = pl.read_parquet(results, columns=columns)
        frames.append(frame.hstack(pl.read_parquet(inputs[0])) if any(inputs) else frame)
    frame = pl.concat(frames, how="diagonal")
    return frame if frame["time"].is_sorted() else frame.sort("time", maintain_order=True)


def lock(session: Session, name: str) -> None:
    """Keep all others from rewriting a name's chunks, until the transaction ends."""
    session.execute(select(NameRow.name).filter_by(name=name).with_for_update(key_share=True))


def remove(session: Session, name: str, ids: Sequence[str] | None) -> int:
    """Delete the predictions and outcomes of these ids, or of all. Return how many predictions."""
    lock(session, name)
    count = 0
    for chunk in _chunks(session, name):
        is_gone = pl.lit(True) if ids is None else pl.col("id").is_in(ids)
        gone = (
            chunk.rows
            if ids is None
            else read(session, LogChunkRow.id == chunk.id, columns=["id", "time"])
            .filter(is_gone)
            .height
        )
        if gone:
            _rewrite(session, [chunk], ~is_gone)
        count += gone * (chunk.model_id is not None)
    return count


def tidy(database: Database, name: str, retention: Retention) -> None:
    """Merge a name's small chunks, and delete the rows that are too old or too many."""
    with database.writing() as session:
        lock(session, name)
        small = [
            one
            for one in _chunks(session, name)
            if max(one.rows / CHUNK_ROWS, one.size / CHUNK_BYTES) < SMALL_SHARE
        ]
        for _, own in groupby(sorted(small, key=_day), _day):
            if len(merged := list(own)) >= MERGED_FROM:
                _rewrite(session, merged, pl.lit(True))
        chunks = _chunks(session, name)
        predictions = [one for one in chunks if one.model_id]
        # Outcomes that outlived every prediction could meet the ids of another model of this name.
        for_outcomes = retention if predictions else Retention(0, 0, 0)
        _trim(session, predictions, retention)
        _trim(session, [one for one in chunks if not one.model_id], for_outcomes)
        is_logged = (
            select(LogChunkRow.id).where(LogChunkRow.model_id == StandingRow.model_id).exists()
        )
        session.execute(delete(StandingRow).where(~is_logged))


def names_logged(database: Database) -> Sequence[str]:
    with database.reading() as session:
        return session.scalars(select(LogChunkRow.name).distinct()).all()


def _chunks(session: Session, name: str) -> Sequence[LogChunkRow]:
    """Return them without their content, the newest first."""
    newest = LogChunkRow.last_at.desc(), LogChunkRow.id.desc()
    return session.scalars(select(LogChunkRow).filter_by(name=name).order_by(*newest)).all()


def _day(chunk: LogChunkRow) -> tuple[str, int]:
    return chunk.model_id or "", chunk.first_at.toordinal()


def _trim(session: Session, chunks: Sequence[LogChunkRow], retention: Retention) -> None:
    rows, size, since = retention.rows, retention.size, retention.since
    for chunk in chunks:
        room = min(rows, size * chunk.rows // chunk.size)
        if room <= 0 or chunk.last_at < since:
            session.delete(chunk)
        elif room < chunk.rows or chunk.first_at < since:
            is_late = pl.int_range(pl.len()) >= chunk.rows - room
            _rewrite(session, [chunk], is_late & (pl.col("time") >= since))
        rows, size = rows - chunk.rows, size - chunk.size


def _rewrite(session: Session, chunks: Sequence[LogChunkRow], is_kept: pl.Expr) -> None:
    frame = read(session, LogChunkRow.id.in_([one.id for one in chunks]), with_inputs=True)
    for chunk in chunks:
        session.delete(chunk)
    session.add_all(packed(chunks[0].name, chunks[0].model_id, frame.filter(is_kept)))


def _parquet(frame: pl.DataFrame) -> bytes:
    frame.write_parquet(file := BytesIO(), statistics=False)
    return file.getvalue()
