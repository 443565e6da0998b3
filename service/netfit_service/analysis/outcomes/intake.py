"""Takes the true outcomes of logged predictions, from JSON or from a file."""

import re
import time
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from netfit_engine import Categorical, Model, Table
from netfit_engine.host import (
    MOST_LISTED,
    CategoricalFeature,
    ClassTarget,
    Column,
    Feature,
    NumericFeature,
    as_categorical,
    as_numbers,
    label_text,
)
from netfit_service.analysis.outcomes.log import Log, outcome_columns
from netfit_service.analysis.outcomes.performance import record_standings
from netfit_service.analysis.outcomes.schemas import OutcomesQuery, OutcomesReceipt, OutcomesRequest
from netfit_service.db import utc_now
from netfit_service.errors import Notice, invalid_field
from netfit_service.ingest.features import read_features
from netfit_service.ingest.names import find_columns, match_columns
from netfit_service.ingest.options import ReadOptions
from netfit_service.ingest.problems import listed
from netfit_service.routing.bodies import Body
from netfit_service.routing.json_body import parse_json
from netfit_service.routing.limits import Limits
from netfit_service.routing.validation import validated
from netfit_service.serving.cells import column_of
from netfit_service.serving.log import chunks
from netfit_service.serving.log.book import WRITE_SECONDS
from netfit_service.serving.log.entries import Ids, checked_ids, texts_of
from netfit_service.serving.v1.ids import id_position, ids_of_file

_IS_REQUEST = re.compile(rb'\s*+\{[^\[]{0,1000}"instances"\s*+:')


def add_outcomes(
    log: Log, model: Model, body: Body, query: OutcomesQuery, limits: Limits
) -> OutcomesReceipt:
    """Store those that a logged prediction has and that are new. An empty one changes nothing."""
    began, content = time.monotonic(), bytes(body)
    is_request = query.format is None and _IS_REQUEST.match(content)
    ids, table, warnings = (_from_json if is_request else _from_file)(content, model, query, limits)
    names = outcome_columns(model)
    if isinstance(model.output, ClassTarget):
        table = {model.targets[0]: _as_classes(model.output, table[model.targets[0]], warnings)}
    columns = (
        texts_of(one) if model.classes else pl.Series(as_numbers(one)).fill_nan(None)
        for one in table.values()
    )
    sent = pl.DataFrame(
        {"id": pl.Series(ids, dtype=pl.String)} | dict(zip(names, columns, strict=True))
    )
    is_empty = pl.repeat(True, sent.height, eager=True)
    for name in names:
        is_empty &= sent[name].is_null()
    if count := int(is_empty.sum()):
        warnings.append(
            Notice(code="rows_dropped", message="Rows with no target were left out.", count=count)
        )
    sent = sent.filter(~is_empty)
    if sent["id"].n_unique() < sent.height:
        sent = sent.group_by("id", maintain_order=True).agg(pl.all().drop_nulls().last())
    is_known = sent["id"].is_in(log.ids().implode())
    if not is_known.all() and (left := began + 2 * WRITE_SECONDS - time.monotonic()) > 0:
        time.sleep(left)  # Another API process may still hold the predictions of these ids.
        is_known = sent["id"].is_in(log.ids().implode())
    changed = _changed(sent.filter(is_known), log.outcomes)
    rows = list(
        chunks.packed(log.name, None, changed.with_columns(time=pl.lit(utc_now(), chunks.TIME)))
    )
    with log.database.writing() as session:
        session.add_all(rows)
    record_standings(Log(log.database, log.name, log.retention))
    unmatched = sent["id"].filter(~is_known)
    return OutcomesReceipt(
        matched=sent.height - len(unmatched),
        unmatched=len(unmatched),
        changed=changed.height,
        unmatched_ids=unmatched.head(MOST_LISTED).to_list(),
        warnings=warnings,
    )


def _changed(sent: pl.DataFrame, stored: pl.DataFrame) -> pl.DataFrame:
    """Return the rows that differ from those stored, with what only the stored ones have."""
    before = sent[["id"]].join(
        pl.concat([sent.clear(), stored], how="diagonal"),
        on="id",
        how="left",
        maintain_order="left",
    )
    after, differs = before.clone(), pl.repeat(False, sent.height, eager=True)
    for column in sent.drop("id"):
        merged = column.fill_null(before[column.name])
        after, differs = (
            after.with_columns(merged),
            differs | merged.ne_missing(before[column.name]),
        )
    return after.filter(differs)


def _as_classes(target: ClassTarget, column: Column, warnings: list[Notice]) -> Categorical:
    """Return the labels as the model spells them, and warn of those that it does not know."""
    labels = as_categorical(column)
    pairs = [(one, target.index.position(one)) for one in labels.levels]
    if unknown := [label_text(one) for one, at in pairs if at < 0]:
        message = (
            f"The model has no class {listed(unknown)}, so these outcomes are stored but not "
            f"scored. Its classes are {listed(list(map(label_text, target.classes)))}."
        )
        count = int(
            np.count_nonzero(target.actual({target.name: labels}) < 0)
            - np.count_nonzero(labels.codes < 0)
        )
        warnings.append(Notice(code="unknown_class", message=message, count=count))
    return Categorical(
        labels.codes, tuple(one if at < 0 else target.classes[at] for one, at in pairs)
    )


def _targets(model: Model) -> list[Feature]:
    if model.classes:
        return [CategoricalFeature(model.targets[0], tuple(map(label_text, model.classes)))]
    return [NumericFeature(name) for name in model.targets]


def _id_column(named: str | None, columns: Sequence[str], model: Model) -> str:
    taken = {at for found in find_columns(model.targets, columns) for at in found}
    others = [name for at, name in enumerate(columns) if at not in taken]
    if named is None and len(others) != 1 and not find_columns(["id"], others)[0]:
        raise invalid_field("id_column", f"Name the column of ids. There are {listed(columns)}.")
    return named or (others[0] if len(others) == 1 else "id")


def _from_json(
    content: bytes, model: Model, query: OutcomesQuery, limits: Limits
) -> tuple[Ids, Table, list[Notice]]:
    if extra := query.model_fields_set - {"id_column"}:
        raise invalid_field(min(extra), "This option is for files. Leave it out.")
    request = validated(OutcomesRequest, parse_json(content))
    limits.check_rows(len(rows := request.instances))
    if not rows:
        raise invalid_field("instances", "Send at least one outcome.")
    keys = list(dict.fromkeys(key for row in rows for key in row))
    found = match_columns(model.targets, keys, ())
    key = keys[id_position(_id_column(request.id_column or query.id_column, keys, model), keys)]

    def cells(name: str) -> list[Any]:
        return [row.get(name) for row in rows]

    table = {one.name: column_of(one, cells(keys[found[one.name]])) for one in _targets(model)}
    return checked_ids(key, cells(key)), table, []


def _from_file(
    content: bytes, model: Model, query: OutcomesQuery, limits: Limits
) -> tuple[Ids, Table, list[Notice]]:
    options = ReadOptions(**query.model_dump(exclude={"id_column"}, exclude_unset=True))
    rows = read_features(content, _targets(model), options, limits.files)
    name = _id_column(query.id_column, [column.name for column in rows.given], model)
    return (
        ids_of_file(rows, name),
        rows.table,
        [one for one in rows.warnings if one.code != "empty_rows"],
    )
