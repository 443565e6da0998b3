"""What a route can ask for in its signature. Each is async, so that none takes a thread."""

from typing import Annotated

from fastapi import Depends, Query, Request, params
from fastapi.dependencies.utils import get_flat_params

from netfit_service.db import Database
from netfit_service.errors import invalid_field
from netfit_service.routing.paging import DEFAULT_LIMIT, MAX_LIMIT, PageRequest
from netfit_service.settings import Settings


async def _database(request: Request) -> Database:
    database: Database = request.app.state.database
    return database


async def _settings(request: Request) -> Settings:
    settings: Settings = request.app.state.settings
    return settings


async def _page(
    limit: Annotated[
        int, Query(ge=1, le=MAX_LIMIT, description="The most items on the page.")
    ] = DEFAULT_LIMIT,
    cursor: Annotated[str | None, Query(description="The `next` of the page before.")] = None,
) -> PageRequest:
    return PageRequest(limit, cursor)


async def _refuse_unknown_parameters(request: Request) -> None:
    """FastAPI ignores them, so a misspelt `?dryrun=true` would train a model."""
    if not request.query_params:
        return
    known = [
        parameter.alias
        for parameter in get_flat_params(request.scope["route"].dependant)
        if not isinstance(parameter.field_info, params.Path | params.Header)
    ]
    for name in request.query_params:
        if name not in known:
            takes = ", ".join(known) or "none"
            raise invalid_field(name, f"No such query parameter. This route takes {takes}.")


STRICT_QUERY = Depends(_refuse_unknown_parameters)
DatabaseDep = Annotated[Database, Depends(_database)]
SettingsDep = Annotated[Settings, Depends(_settings)]
PageDep = Annotated[PageRequest, Depends(_page)]
