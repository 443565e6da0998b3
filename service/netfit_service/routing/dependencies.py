"""FastAPI dependencies for routes. Each is async, so that none takes a thread."""

from datetime import UTC, datetime
from typing import Annotated

from fastapi import Depends, Header, Query, Request, params
from fastapi.dependencies.utils import get_flat_params
from pydantic import AfterValidator

from netfit_service.db import Database
from netfit_service.errors import invalid_field
from netfit_service.routing.idempotency import bare_key
from netfit_service.routing.lanes import Lanes
from netfit_service.routing.listing import Filters
from netfit_service.routing.paging import DEFAULT_LIMIT, MAX_LIMIT, PageRequest
from netfit_service.routing.tags import Tags
from netfit_service.settings import Settings

_MOMENT = "A date or a time in ISO 8601. It is in UTC unless it has an offset."
_EARLIEST, _LATEST = datetime(2, 1, 1, tzinfo=UTC), datetime(9999, 1, 1, tzinfo=UTC)


async def _database(request: Request) -> Database:
    database: Database = request.app.state.database
    return database


async def _settings(request: Request) -> Settings:
    settings: Settings = request.app.state.settings
    return settings


async def _lanes(request: Request) -> Lanes:
    lanes: Lanes = request.app.state.lanes
    return lanes


async def _page(
    limit: Annotated[
        int, Query(ge=1, le=MAX_LIMIT, description="The most items on the page.")
    ] = DEFAULT_LIMIT,
    cursor: Annotated[str | None, Query(description="The `next` of the page before.")] = None,
) -> PageRequest:
    return PageRequest(limit, cursor)


async def _filters(
    name: Annotated[str | None, Query(description="Only those of this name.")] = None,
    tag: Annotated[
        Tags | None, Query(description="Only those that have all of these tags.")
    ] = None,
    created_after: Annotated[datetime | None, Query(description=_MOMENT)] = None,
    created_before: Annotated[datetime | None, Query(description=_MOMENT)] = None,
) -> Filters:
    return Filters(name, tag or [], _zoned(created_after), _zoned(created_before))


def _zoned(moment: datetime | None) -> datetime | None:
    """Assume UTC if no zone is given. Avoid years 1 and 9999, where conversion can overflow."""
    return moment and min(max(moment.replace(tzinfo=moment.tzinfo or UTC), _EARLIEST), _LATEST)


async def _refuse_unknown_parameters(request: Request) -> None:
    """Refuse unknown query parameters. FastAPI ignores them, so `?dryrun=true` would train."""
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
LanesDep = Annotated[Lanes, Depends(_lanes)]
PageDep = Annotated[PageRequest, Depends(_page)]
FiltersDep = Annotated[Filters, Depends(_filters)]
Brief = Annotated[
    bool,
    Query(
        description="Leave out scores by class or by target, such as `confusion`, and leaderboards."
    ),
]
IdempotencyKey = Annotated[
    str | None,
    Header(max_length=255, description="A retry with the same key makes nothing new."),
    AfterValidator(bare_key),
]


async def _predicts_only(request: Request) -> bool:
    return bool(request.scope.get("predicts_only"))


# Whether the request's key is one for predictions.
PredictsOnly = Annotated[bool, Depends(_predicts_only)]
