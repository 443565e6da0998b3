from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse

from netfit_service.analysis.outcomes.routes import on_log
from netfit_service.analysis.report.page import report
from netfit_service.models.routes import Ref
from netfit_service.routing.dependencies import STRICT_QUERY

router = APIRouter(tags=["models"], dependencies=[STRICT_QUERY])


@router.get(
    "/v1/models/{ref}/report",
    summary="Write a report on a model for a reviewer",
    response_class=HTMLResponse,
)
async def get_report(ref: Ref, request: Request) -> Response:
    """One HTML file that needs nothing else, prints well and holds no training row."""
    loaded = await request.app.state.models.get(ref)
    headers = {
        "Content-Disposition": f'inline; filename="{loaded.name}-{loaded.version}-report.html"',
        "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; sandbox",
    }
    return HTMLResponse(await on_log(request, loaded.id, report), headers=headers)
