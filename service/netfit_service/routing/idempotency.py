"""Makes requests safe to repeat: those with the same `Idempotency-Key` create only one thing."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import orjson
from sqlalchemy import select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from netfit_service.errors import ProblemError

T = TypeVar("T")


@dataclass(frozen=True)
class Claim:
    """An idempotency key, and a digest of the request that tells a retry from a different one.

    The fields are those of `Retriable`.
    """

    idempotency_key: str | None = None
    request_digest: str | None = None

    @classmethod
    def of(cls, key: str | None, request: Callable[[], object]) -> "Claim":
        """Make a claim. `request` returns the request as JSON, and is called only with a key."""
        return cls(key, hashlib.sha256(orjson.dumps(request())).hexdigest()) if key else cls()

    def earlier_row(self, session: Session, table: Any) -> Any:
        if self.idempotency_key is None:
            return None
        row = session.scalar(select(table).where(table.idempotency_key == self.idempotency_key))
        if row is not None and row.request_digest != self.request_digest:
            raise key_reused(row.id)
        return row


def bare_key(header: str | None) -> str | None:
    """Unquote the key. The IETF draft quotes it (RFC 8941), but most clients do not."""
    if quoted := re.fullmatch(r'"((?:[^"\\]|\\["\\])*)"', header or ""):
        header = re.sub(r"\\(.)", r"\1", quoted[1])
    return header or None


def once(find_earlier: Callable[[], T | None], make: Callable[[], T]) -> T:
    """Return what an earlier request with the same key made, or else the result of `make`."""
    if earlier := find_earlier():
        return earlier
    try:
        return make()
    except (IntegrityError, ProblemError):
        # A concurrent retry may have taken the key, or the last place under some limit.
        if earlier := find_earlier():
            return earlier
        raise


def key_reused(made_id: str) -> ProblemError:
    detail = f"This Idempotency-Key was used for {made_id}, with another request. Use a new key."
    return ProblemError(422, "idempotency_key_reused", detail)
