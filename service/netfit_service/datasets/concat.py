"""Stacking datasets whose columns have the same names."""

from collections.abc import Sequence
from dataclasses import astuple

import polars as pl

from netfit_service.datasets.chunks import chunks_of, contents_of
from netfit_service.datasets.operations import (
    Filing,
    describe,
    load_frame,
    store,
    stored_before,
)
from netfit_service.datasets.schemas import ColumnDescription, Concat, Dataset
from netfit_service.datasets.spelling import date_format_of, markers_of, number_format_of
from netfit_service.db import Database
from netfit_service.errors import Fault, ProblemError
from netfit_service.ingest.grid import Column, Grid, Reading, ReadTable, line_numbers
from netfit_service.ingest.limits import TableLimits, check_bytes, check_shape
from netfit_service.ingest.names import find_columns
from netfit_service.ingest.number_formats import NumberFormat
from netfit_service.ingest.options import ReadAs, ReadOptions
from netfit_service.ingest.problems import LISTED, listed, refusal
from netfit_service.ingest.types.columns import as_text
from netfit_service.ingest.types.labels import label_type
from netfit_service.ingest.types.times import are_times
from netfit_service.routing.idempotency import Claim, once

_Part = tuple[Dataset, ColumnDescription, pl.Series]


def concat(database: Database, request: Concat, limits: TableLimits, key: str | None) -> Dataset:
    claim = Claim.of(key, lambda: request.model_dump(exclude_defaults=True))
    return once(
        lambda: stored_before(database, claim), lambda: _concat(database, request, limits, claim)
    )


def _concat(database: Database, request: Concat, limits: TableLimits, claim: Claim) -> Dataset:
    """The rows of each dataset in turn, under the names and in the column order of the first."""
    datasets = [describe(database, dataset_id) for dataset_id in request.dataset_ids]
    names = [column.name for column in datasets[0].columns]
    rows = sum(dataset.rows for dataset in datasets)
    check_shape(limits, rows, len(names))
    orders = [_positions(names, dataset, datasets[0]) for dataset in datasets]

    parts: list[list[_Part]] = [[] for _ in names]
    text_bytes = 0
    for dataset, order in zip(datasets, orders, strict=True):
        frame = load_frame(database, dataset, [str(position) for position in order])
        text_bytes += int(frame.select(pl.col(pl.String)).estimated_size())
        check_bytes(limits, text_bytes)
        for pieces, position in zip(parts, order, strict=True):
            pieces.append((dataset, dataset.columns[position], frame[str(position)]))

    markers = sorted({marker for dataset in datasets for marker in markers_of(dataset)})
    read_as = ReadAs(format="concat", dataset_ids=request.dataset_ids, missing=markers or None)
    reading = Reading(ReadOptions(), limits, read_as)
    columns = [_stack(name, pieces, reading) for name, pieces in zip(names, parts, strict=True)]
    table = ReadTable(Grid(columns, line_numbers(1, rows)), read_as, reading.warnings)
    filing = Filing(request.name or datasets[0].name, request.tags, claim)
    return store(database, filing, contents_of(table), chunks_of(table.grid))


def _positions(names: Sequence[str], dataset: Dataset, first: Dataset) -> list[int]:
    given = [column.name for column in dataset.columns]
    found = find_columns(names, given)
    positions = [matches[0] for matches in found if len(matches) == 1]
    odd = [name for name, matches in zip(names, found, strict=True) if len(matches) != 1]
    odd += [given[position] for position in sorted(set(range(len(given))) - set(positions))]
    if odd:
        message = f"Only one of {first.id} and {dataset.id} has"
        raise ProblemError(
            422,
            "columns_differ",
            f"{message} each of these columns: {listed(odd)}. All must have the same names.",
            errors=[Fault(column=name, message=f"{message} it.") for name in odd[:LISTED]],
        )
    return positions


def _stack(name: str, parts: list[_Part], reading: Reading) -> Column:
    # A column with no values fits any type.
    filled = [part for part in parts if part[1].distinct] or parts[:1]
    types = {column.type for _, column, _ in filled}
    stored = {cells.dtype for _, _, cells in filled}
    if len(stored) > 1 and not types <= {"categorical", "time", "text"}:
        kinds = {column.type: dataset.id for dataset, column, _ in filled}
        places = " and ".join(f"{kind} in {dataset_id}" for kind, dataset_id in kinds.items())
        message = f"It is {places}. Upload them again with the same type={name}:TYPE."
        raise refusal("types_differ", message, column=name)
    if len(stored) > 1:
        cells = pl.concat(as_text(cells).rename("") for _, _, cells in parts)
    else:
        cells = pl.concat(cells.cast(filled[0][2].dtype).rename("") for _, _, cells in parts)

    column = Column(name, cells, filled[0][1].type)
    if len(types) > 1 and cells.dtype == pl.String:
        column.type = "time" if "time" in types and are_times(cells) else label_type(cells)
    elif len(types) > 1:
        # If any dataset has these numbers as labels or identifiers, they are not a quantity.
        column.type = "categorical" if "categorical" in types else "text"
    formats = {date_format_of(dataset, described) for dataset, described, _ in filled}
    if len(formats := formats - {None}) == 1:
        column.date_format = formats.pop()
    if not (merged := _merged([number_format_of(*part[:2]) for part in filled])).is_plain:
        column.number_format = merged if cells.dtype == pl.Float64 else None
    if column.type == "categorical" and cells.dtype == pl.String:
        labels = cells.drop_nulls().unique().sort()
        if len(alike := labels.filter(labels.str.to_lowercase().is_duplicated())):
            message = f"These labels differ only by letter case, and stay apart: {listed(alike)}."
            reading.warn("labels_differ_by_case", message, name)
    return column


def _merged(formats: list[NumberFormat]) -> NumberFormat:
    """Keep each mark and symbol on which the datasets that show one agree."""
    shown = (set(marks) - {None} for marks in zip(*map(astuple, formats), strict=True))
    decimal, thousands, symbol = (marks.pop() if len(marks) == 1 else None for marks in shown)
    # A mark that one dataset has between thousands and another before fractions tells nothing.
    is_contested = any(one.decimal == thousands for one in formats)
    return NumberFormat(decimal, None if is_contested else thousands, symbol)
