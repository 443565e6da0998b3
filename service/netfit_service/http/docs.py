"""The interactive reference at /docs, with Swagger UI served from here rather than from a CDN."""

from importlib.resources import files
from typing import Any, Literal

from fastapi import APIRouter
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import FileResponse, HTMLResponse

from netfit_service.http.access.rights import Right, right_needed

router = APIRouter(include_in_schema=False)

_GUIDE = """\
The examples fit together. Upload the example of `POST /v1/datasets`, and write its id
wherever an example has `DATASET_ID`. Submit a job, and write its id for `JOB_ID`. The example of
`POST /v1/models/import` makes the model `xor`, which the other examples call.
"""
_SECTIONS = {
    "datasets": "Tables to train on.",
    "jobs": "Training, in the background.",
    "models": "What training gives: versions, aliases, predictions and exports.",
    "cleanup": "Removing what is old and no longer in use.",
    "Open Inference Protocol": "Predictions for the clients of KServe and Triton.",
    "health": "For probes and monitoring.",
}
_BEARER = {
    "type": "http",
    "scheme": "bearer",
    "description": "One of NETFIT_API_KEYS or, to predict, of NETFIT_PREDICT_KEYS. "
    "A service with no key set needs none.",
}


@router.get("/docs")
async def reference() -> HTMLResponse:
    return get_swagger_ui_html(
        title="netfit API",
        openapi_url="openapi.json",
        swagger_js_url="docs/assets/swagger-ui-bundle.js",
        swagger_css_url="docs/assets/swagger-ui.css",
        swagger_favicon_url="docs/assets/favicon.png",
        swagger_ui_parameters={
            "validatorUrl": None,
            "defaultModelsExpandDepth": 0,
            "showExtensions": True,
        },
    )


@router.get("/docs/assets/{name}")
async def asset(
    name: Literal["swagger-ui-bundle.js", "swagger-ui.css", "favicon.png"],
) -> FileResponse:
    return FileResponse(str(files("fastapi_offline") / "static" / name))


def complete(document: dict[str, Any]) -> None:
    """Add what no single route knows: a guide, examples of ids, and where a key is needed."""
    document["info"]["description"] = _GUIDE
    document["tags"] = [{"name": name, "description": text} for name, text in _SECTIONS.items()]
    document["components"]["securitySchemes"] = {"key": _BEARER}
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            # The guard uses this same function, so the document cannot disagree with it.
            if right_needed(method.upper(), path) is not Right.NONE:
                operation["security"] = [{"key": []}]
            _offer_examples(operation)
            # Swagger UI does not know status ranges, and would label each 4xx "Undocumented".
            if refusal := operation["responses"].pop("4XX", None):
                operation["responses"]["default"] = refusal


def _offer_examples(operation: dict[str, Any]) -> None:
    for parameter in operation.get("parameters", ()):
        if parameter["in"] == "path" and parameter["name"] in ("dataset_id", "job_id"):
            parameter["example"] = parameter["name"].upper()
    if body := operation.get("requestBody"):
        # Swagger UI starts with the first media type, so that one must be ready to send.
        kinds = sorted(body["content"].items(), key=lambda kind: "example" not in kind[1])
        body["content"] = dict(kinds)
