"""Receiving a request's body, within the limit both as sent and as decompressed."""

import weakref
import zlib
from collections.abc import AsyncIterator, Mapping
from tempfile import SpooledTemporaryFile
from typing import Any, BinaryIO, cast

from netfit_service.errors import ProblemError
from netfit_service.routing.attendance import Receive
from netfit_service.routing.lanes import THREAD_BYTES
from netfit_service.routing.limits import Limits
from netfit_service.routing.uploads import Upload, spool
from netfit_service.scratch import temporary_folder

_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32
_INFLATED_BYTES = 2**20


class SpooledBody:
    """A large body that waits on disk for its turn. It is pickled as bytes for a child process."""

    def __init__(self) -> None:
        self.file = cast(BinaryIO, SpooledTemporaryFile(THREAD_BYTES, dir=temporary_folder()))  # noqa: SIM115
        weakref.finalize(self, self.file.close)

    def __bytes__(self) -> bytes:
        self.file.seek(0)
        return self.file.read()

    def __reduce__(self) -> tuple[Any, ...]:
        return bytes, (bytes(self),)


Body = bytes | SpooledBody


async def receive_body(headers: Mapping[str, str], receive: Receive, limits: Limits) -> Body:
    """Return the decompressed body or, for a multipart form, its field `file`."""
    length = int(headers.get("content-length", 0))
    limits.check_bytes(length)
    encoding = headers.get("content-encoding", "identity").lower()
    content_type = headers.get("content-type", "")
    is_plain = encoding == "identity" and not content_type.lower().startswith("multipart/")
    if is_plain and 0 < length <= THREAD_BYTES:
        parts, has_more = [], True
        while has_more:
            part, has_more = _part_of(await receive())
            parts.append(part)
        return b"".join(parts)
    chunks = _chunks(receive, limits)
    if encoding in ("gzip", "x-gzip", "deflate"):
        chunks = _inflated(chunks, limits)
    elif encoding != "identity":
        detail = f"The Content-Encoding {encoding[:40]!r} is not supported. Use gzip or deflate."
        raise ProblemError(415, "unsupported_encoding", detail)
    body = SpooledBody()
    await spool(Upload(body.file), content_type, chunks, limits.files)
    return body if body.file.tell() > THREAD_BYTES else bytes(body)


def body_cut_short() -> ProblemError:
    return ProblemError(400, "bad_request", "The connection closed before the body ended.")


def _part_of(message: Mapping[str, Any]) -> tuple[bytes, bool]:
    if message["type"] == "http.disconnect":
        raise body_cut_short()
    return message["body"], message["more_body"]


async def _chunks(receive: Receive, limits: Limits) -> AsyncIterator[bytes]:
    size, has_more = 0, True
    while has_more:
        chunk, has_more = _part_of(await receive())
        size += len(chunk)
        limits.check_bytes(size)
        yield chunk


async def _inflated(chunks: AsyncIterator[bytes], limits: Limits) -> AsyncIterator[bytes]:
    stream, size = zlib.decompressobj(_GZIP_OR_ZLIB), 0
    async for chunk in chunks:
        try:
            while plain := stream.decompress(chunk, _INFLATED_BYTES):
                chunk, size = stream.unconsumed_tail, size + len(plain)
                limits.check_bytes(size)
                yield plain
        except zlib.error as error:
            raise _not_compressed(str(error)) from None
        if stream.unused_data:
            raise _not_compressed("more follows its end")
    if not stream.eof:
        raise _not_compressed("it is cut short")


def _not_compressed(cause: str) -> ProblemError:
    detail = f"The body cannot be decompressed as its Content-Encoding says: {cause}."
    return ProblemError(400, "invalid_encoding", detail)
