"""The ids of a request's rows, as they were spelt."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from netfit_service.errors import ProblemError, invalid_field
from netfit_service.ingest.features import FeatureRows
from netfit_service.ingest.names import find_columns
from netfit_service.ingest.problems import listed, quoted
from netfit_service.models.loaded import LoadedModel
from netfit_service.routing.limits import Limits
from netfit_service.serving.cells import invalid_values
from netfit_service.serving.log.entries import Ids, checked_ids
from netfit_service.serving.v1.kept import kept_of_file, kept_of_request


def id_position(name: str, names: Sequence[str]) -> int:
    if len(found := find_columns([name], names)[0]) != 1:
        message = f"No single column is named {quoted(name)}. There are {listed(names)}."
        raise invalid_field("id_column", message)
    return found[0]


def ids_of_request(loaded: LoadedModel, rows: Any, name: str, limits: Limits, count: int) -> Ids:
    """Return the ids of `count` rows that have been checked."""
    if isinstance(rows, list):
        with suppress(KeyError, TypeError):
            return checked_ids(name, [row[name] for row in rows])
    try:
        columns = kept_of_request(loaded, rows, ["*"], limits)
    except ProblemError as error:
        raise invalid_field("id_column", error.detail) from None
    if not count:
        return []
    cells: Any = columns[id_position(name, [own for own, _ in columns])][1]
    if len(cells) != count:
        raise invalid_field("id_column", "The column of ids must have a value for each row.")
    return checked_ids(name, cells)


def ids_of_file(rows: FeatureRows, name: str) -> Ids:
    column = rows.given[id_position(name, [one.name for one in rows.given])]
    cells: Any = kept_of_file(replace(rows, given=[column]), ["*"], None)[0][1]
    try:
        return checked_ids(name, cells)
    except ProblemError as error:
        faults = [
            one.model_copy(update={"row": int(rows.lines[one.row or 0])}) for one in error.errors
        ]
        raise invalid_values(faults) from None
