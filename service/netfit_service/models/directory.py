"""An in-memory map from references to models, so that a prediction needs no query."""

import threading
from collections import defaultdict
from dataclasses import dataclass

from sqlalchemy import func, select
from sqlalchemy.exc import TimeoutError as DatabaseTimeoutError
from sqlalchemy.orm import Session

from netfit_service.db import Database
from netfit_service.models.names import DEFAULT_ALIAS
from netfit_service.models.orm import AliasRow, ModelRow, NameRow

_NAMES_PER_QUERY = 500
# A model's id and version, with one of its aliases if it has any.
_Entry = tuple[str, int, str | None]


@dataclass(frozen=True)
class _Name:
    changes: int
    versions: list[int]
    refs: dict[str, str]


class Directory:
    """`ids` maps each reference to a model's id. Any thread may read it, with no lock."""

    def __init__(self, database: Database, timeout_seconds: float) -> None:
        self.ids: dict[str, str] = {}
        self._database = database
        self._timeout_seconds = timeout_seconds
        self._names: dict[str, _Name] = {}
        self._changes: int | None = None
        self._refreshing = threading.Lock()

    def versions(self, name: str) -> list[int]:
        return self._names[name].versions

    def refresh(self) -> bool:
        """Read every change committed before this call. Return False if there was none."""
        if not self._refreshing.acquire(timeout=self._timeout_seconds):
            raise DatabaseTimeoutError("An earlier look at the models has not been answered.")
        try:
            with self._database.reading() as session:
                # Each count only rises, so an equal sum means that nothing has changed.
                changes = session.scalar(select(func.sum(NameRow.changes)))
                if changes == self._changes:
                    return False
                self._read_changed_names(session)
                self._changes = changes
                return True
        finally:
            self._refreshing.release()

    def _read_changed_names(self, session: Session) -> None:
        changed = {
            name: changes
            for name, changes in session.execute(select(NameRow.name, NameRow.changes))
            if name not in self._names or self._names[name].changes != changes
        }
        names = list(changed)
        for start in range(0, len(names), _NAMES_PER_QUERY):
            some = names[start : start + _NAMES_PER_QUERY]
            query = (
                select(ModelRow.name, ModelRow.id, ModelRow.version, AliasRow.alias)
                .outerjoin(ModelRow.aliases)
                .where(ModelRow.name.in_(some))
                .order_by(ModelRow.version)
            )
            models: dict[str, list[_Entry]] = defaultdict(list)
            for name, model_id, version, alias in session.execute(query):
                models[name].append((model_id, version, alias))
            for name in some:
                self._replace(name, changed[name], models[name])

    def _replace(self, name: str, changes: int, models: list[_Entry]) -> None:
        refs = {}
        for model_id, version, alias in models:
            refs[name] = refs[model_id] = refs[f"{name}@{version}"] = model_id
            if alias:
                refs[f"{name}@{alias}"] = model_id
        if default := refs.get(f"{name}@{DEFAULT_ALIAS}"):
            refs[name] = default
        gone = self._names[name].refs.keys() - refs.keys() if name in self._names else set()
        self._names[name] = _Name(changes, sorted({model[1] for model in models}), refs)
        self.ids.update(refs)
        for ref in gone:
            del self.ids[ref]
