"""Storing, finding, loading and deleting datasets."""

import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import Field
from sqlalchemy import delete, insert, select, update
from sqlalchemy.orm import Session

from netfit_engine import Table
from netfit_engine.host import ColumnSummary, Integers, summarize, utc_offset_of
from netfit_service.datasets.chunks import LINE, Chunk, offsets_key
from netfit_service.datasets.orm import ChunkRow, DatasetRow
from netfit_service.datasets.schemas import ColumnDescription, Contents, Dataset, DatasetChange
from netfit_service.db import UNAVAILABLE, Database, utc_now
from netfit_service.errors import ProblemError
from netfit_service.ids import new_id
from netfit_service.ingest.arrays import engine_column
from netfit_service.ingest.names import match_columns
from netfit_service.ingest.options import ColumnType
from netfit_service.ingest.problems import quoted
from netfit_service.ingest.types.dates import TIME, iso_text
from netfit_service.ingest.types.zones import on_clocks, zoned_text
from netfit_service.routing.attendance import stop_if_abandoned
from netfit_service.routing.idempotency import Claim
from netfit_service.routing.listing import Filters
from netfit_service.routing.paging import Page, PageRequest

# A slice of rows, or the positions of one or more rows in ascending order.
Rows = slice | Integers
_ROWS_FOR_WORDS = 500
ALL_ROWS = slice(None)
# An upload that is still incomplete after this long was cut off by a crash.
_ABANDONED_AFTER = timedelta(days=1)


class RowsPage(Page[dict[str, Any]]):
    lines: list[int] = Field(description="For each item, its 1-based line in the file.")


@dataclass(frozen=True)
class Filing:
    """The name, tags and idempotency claim that a request gives its new dataset."""

    name: str
    tags: Sequence[str] = ()
    claim: Claim = Claim()


def stored_before(database: Database, claim: Claim) -> Dataset | None:
    with database.reading() as session:
        row = claim.earlier_row(session, DatasetRow)
        return _description(row) if row else None


def store(
    database: Database, filing: Filing, contents: Contents, chunks: Iterable[Chunk]
) -> Dataset:
    """Store a dataset with one transaction per chunk, so SQLite's other writers need not wait."""
    fields = contents.model_dump(exclude_none=True)
    row = DatasetRow(id=new_id("ds"), name=filing.name, is_complete=False, **fields)
    is_abandoned = ~DatasetRow.is_complete & (DatasetRow.created_at < utc_now() - _ABANDONED_AFTER)
    try:
        for chunk in chunks:
            stop_if_abandoned()
            with database.writing() as session:
                if chunk.first_row == 0:
                    session.execute(delete(DatasetRow).where(is_abandoned))
                    session.add(row)
                    session.flush()
                session.execute(insert(ChunkRow), {"dataset_id": row.id, **chunk._asdict()})
                if chunk.end_row == contents.rows:
                    # The tags and the idempotency key are set last, so an interrupted upload has
                    # neither.
                    completed = {"is_complete": True, **vars(filing.claim)}
                    session.execute(update(DatasetRow).filter_by(id=row.id).values(completed))
                    session.add(row)
                    row.retag(filing.tags)
    except Exception:
        with suppress(*UNAVAILABLE), database.deleting() as session:
            session.execute(delete(DatasetRow).where(DatasetRow.id == row.id))
        raise
    return _description(row)


def describe(database: Database, dataset_id: str) -> Dataset:
    with database.reading() as session:
        return _description(find(session, dataset_id))


def find(session: Session, dataset_id: str, *, lock: bool = False) -> DatasetRow:
    is_id = re.fullmatch(r"\w+", dataset_id, re.ASCII)
    row = session.get(DatasetRow, dataset_id, with_for_update=lock) if is_id else None
    if row is None or not row.is_complete:
        raise _not_found(dataset_id)
    return row


def list_datasets(database: Database, page: PageRequest, filters: Filters) -> Page[Dataset]:
    with database.reading() as session:
        query = filters.select(DatasetRow).where(DatasetRow.is_complete)
        return page.newest_first(session, query, DatasetRow.id, _description)


def change(database: Database, dataset_id: str, wanted: DatasetChange) -> Dataset:
    with database.writing() as session:
        row = find(session, dataset_id, lock=True)
        row.name = wanted.name or row.name
        if wanted.tags is not None:
            row.retag(wanted.tags)
        return _description(row)


def delete_dataset(
    database: Database, dataset_id: str, is_needed: Callable[[Session, str], bool]
) -> None:
    with database.deleting() as session:
        row = find(session, dataset_id, lock=True)
        if is_needed(session, dataset_id):
            raise ProblemError(
                409,
                "dataset_in_use",
                "A queued or running job needs this dataset. Wait for it to end, or cancel it; "
                f"/v1/jobs?dataset_id={dataset_id} lists them.",
            )
        session.delete(row)


def column_summaries(dataset: Dataset, labels: Container[str] = ()) -> list[ColumnSummary]:
    return [
        ColumnSummary(
            column.name,
            _type_of(column, column.name in labels),
            column.missing,
            column.distinct,
            column.min if isinstance(column.min, float) else None,
            column.max if isinstance(column.max, float) else None,
        )
        for column in dataset.columns
    ]


def with_words(
    database: Database, dataset: Dataset, columns: Sequence[ColumnSummary]
) -> list[ColumnSummary]:
    """Return the summaries with `has_words` set from the first rows of each text column."""
    names = [column.name for column in columns if column.type == "text"]
    head = load_table(database, dataset.id, names, slice(_ROWS_FOR_WORDS)) if names else {}
    # A column whose first rows are all missing may still hold words. Training will find out.
    found = (summarize(name, column) for name, column in head.items())
    worded = {one.name for one in found if one.has_words or not one.distinct}
    return [replace(column, has_words=column.name in worded) for column in columns]


