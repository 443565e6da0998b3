"""Deleting a version, which never moves the callers of a name unless that is asked for."""

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from netfit_service.db import Database
from netfit_service.errors import ProblemError
from netfit_service.models import aliases
from netfit_service.models.names import DEFAULT_ALIAS
from netfit_service.models.operations import begin_change, resolve
from netfit_service.models.orm import AliasRow, ModelRow


def delete(database: Database, ref: str, *, force: bool = False) -> None:
    """With `force`, each alias on the version is rolled back, or removed if it cannot be."""
    with database.deleting() as session:
        row = resolve(session, ref)
        if ref not in (row.id, f"{row.name}@{row.version}"):
            raise ProblemError(
                422,
                "version_required",
                f"Deleting needs an id or a version, since what {ref!r} stands for can change. "
                f"It is now {row.name}@{row.version}.",
            )
        begin_change(session, row.name)
        row = resolve(session, ref)
        is_last = session.scalar(select(func.count()).where(ModelRow.name == row.name)) == 1
        if not force and (uses := _uses(session, row, is_last)):
            detail = f"{' '.join(uses)} Set `force` to delete it all the same."
            raise ProblemError(409, "model_in_use", detail)
        for alias in [one.alias for one in row.aliases]:
            _vacate(session, row, alias, is_last)
        session.delete(row)


def _uses(session: Session, row: ModelRow, is_last: bool) -> list[str]:
    """Return a sentence for each way in which callers depend on the version."""
    uses, version = [], f"version {row.version}"
    for alias in session.scalars(select(AliasRow).filter_by(name=row.name).order_by("alias")):
        ref = f"{row.name}@{alias.alias}"
        if alias.model_id != row.id:
            if aliases.rollback_version(session, row.name, alias.alias) == row.version:
                uses.append(f"{ref} would roll back to {version}.")
        # Deleting a name's only version ends the name, and moves nobody to another model.
        elif not (is_last and alias.alias == DEFAULT_ALIAS):
            uses.append(f"{ref} serves {version}.")
    is_followed = aliases.pointed_at(session, row.name, DEFAULT_ALIAS) is None
    if is_followed and not is_last and resolve(session, row.name) is row:
        uses.append(f"{row.name} serves {version} as its newest, since `default` is not set.")
    return uses


def _vacate(session: Session, row: ModelRow, alias: str, is_last: bool) -> None:
    version = aliases.rollback_version(session, row.name, alias)
    earlier = session.scalar(select(ModelRow).filter_by(name=row.name, version=version))
    if earlier is not None and earlier is not row:
        aliases.move(session, row.name, alias, earlier, "roll_back")
    elif alias == DEFAULT_ALIAS and not is_last:
        # Without the alias, callers would get the newest version, which the gate may have refused.
        detail = (
            f"{row.name} serves version {row.version}, and has no earlier one to go back to. "
            f"Point `{DEFAULT_ALIAS}` at another version first."
        )
        raise ProblemError(409, "model_in_use", detail)
    else:
        aliases.move(session, row.name, alias, None, "delete")
