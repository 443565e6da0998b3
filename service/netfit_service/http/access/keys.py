"""Admits a request by its bearer key."""

from collections.abc import Mapping
from hashlib import sha256
from hmac import compare_digest

from netfit_service.errors import ProblemError
from netfit_service.http.access.rights import Right, right_needed
from netfit_service.settings import AccessSettings


class KeyCheck:
    def __init__(self, settings: AccessSettings) -> None:
        granted = ((settings.predict_keys, Right.PREDICT), (settings.api_keys, Right.ALL))
        # Digests are all of one length, so the time of a comparison does not reveal a key's length.
        self._digests = [
            (sha256(key.get_secret_value().encode()).digest(), right)
            for keys, right in granted
            for key in keys
        ]

    def __call__(self, method: str, path: str, headers: Mapping[bytes, bytes]) -> Right:
        """Return the right that the request is granted, or raise if it may not go on."""
        needed = right_needed(method, path)
        if needed is Right.NONE:
            return needed
        scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
        if scheme.lower() != b"bearer":
            detail = "This needs a key. Send it in the header `Authorization: Bearer KEY`."
            raise ProblemError(401, "key_required", detail, headers={"WWW-Authenticate": "Bearer"})
        held = self._right_of(key.strip())
        if held is Right.NONE:
            challenge = {"WWW-Authenticate": 'Bearer error="invalid_token"'}
            detail = "The key is not one of this service's. Ask its operator for one."
            raise ProblemError(401, "invalid_key", detail, headers=challenge)
        if held < needed:
            detail = "This key is for predictions only. Use one of NETFIT_API_KEYS."
            raise ProblemError(403, "key_not_allowed", detail)
        return held

    def _right_of(self, key: bytes) -> Right:
        given, held = sha256(key).digest(), Right.NONE
        for digest, right in self._digests:
            if compare_digest(given, digest):
                held = right
        return held
