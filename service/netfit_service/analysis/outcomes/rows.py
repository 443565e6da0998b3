"""Listing and deleting a log's rows, and making a dataset of those that have outcomes."""

from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime, time
from io import BytesIO
from typing import Any

import numpy as np
import polars as pl

from netfit_engine.host import ClassTarget
from netfit_service.analysis.outcomes.log import Log, Version, first_of_each, outcome_columns
from netfit_service.analysis.outcomes.performance import record_standings
from netfit_service.analysis.outcomes.schemas import LogDataset, LoggedRow, Removal
from netfit_service.datasets.chunks import chunks_of, contents_of
from netfit_service.datasets.operations import Filing, store
from netfit_service.datasets.schemas import Dataset
from netfit_service.errors import ProblemError
from netfit_service.ingest.limits import TableLimits
from netfit_service.ingest.options import ReadOptions
from netfit_service.ingest.reader import read_table
from netfit_service.models.outline import predicts_lists
from netfit_service.routing.paging import Page, PageRequest
from netfit_service.routing.table_files import PARQUET, named_columns, write_file
from netfit_service.serving.log import chunks
from netfit_service.serving.log.entries import bound_kinds, checked_ids, inputs_of, matrix_of
from netfit_service.serving.log.orm import LogChunkRow

ID_COLUMN = "logged_id"


def page_of_log(log: Log, page: PageRequest, ids: Sequence[str]) -> Page[LoggedRow]:
    """Return logged rows, the oldest first, so that new ones do not shift the pages."""
    is_wanted = pl.col("id").is_in(list(checked_ids("id", ids))) if ids else pl.lit(True)
    each = [
        log.predictions(one).filter(is_wanted).select("time", version=at)
        for at, one in enumerate(log.versions)
    ]
    if not each:
        return page.at_offset([], 0)
    order = pl.concat(each).sort("time", maintain_order=True)
    order = order.with_columns(rank=pl.int_range(pl.len()).over("time", "version"))
    shown, items = order.slice(page.offset, page.limit), list[LoggedRow]()
    for (at,), own in shown.partition_by("version", as_dict=True).items():
        spans = (
            LogChunkRow.first_at <= own["time"].max(),
            LogChunkRow.last_at >= own["time"].min(),
        )
        frame = log.predictions(log.versions[at], *spans, with_inputs=True).filter(is_wanted)
        frame = frame.with_columns(rank=pl.int_range(pl.len()).over("time"))
        items += _described(log.versions[at], frame.join(own, on=["time", "rank"], how="semi"))
    return page.at_offset(sorted(items, key=lambda item: item.time), order.height)


def remove(log: Log, ids: Sequence[str] | None) -> Removal:
    with log.database.deleting() as session:
        deleted = chunks.remove(session, log.name, ids and list(checked_ids("id", ids)))
    record_standings(log)
    return Removal(deleted=deleted)


def make_dataset(log: Log, request: LogDataset, limits: TableLimits) -> Dataset:
    """Store one row for each matched id, with its inputs as they were first asked, and its targets.

    The predictions stay out, since the next model would learn from them.
    """
    frames, names, kinds = [], dict[str, str](), dict[str, str]()
    labels = {name for version in log.versions for name in version.model.label_columns}
    for version in log.versions:
        frame = first_of_each(log.predictions(version, with_inputs=True)).filter("is_matched")
        if not frame.height:
            continue
        model = version.model
        columns = inputs_of(frame, model) | dict(
            zip(model.targets, frame[outcome_columns(model)], strict=True)
        )
        kinds |= {one.name: "text" for one in model.encoding.texts.values()}
        # Positions stand in for the names, some of which Polars would take for patterns.
        own = {names.setdefault(name, str(len(names))): cells for name, cells in columns.items()}
        frames.append(frame[["id", "time"]].with_columns(**own))
    rows = (
        pl.concat(frames, how="diagonal_relaxed")
        if frames
        else pl.DataFrame(schema={"id": pl.String, "time": chunks.TIME})
    )
    if len(frames) > 1:
        # Versions that were asked the same id may each have read inputs that the others lack.
        in_order = rows.sort("time", maintain_order=True).group_by("id", maintain_order=True)
        rows = in_order.agg(pl.all().drop_nulls().first())
    rows = rows.filter(
        pl.col("time").is_between(
            _start(request.since or date.min), _start(request.until or date.max), "left"
        )
    )
    if not rows.height:
        detail = "No logged prediction of that time has an outcome yet. Send outcomes first."
        raise ProblemError(409, "no_outcomes", detail)
    table = named_columns(
        [*((name, rows[key]) for name, key in names.items()), (ID_COLUMN, rows["id"])]
    )
    # Numbers and truth values are read as the training table's were, so that the two stack.
    worded = (name for name in labels & table.keys() if _are_words(table[name]))
    kinds = dict.fromkeys(worded, "categorical") | kinds | {list(table)[-1]: "text"}
    options = ReadOptions(
        type=[f"{name}:{kind}" for name, kind in kinds.items()], markers="keep", label_case="keep"
    )
    read = read_table(BytesIO(write_file(table, PARQUET)), options, limits)
    filing = Filing(request.name or f"{log.name}-live", request.tags)
    return store(log.database, filing, contents_of(read), chunks_of(read.grid))


def _are_words(labels: pl.Series) -> bool:
    distinct = labels.drop_nulls().unique()
    return distinct.cast(pl.Float64, strict=False).has_nulls() and not set(distinct) <= {
        "true",
        "false",
    }


def _start(day: date) -> datetime:
    return datetime.combine(day, time(), UTC)


def _described(version: Version, frame: pl.DataFrame) -> Iterator[LoggedRow]:
    model, inputs = version.model, inputs_of(frame, version.model)
    kinds = ("value", *bound_kinds(model))
    matrices = {
        kind: np.where(np.isfinite(own), own, np.array(None)).tolist()
        for kind in kinds
        for own in [matrix_of(frame, kind, model)]
    }
    outcomes = frame[outcome_columns(model)].rows()
    for at, row in enumerate(frame.iter_rows(named=True)):
        own: dict[str, Any] = {kind: matrix[at] for kind, matrix in matrices.items()}
        own |= {"prediction": own.pop("value"), "outcome": list(outcomes[at])}
        if isinstance(model.output, ClassTarget) and model.classes:
            held = [
                label
                for label, is_in in zip(model.classes, own.pop("in_set"), strict=True)
                if is_in
            ]
            known = model.output.index.position(outcomes[at][0] or "")
            outcome = model.classes[known] if known >= 0 else outcomes[at][0]
            own = {
                "probabilities": own["prediction"],
                "prediction": model.classes[row["class"]],
                "outcome": outcome,
                "set": held or None,
            }
        elif not predicts_lists(model):
            own = {kind: values[0] for kind, values in own.items()}
        given = {name: cells[at] for name, cells in inputs.items()}
        yield LoggedRow(
            id=row["id"],
            time=row["time"],
            version=version.number,
            inputs=given,
            interval=row["interval"],
            **own,
        )
