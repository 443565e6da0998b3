"""Storing, finding and deleting models, and moving their aliases."""

from typing import Any

from sqlalchemy import select, update
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session, selectinload

from netfit_engine import Model
from netfit_engine.host import listing
from netfit_service.db import Database
from netfit_service.errors import Notice, ProblemError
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
from netfit_service.models.outline import differences
from netfit_service.models.schemas import ImportedModel, ModelDescription, Outline
from netfit_service.routing.paging import Page, PageRequest


def import_model(database: Database, name: str, packed: Packed) -> ImportedModel:
    with database.writing() as session:
        row, warnings = add_version(session, name, packed, None, None)
        return ImportedModel(**dict(_describe(row)), warnings=warnings)


def resolve(session: Session, ref: str) -> ModelRow:
    """The model that an id, `name@3`, `name@alias` or a bare name stands for."""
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
            row = _newest(session, name)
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
        return _describe(resolve(session, ref))


def list_models(database: Database, page: PageRequest, name: str | None) -> Page[ModelDescription]:
    query = select(ModelRow).options(selectinload(ModelRow.aliases))
    if name is not None:
        query = query.where(ModelRow.name == name)
    with database.reading() as session:
        return page.newest_first(session, query, ModelRow.id, _describe)


def delete(database: Database, ref: str) -> None:
    with database.writing() as session:
        row = resolve(session, ref)
        if ref not in (row.id, f"{row.name}@{row.version}"):
            raise ProblemError(
                422,
                "version_required",
                f"Deleting needs an id or a version, since what {ref!r} stands for can change. "
                f"It is now {row.name}@{row.version}.",
            )
        _begin_change(session, row.name)
        row = resolve(session, ref)
        if aliases := [alias.alias for alias in row.aliases]:
            raise ProblemError(
                409,
                "model_in_use",
                f"{ref} has the alias {listing(aliases)}. Move or delete the alias first.",
            )
        session.delete(row)


def set_alias(
    database: Database, name: str, alias: str, version: int, *, force: bool
) -> ModelDescription:
    check_name(alias, "alias")
    with database.writing() as session:
        _begin_change(session, name)
        row = resolve(session, f"{name}@{version}")
        if not force and (current := session.get(AliasRow, (name, alias))):
            _refuse_other_outline(resolve(session, current.model_id), row)
        session.merge(AliasRow(name=name, alias=alias, model_id=row.id))
        session.flush()
        return _describe(row)


def delete_alias(database: Database, name: str, alias: str) -> None:
    with database.writing() as session:
        _begin_change(session, name)
        row = session.get(AliasRow, (name, alias))
        if row is None:
            detail = f"{name} has no alias {alias[:80]!r}. Each model's description lists its own."
            raise ProblemError(404, "alias_not_found", detail)
        session.delete(row)


def add_version(
    session: Session, name: str, packed: Packed, metrics: dict[str, Any] | None, job_id: str | None
) -> tuple[ModelRow, list[Notice]]:
    """Store the next version of `name`, inside the caller's transaction."""
    version = _claim_version(session, check_name(name))
    # Callers who send lists of values rely on the order of the features.
    if alike := _newest(session, name, ModelRow.inputs_digest == packed.inputs_digest):
        packed = packed.ordered_like(Outline(**alike.outline))
    warnings = []
    previous = _newest(session, name)
    if previous and (changes := differences(Outline(**previous.outline), packed.outline)):
        message = (
            f"Unlike version {previous.version}, version {version} of {name} {changes}. Callers of "
            f"the bare name get it at once, unless the alias `{DEFAULT_ALIAS}` holds them back."
        )
        warnings.append(Notice(code="schema_changed", message=message))
    row = ModelRow(
        id=new_id(ID_PREFIX),
        name=name,
        version=version,
        inputs_digest=packed.inputs_digest,
        outline=packed.outline.model_dump(),
        metrics=metrics,
        job_id=job_id,
        document=packed.document,
    )
    session.add(row)
    session.flush()
    return row, warnings


def _claim_version(session: Session, name: str) -> int:
    """The next number. Like `_begin_change`, this locks the name until the transaction ends."""
    insert = sqlite.insert if session.get_bind().dialect.name == "sqlite" else postgresql.insert
    counted = {"last_version": NameRow.last_version + 1, "changes": NameRow.changes + 1}
    claim = (
        insert(NameRow)
        .values(name=name, last_version=1, changes=1)
        .on_conflict_do_update(index_elements=[NameRow.name], set_=counted)
    )
    return session.execute(claim.returning(NameRow.last_version)).scalar_one()


def _begin_change(session: Session, name: str) -> None:
    """Lock the name, and forget what was read before the lock was held."""
    change = update(NameRow).where(NameRow.name == name).values(changes=NameRow.changes + 1)
    if session.scalar(change.returning(NameRow.name)) is None:
        raise not_found(name)
    session.expunge_all()


def _newest(session: Session, name: str, *conditions: Any) -> ModelRow | None:
    versions = select(ModelRow).where(ModelRow.name == name, *conditions)
    return session.scalar(versions.order_by(ModelRow.version.desc()).limit(1))


def _refuse_other_outline(old: ModelRow, new: ModelRow) -> None:
    if changes := differences(Outline(**old.outline), Outline(**new.outline)):
        raise ProblemError(
            409,
            "schema_changed",
            f"The alias is on version {old.version}, and version {new.version} {changes}, which "
            'may break its callers. Send "force": true to move it all the same.',
        )


def _describe(row: ModelRow) -> ModelDescription:
    return ModelDescription(
        id=row.id,
        name=row.name,
        version=row.version,
        aliases=[alias.alias for alias in row.aliases],
        metrics=row.metrics,
        job_id=row.job_id,
        created_at=row.created_at,
        **row.outline,
    )
