"""Restricts a service that has no keys to callers on its own machine.

Listening on loopback is not enough, since a browser on that machine runs pages from anywhere. Such
a page can post to the service, which the Origin header reveals. It can also point its own domain at
127.0.0.1 (DNS rebinding), which the Host header reveals.
"""

import re
from collections.abc import Mapping
from functools import lru_cache
from ipaddress import ip_address

from netfit_service.errors import ProblemError, StartupError
from netfit_service.settings import AccessSettings

_HOST_AND_PORT = re.compile(rb"(?:\[([0-9a-f:.]+)\]|([a-z0-9.-]+))(?::[0-9]+)?")


def check_address(host: str, settings: AccessSettings) -> None:
    """Raise unless it is safe, or expressly wanted, to listen on `host`."""
    if settings.is_local_only and not _is_loopback(host):
        raise StartupError(
            f"With no key set, anyone who can reach {host!r} could use the service. Set "
            "NETFIT_API_KEYS (`openssl rand -hex 24` makes a key) or, if something else guards "
            "it, NETFIT_AUTH=off."
        )


class LocalCheck:
    def __init__(self, settings: AccessSettings) -> None:
        self._origins = {origin.encode() for origin in settings.cors_origins}

    def __call__(self, method: str, path: str, headers: Mapping[bytes, bytes]) -> None:
        """Raise unless the request may go on."""
        host, origin = headers.get(b"host"), headers.get(b"origin")
        # Browsers always send Host; simple probes may not.
        if host is not None and not _names_loopback(host):
            detail = (
                "With no key set, the service answers only as localhost. To reach it by another "
                "name, set NETFIT_API_KEYS or NETFIT_AUTH=off."
            )
            raise ProblemError(403, "foreign_host", detail)
        if origin is None or origin in self._origins or origin.partition(b"://")[2] == host:
            return
        detail = (
            "With no key set, the service answers no page but its own. "
            "To allow this one, add its origin to NETFIT_CORS_ORIGINS."
        )
        raise ProblemError(403, "foreign_origin", detail)


@lru_cache(maxsize=16)
def _names_loopback(host_header: bytes) -> bool:
    match = _HOST_AND_PORT.fullmatch(host_header.lower())
    return match is not None and _is_loopback((match[1] or match[2]).decode())


def _is_loopback(host: str) -> bool:
    """Return whether the host is loopback, without DNS: a name's owner can point it anywhere."""
    try:
        return host.lower() == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False