def load_table(
    database: Database,
    dataset_id: str,
    columns: Sequence[str],
    rows: Rows = ALL_ROWS,
    *,
    labels: Container[str] = (),
    optional: Container[str] = (),
    clocks: Mapping[str, float] | None = None,
) -> Table:
    """Load the named columns, matching names as a prediction does. No other column is decoded.

    Times of day that are named in `labels` keep their spelling. Dates with UTC offsets are
    converted to local time. If a model's `clocks` are given, only the columns named there are
    converted.
    """
    dataset = describe(database, dataset_id)
    given = [column.name for column in dataset.columns]
    found = match_columns(list(dict.fromkeys(columns)), given, optional)
    types = {at: _type_of(dataset.columns[at], name in labels) for name, at in found.items()}
    count = len(range(dataset.rows)[rows] if isinstance(rows, slice) else rows)
    # Numbers go straight to their arrays, or the table would be in memory twice.
    numbers = {str(at): np.empty(count) for at, kind in types.items() if kind == "numeric"}
    others, done = [], 0
    zoned = {name: at for name, at in found.items() if dataset.columns[at].offsets}
    keys = [*map(str, types), *map(offsets_key, zoned.values())]
    for part in _parts(database, dataset, keys, rows):
        for key, array in numbers.items():
            array[done : done + part.height] = part[key].to_numpy()
        others.append(part.drop(numbers))
        done += part.height
    frame = pl.concat(others)
    for name, at in zoned.items():
        own = utc_offset_of(dataset.columns[at].offsets or ())
        utc_offset = own if clocks is None else clocks.get(name)
        frame = frame.with_columns(on_clocks(frame[str(at)], frame[offsets_key(at)], utc_offset))
    return {
        name: numbers[str(at)]
        if str(at) in numbers
        else engine_column(frame.drop_in_place(str(at)), types[at])
        for name, at in found.items()
    }


def _type_of(column: ColumnDescription, is_labels: bool) -> ColumnType:
    return "categorical" if is_labels and column.type == "time" else column.type


def load_lines(database: Database, dataset_id: str, rows: Rows = ALL_ROWS) -> NDArray[np.int64]:
    """Return each row's 1-based line in the file."""
    frame = load_frame(database, describe(database, dataset_id), [LINE], rows)
    return frame[LINE].cast(pl.Int64).to_numpy()


def load_frame(
    database: Database, dataset: Dataset, keys: Sequence[str], rows: Rows = ALL_ROWS
) -> pl.DataFrame:
    """Load the stored columns with these keys, fetching only the chunks that hold the rows."""
    return pl.concat(_parts(database, dataset, keys, rows))


def _parts(
    database: Database, dataset: Dataset, keys: Sequence[str], rows: Rows
) -> Iterator[pl.DataFrame]:
    span = rows if isinstance(rows, slice) else slice(rows[0], rows[-1] + 1)
    start, stop, _ = span.indices(dataset.rows)
    # An empty slice of rows still needs one chunk, which gives the columns their types.
    query = (
        select(ChunkRow.first_row, ChunkRow.parquet)
        .where(ChunkRow.dataset_id == dataset.id)
        .where(ChunkRow.end_row >= min(start + 1, stop), ChunkRow.first_row < max(stop, 1))
        .order_by(ChunkRow.first_row)
        .execution_options(yield_per=1)
    )
    part = None
    with database.reading() as session:
        for first_row, parquet in session.execute(query):
            stop_if_abandoned()
            part = pl.read_parquet(parquet, columns=list(keys))
            if isinstance(rows, slice):
                yield part[max(0, start - first_row) : stop - first_row]
            else:
                within = rows - first_row
                yield part[within[(within >= 0) & (within < part.height)]]
    if part is None:
        raise _not_found(dataset.id)


def page_of_rows(database: Database, dataset_id: str, page: PageRequest) -> RowsPage:
    dataset = describe(database, dataset_id)
    zoned = [at for at, column in enumerate(dataset.columns) if column.offsets]
    keys = [*map(str, range(len(dataset.columns))), *map(offsets_key, zoned), LINE]
    frame = load_frame(database, dataset, keys, slice(page.offset, page.offset + page.limit))
    lines = frame.drop_in_place(LINE).to_list()
    for at in zoned:
        offsets = frame.drop_in_place(offsets_key(at))
        frame = frame.with_columns(zoned_text(frame[str(at)], offsets))
    names = [column.name for column in dataset.columns]
    rows = zip(*map(_json_values, frame), strict=True)
    found = page.at_offset([dict(zip(names, row, strict=True)) for row in rows], dataset.rows)
    return RowsPage(items=found.items, next=found.next, lines=lines)


def _json_values(cells: pl.Series) -> list[object]:
    if cells.dtype == pl.Float64:
        return [int(x) if x is not None and x.is_integer() and abs(x) < 2**53 else x for x in cells]
    return (iso_text(cells) if cells.dtype == TIME else cells).to_list()


def _description(row: DatasetRow) -> Dataset:
    # Reading the tags runs a query. Inside Pydantic, an outage would become a validation error.
    return Dataset.model_validate({name: getattr(row, name) for name in Dataset.model_fields})


def _not_found(dataset_id: str) -> ProblemError:
    detail = f"There is no dataset {quoted(dataset_id)}. /v1/datasets lists those there are."
    return ProblemError(404, "dataset_not_found", detail)
