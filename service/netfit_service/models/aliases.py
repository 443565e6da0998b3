"""Moving aliases, and the history of their moves."""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from netfit_service.db import Database
from netfit_service.errors import Notice, ProblemError
from netfit_service.ids import new_id
from netfit_service.models.names import DEFAULT_ALIAS, check_name, not_found
from netfit_service.models.operations import begin_change, description_of, newest, resolve
from netfit_service.models.orm import Action, AliasRow, ModelRow, MoveRow, NameRow
from netfit_service.models.outline import differences
from netfit_service.models.schemas import AliasedModel, AliasMove, AliasRequest, Outline
from netfit_service.routing.paging import Page, PageRequest


def set_alias(database: Database, name: str, alias: str, request: AliasRequest) -> AliasedModel:
    check_name(alias, "alias")
    with database.writing() as session:
        _lock(session, name, alias, request.if_version)
        row = resolve(session, f"{name}@{request.version}")
        reached = holder(session, name, alias)
        if reached and not request.force and (changes := changes_between(reached, row)):
            detail = f"{_risk(reached, row, changes)} Set `force` to move it all the same."
            raise ProblemError(409, "schema_changed", detail)
        move(session, name, alias, row, "set")
        return _moved(row, reached)


def roll_back(
    database: Database, name: str, alias: str, if_version: int | None, *, dry_run: bool
) -> AliasedModel:
    """Undo the last move that has not been undone. A dry run only reports where that would lead."""
    with database.writing() as session:
        current = _lock(session, name, alias, if_version)
        version = rollback_version(session, name, alias)
        row = session.scalar(select(ModelRow).filter_by(name=name, version=version))
        if row is None:
            cause = (
                f"was on version {version} before, which has been deleted"
                if version
                else "has no earlier version in its history"
            )
            detail = f"{name}@{alias[:80]} {cause}. Point the alias at a version instead."
            raise ProblemError(409, "no_earlier_version", detail)
        if not dry_run:
            move(session, name, alias, row, "roll_back")
        return _moved(row, current)


def delete_alias(database: Database, name: str, alias: str, if_version: int | None) -> None:
    with database.writing() as session:
        if _lock(session, name, alias, if_version) is None:
            detail = f"{name} has no alias {alias[:80]!r}. Each model's description lists its own."
            raise ProblemError(404, "alias_not_found", detail)
        move(session, name, alias, None, "delete")


def read_history(database: Database, name: str, alias: str, page: PageRequest) -> Page[AliasMove]:
    with database.reading() as session:
        if session.get(NameRow, name) is None:
            raise not_found(name)
        moves = select(MoveRow).filter_by(name=name, alias=alias)
        return page.newest_first(session, moves, MoveRow.id, AliasMove.model_validate)


def pointed_at(session: Session, name: str, alias: str) -> ModelRow | None:
    is_it = (AliasRow.name == name) & (AliasRow.alias == alias)
    return session.scalar(select(ModelRow).join(ModelRow.aliases).where(is_it))


def holder(session: Session, name: str, alias: str, *among: Any) -> ModelRow | None:
    """Return the version that the alias serves. If `default` is not set, it serves the newest."""
    row = pointed_at(session, name, alias)
    return newest(session, name, *among) if row is None and alias == DEFAULT_ALIAS else row


def move(
    session: Session,
    name: str,
    alias: str,
    to: ModelRow | None,
    action: Action,
    job_id: str | None = None,
) -> None:
    """Move or delete an alias, and record the move. All changes go here, with the name locked."""
    before = pointed_at(session, name, alias)
    if before is to and action != "roll_back":
        return
    if to is None:
        session.delete(session.get_one(AliasRow, (name, alias)))
    else:
        session.merge(AliasRow(name=name, alias=alias, model_id=to.id))
    # Moves are ordered by the name's change count, since the clocks of machines may disagree.
    changes = session.scalars(select(NameRow.changes).filter_by(name=name)).one()
    session.add(
        MoveRow(
            id=new_id("move", changes),
            name=name,
            alias=alias,
            action=action,
            from_version=before.version if before else None,
            to_version=to.version if to else None,
            job_id=job_id,
        )
    )
    session.flush()
    for row in filter(None, (before, to)):
        session.expire(row, ["aliases"])


def rollback_version(session: Session, name: str, alias: str) -> int | None:
    moves = select(MoveRow).filter_by(name=name, alias=alias).order_by(MoveRow.id)
    return version_before(session.scalars(moves))


def version_before(moves: Iterable[MoveRow]) -> int | None:
    """Return the version that a rollback would reach after these moves, given oldest first."""
    left: list[int] = []
    for one in moves:
        if one.action == "roll_back":
            left.pop()
        elif one.from_version:
            left.append(one.from_version)
    return left[-1] if left else None


def changes_between(old: ModelRow, new: ModelRow) -> str:
    return differences(Outline(**old.outline), Outline(**new.outline))


def _lock(session: Session, name: str, alias: str, if_version: int | None) -> ModelRow | None:
    """Lock the name and return the alias's version. Raise if that differs from `if_version`."""
    begin_change(session, name)
    current = pointed_at(session, name, alias)
    if if_version not in (None, current.version if current else 0):
        where = f"is now on version {current.version}" if current else "is not set"
        detail = f"{name}@{alias[:80]} {where}, so it was left alone. Look again, then decide."
        raise ProblemError(409, "alias_moved", detail)
    return current


def _moved(row: ModelRow, reached: ModelRow | None) -> AliasedModel:
    warnings = []
    if reached and (changes := changes_between(reached, row)):
        warnings.append(Notice(code="schema_changed", message=_risk(reached, row, changes)))
    return AliasedModel(**dict(description_of(row)), warnings=warnings)


def _risk(old: ModelRow, new: ModelRow, changes: str) -> str:
    return (
        f"Unlike version {old.version}, version {new.version} {changes}, which may break the "
        "alias's callers."
    )
