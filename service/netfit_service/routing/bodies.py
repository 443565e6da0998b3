"""Receiving a request's body, within the limit both as sent and as decompressed."""

import asyncio
import zlib
from collections.abc import AsyncIterator, Mapping

from netfit_service.errors import ProblemError
from netfit_service.routing.attendance import Receive
from netfit_service.routing.limits import Limits
from netfit_service.routing.uploads import spooled

_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32
# Deflate packs at most about 1,000 to 1, so this much is quick enough for the event loop.
_LOOP_BYTES = 1024


async def receive_body(headers: Mapping[str, str], receive: Receive, limits: Limits) -> bytes:
    """The body without its Content-Encoding or, of a multipart form, the field `file`."""
    limits.check_bytes(int(headers.get("content-length", 0)))
    parts, size, has_more = [], 0, True
    while has_more:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise body_cut_short()
        parts.append(message["body"])
        size, has_more = size + len(parts[-1]), message["more_body"]
        limits.check_bytes(size)
    body = b"".join(parts)
    encoding = headers.get("content-encoding", "identity").lower()
    if encoding in ("gzip", "x-gzip", "deflate"):
        small = size <= _LOOP_BYTES
        body = _inflate(body, limits) if small else await asyncio.to_thread(_inflate, body, limits)
    elif encoding != "identity":
        detail = f"The Content-Encoding {encoding[:40]!r} is not supported. Use gzip or deflate."
        raise ProblemError(415, "unsupported_encoding", detail)
    content_type = headers.get("content-type", "")
    if content_type.lower().startswith("multipart/form-data"):
        return await _file_of_form(content_type, body, limits)
    return body


def body_cut_short() -> ProblemError:
    return ProblemError(400, "bad_request", "The connection closed before the body ended.")


def _inflate(body: bytes, limits: Limits) -> bytes:
    stream = zlib.decompressobj(_GZIP_OR_ZLIB)
    try:
        plain = stream.decompress(body, limits.max_request_bytes + 1)
    except zlib.error as error:
        raise _not_compressed(str(error)) from None
    limits.check_bytes(len(plain))
    if not stream.eof or stream.unused_data:
        raise _not_compressed("more follows its end" if stream.eof else "it is cut short")
    return plain


def _not_compressed(cause: str) -> ProblemError:
    detail = f"The body cannot be decompressed as its Content-Encoding says: {cause}."
    return ProblemError(400, "invalid_encoding", detail)


async def _file_of_form(content_type: str, body: bytes, limits: Limits) -> bytes:
    async def chunks() -> AsyncIterator[bytes]:
        for start in range(0, len(body), 2**20):
            yield body[start : start + 2**20]

    async with spooled(content_type, chunks(), limits.files) as upload:
        return await asyncio.to_thread(upload.file.read)
