"""Reads NETFIT_DATABASE_URL."""

import re
from pathlib import Path
from urllib.parse import unquote

from sqlalchemy import URL, exc, make_url

from netfit_service.errors import StartupError

_ADVICE = "NETFIT_DATABASE_URL must be sqlite:///PATH or postgresql://USER:PASSWORD@HOST/NAME."
_POSTGRESQL = re.compile(r"postgres(?:ql)?(?:\+\w+)?://([^:/?]*(?::[^@]*)?@)?([^/?]*)(.*)")
_HOST_AND_PORT = re.compile(r"(\[.*\]|[^:]*):?(.*)")


def parse_url(text: str) -> URL:
    try:
        if parts := _POSTGRESQL.fullmatch(text):
            return _postgresql_url(*parts.groups(""))
        url = make_url(text)
    except (exc.ArgumentError, ValueError):
        raise StartupError(_ADVICE) from None
    # Workers are other processes, which could not see a database in memory.
    if url.drivername == "sqlite" and url.database and url.database != ":memory:":
        return url.set(database=str(Path(url.database).expanduser().resolve()))
    raise StartupError(_ADVICE)


def _postgresql_url(login: str, addresses: str, rest: str) -> URL:
    """Convert a psql-style URL for SQLAlchemy.

    psql accepts several hosts, or a socket's folder, before the path. SQLAlchemy accepts those only
    in the query, so they are moved there.
    """
    url = make_url(f"postgresql+psycopg://{login}{rest}")
    hosts, ports = [], []
    for address in addresses.split(","):
        host, port = _HOST_AND_PORT.findall(address)[0]
        hosts.append(unquote(host.strip("[]")))
        ports.append(port and str(int(port)))
    query = {"host": ",".join(hosts), "port": ",".join(ports)} | dict(url.query)
    if str(query["port"]).isdigit():  # One port serves all hosts.
        query["port"] = ",".join(str(query["port"]) for _ in str(query["host"]).split(","))
    return url.set(query={name: value for name, value in query.items() if value})
