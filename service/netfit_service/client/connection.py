"""Sends requests, and turns whatever goes wrong into one of the client's errors."""

import json
import os
import sys
from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any
from urllib.parse import quote

import httpx

from netfit_service.client.errors import ApiError, NetfitError, UnreachableError

_DEFAULT_URL = "http://127.0.0.1:8000"
_SECONDS_TO_CONNECT = 10
_PAGE_SIZE = 100


def default_url() -> str:
    return (os.environ.get("NETFIT_URL") or _DEFAULT_URL).rstrip("/")


class Connection:
    def __init__(self, url: str | None, api_key: str | None, timeout: float | None) -> None:
        address = _parse_url(url or default_url())
        key = (os.environ.get("NETFIT_API_KEY", "") if api_key is None else api_key).strip()
        if not (key.isascii() and key.isprintable()):
            raise NetfitError("The key holds a character that no key has. Check NETFIT_API_KEY.")
        self.url = str(address.copy_with(userinfo=b"")).rstrip("/")
        self._http = httpx.Client(
            base_url=address,
            headers={"Authorization": f"Bearer {key}"} if key else None,
            timeout=httpx.Timeout(timeout, connect=_SECONDS_TO_CONNECT),
            # A proxy from the environment would look for the service on the proxy's own machine.
            trust_env=address.host not in ("localhost", "127.0.0.1", "::1"),
        )

    def close(self) -> None:
        self._http.close()

    def send(
        self, method: str, *path: str, query: Mapping[str, Any] | None = None, **request: Any
    ) -> httpx.Response:
        """Send a request. `path` is the segments after /v1. None values in `query` are dropped."""
        params = {name: value for name, value in (query or {}).items() if value is not None}
        url = "/".join(["v1", *map(_segment, path)])
        try:
            answer = self._http.request(method, url, params=params, **request)
        except httpx.ConnectError as error:
            advice = "Start one with `netfit serve`, or set NETFIT_URL."
            raise UnreachableError(f"No service at {self.url} ({error}). {advice}") from error
        except httpx.RequestError as error:
            cause = str(error).rstrip(".") or type(error).__name__
            raise UnreachableError(f"No answer from {self.url} ({cause}).") from error
        if not answer.is_success:
            raise self._refusal(answer)
        return answer

    def json(self, method: str, *path: str, **request: Any) -> dict[str, Any]:
        answer = self.send(method, *path, **request)
        try:
            return dict(answer.json())
        except (ValueError, TypeError):
            raise self._unexpected(answer) from None

    def items(self, *path: str, limit: int | None = None, **query: Any) -> Iterator[dict[str, Any]]:
        """Yield the items of a list, or the first `limit` of them, fetching a page at a time."""
        left = sys.maxsize if limit is None else limit
        while left > 0:
            page = self.json("GET", *path, query=query | {"limit": min(left, _PAGE_SIZE)})
            yield from page["items"]
            if page["next"] is None:
                return
            query["cursor"], left = page["next"], left - len(page["items"])

    def _refusal(self, answer: httpx.Response) -> ApiError:
        try:
            problem = answer.json()
            return ApiError(
                answer.status_code, problem["code"], problem["detail"], problem["errors"]
            )
        except (ValueError, KeyError, TypeError):
            return self._unexpected(answer)

    def _unexpected(self, answer: httpx.Response) -> ApiError:
        status = f"{answer.status_code} {answer.reason_phrase}"
        detail = f"{self.url} answered {status}, and not as netfit does. Check the URL and proxies."
        return ApiError(answer.status_code, "unexpected_answer", detail, [])


def json_body(value: object) -> dict[str, Any]:
    """Return the request arguments that send `value`, which may hold arrays, dates and NaN."""
    # NaN is how tables spell a missing value, and JSON has only null for that.
    plain = json.loads(json.dumps(value, default=_plain), parse_constant=_NOT_FINITE.get)
    return {"json": plain}


_NOT_FINITE = {"NaN": None, "Infinity": "inf", "-Infinity": "-inf"}


def _plain(value: Any) -> Any:
    if type(value).__name__ in ("NAType", "NaTType"):  # The missing values of pandas.
        return None
    if isinstance(value, Decimal):  # Database drivers return numbers in this type.
        return str(value)
    if getattr(getattr(value, "dtype", None), "kind", None) == "m":  # NumPy's durations.
        return value.astype("timedelta64[us]").tolist()
    for conversion in ("total_seconds", "isoformat", "tolist"):
        if hasattr(value, conversion):
            return getattr(value, conversion)()
    raise TypeError(f"A {type(value).__name__} cannot be sent as JSON.")


def _parse_url(text: str) -> httpx.URL:
    advice = f"The service's URL must look like {_DEFAULT_URL}. Check NETFIT_URL."
    try:
        url = httpx.URL(text.strip() if "://" in text else f"http://{text.strip()}")
    except httpx.InvalidURL:
        raise NetfitError(advice) from None
    if url.scheme not in ("http", "https") or not url.host or not 0 < (url.port or 80) < 2**16:
        raise NetfitError(advice)
    return url


def _segment(name: str) -> str:
    # Even when percent-encoded, these names would lead to another route.
    if name in ("", ".", "..") or "/" in name:
        raise NetfitError(f"{name!r} is neither an id nor a name.")
    return quote(name, safe="@", errors="replace")
