"""The right that each request needs. A request that is not listed needs a key with all rights."""

import re
from enum import IntEnum


class Right(IntEnum):
    """A level of access. Each level includes those before it."""

    NONE = 0
    PREDICT = 1
    ALL = 2


def _any_of(*requests: str) -> re.Pattern[str]:
    """Compile a pattern for these requests. `*` is one path segment, and `**` is all the rest."""
    patterns = (re.escape(one).replace(r"\*\*", ".+").replace(r"\*", "[^/]+") for one in requests)
    return re.compile("|".join(patterns))


_FOR_PREDICTION_KEYS = _any_of(
    "POST /v1/models/*/predict",
    "POST /v1/models/*/forecast",
    "POST /v1/models/*/optimize",
    "POST /v1/plans",
    "POST /v2/models/*/infer",
    "POST /v2/models/*/versions/*/infer",
    "GET /v1/models",
    "GET /v1/models/*",
    "GET /v2",
    "GET /v2/models/*",
    "GET /v2/models/*/ready",
    "GET /v2/models/*/versions/*",
    "GET /v2/models/*/versions/*/ready",
    "GET /metrics",
)
_FOR_ANYONE = _any_of(
    "GET /healthz",
    "GET /readyz",
    "GET /v2/health/live",
    "GET /v2/health/ready",
    "GET /",
    "GET /ui/**",
    "GET /docs",
    "GET /docs/assets/*",
    "GET /openapi.json",
)


def right_needed(method: str, path: str) -> Right:
    request = f"{method} {path}"
    if _FOR_PREDICTION_KEYS.fullmatch(request):
        return Right.PREDICT
    return Right.NONE if _FOR_ANYONE.fullmatch(request) else Right.ALL
