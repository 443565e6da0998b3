"""Storing, finding and deleting models."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import select, update
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session, defer, selectinload, undefer

from netfit_engine import Model
from netfit_service.db import Database
from netfit_service.ids import new_id
from netfit_service.models.documents import Packed, unpack
from netfit_service.models.names import (
    DEFAULT_ALIAS,
    ID_PREFIX,
    check_name,
    is_id,
    not_found,
    parse_reference,
)
from netfit_service.models.orm import AliasRow, ModelRow, NameRow
from netfit_service.models.schemas import ModelDescription, Outline
from netfit_service.routing.listing import Filters, brief_metrics
from netfit_service.routing.paging import Page, PageRequest


def resolve(session: Session, ref: str) -> ModelRow:
    """Return the model that an id, `name@3`, `name@alias` or a bare name refers to."""
    name, version, alias = parse_reference(ref)
    versions = select(ModelRow).where(ModelRow.name == name)
    if is_id(name):
        row = session.get(ModelRow, name)
    elif version is not None:
        row = session.scalar(versions.where(ModelRow.version == version))
    else:
        row = session.scalar(
            versions.join(ModelRow.aliases).where(AliasRow.alias == (alias or DEFAULT_ALIAS))
        )
        if row is None and alias is None:
            row = newest(session, name)
    if row is None:
        raise not_found(ref)
    return row


def read_document(session: Session, model_id: str) -> bytes:
    document = session.scalar(select(ModelRow.document).where(ModelRow.id == model_id))
    if document is None:
        raise not_found(model_id)
    return document


def load_model(database: Database, model_id: str) -> Model:
    with database.reading() as session:
        document = read_document(session, model_id)
    return unpack(document)


def describe(database: Database, ref: str) -> ModelDescription:
    with database.reading() as session:
        return description_of(resolve(session, ref))


def list_models(
    database: Database, page: PageRequest, filters: Filters, *, brief: bool
) -> Page[ModelDescription]:
    query = filters.select(ModelRow).options(selectinload(ModelRow.aliases))
    if brief:
        query = query.options(defer(ModelRow.metrics), undefer(ModelRow.brief_metrics))
    with database.reading() as session:
        describe = _brief_description if brief else description_of
        return page.newest_first(session, query, ModelRow.id, describe)


def retag(database: Database, ref: str, tags: list[str]) -> ModelDescription:
    with database.writing() as session:
        begin_change(session, resolve(session, ref).name)
        row = resolve(session, ref)
        row.retag(tags)
        return description_of(row)


def add_version(
    session: Session,
    name: str,
    packed: Packed,
    metrics: dict[str, Any] | None,
    tags: Sequence[str],
    **columns: str | None,
) -> ModelRow:
    """Store the next version of `name`, inside the caller's transaction. No alias moves."""
    version = _claim_version(session, check_name(name))
    # Callers who send lists of values rely on the order of the features.
    if alike := newest(session, name, ModelRow.inputs_digest == packed.inputs_digest):
        packed = packed.ordered_like(Outline(**alike.outline))
    row = ModelRow(
        id=new_id(ID_PREFIX),
        name=name,
        version=version,
        inputs_digest=packed.inputs_digest,
        outline=packed.outline.model_dump(),
        metrics=metrics,
        brief_metrics=metrics and brief_metrics(metrics),
        document=packed.document,
        **columns,
    )
    row.retag(tags)
    session.add(row)
    session.flush()
    return row


def _claim_version(session: Session, name: str) -> int:
    """Return the next version number. This locks the name until the transaction ends."""
    insert = sqlite.insert if session.get_bind().dialect.name == "sqlite" else postgresql.insert
    counted = {"last_version": NameRow.last_version + 1, "changes": NameRow.changes + 1}
    claim = (
        insert(NameRow)
        .values(name=name, last_version=1, changes=1)
        .on_conflict_do_update(index_elements=[NameRow.name], set_=counted)
    )
    return session.execute(claim.returning(NameRow.last_version)).scalar_one()


def begin_change(session: Session, name: str) -> None:
    """Lock the name, and forget what was read before the lock was held."""
    change = update(NameRow).where(NameRow.name == name).values(changes=NameRow.changes + 1)
    if session.scalar(change.returning(NameRow.name)) is None:
        raise not_found(name)
    session.expunge_all()


def newest(session: Session, name: str, *conditions: Any) -> ModelRow | None:
    versions = select(ModelRow).where(ModelRow.name == name, *conditions)
    return session.scalar(versions.order_by(ModelRow.version.desc()).limit(1))


def description_of(row: ModelRow) -> ModelDescription:
    return _description(row, row.metrics)


def _brief_description(row: ModelRow) -> ModelDescription:
    return _description(row, row.brief_metrics or (row.metrics and brief_metrics(row.metrics)))


def _description(row: ModelRow, metrics: dict[str, Any] | None) -> ModelDescription:
    return ModelDescription(
        id=row.id,
        name=row.name,
        version=row.version,
        aliases=[alias.alias for alias in row.aliases],
        tags=row.tags,
        metrics=metrics,
        job_id=row.job_id,
        created_at=row.created_at,
        **row.outline,
    )
