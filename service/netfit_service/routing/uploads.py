"""Receiving a file, as a raw body or as a form's field, without holding it in memory."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from tempfile import SpooledTemporaryFile
from typing import BinaryIO, cast

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from netfit_service.errors import ProblemError, invalid_field
from netfit_service.ingest.limits import TableLimits, check_bytes
from netfit_service.ingest.problems import quoted
from netfit_service.scratch import temporary_folder

_BATCH_BYTES = 2**20
# Room for a form's boundaries and headers, which do not count against the limit.
_FORM_BYTES = 2**16


@dataclass
class Upload:
    file: BinaryIO
    filename: str | None = None


@asynccontextmanager
async def spooled(
    content_type: str, chunks: AsyncIterator[bytes], limits: TableLimits, declared_bytes: int = 0
) -> AsyncIterator[Upload]:
    """Yield the request's file as a temporary file, which is deleted when the block ends."""
    check_bytes(limits, declared_bytes - _FORM_BYTES)
    with SpooledTemporaryFile(_BATCH_BYTES, dir=temporary_folder()) as file:
        upload = Upload(cast(BinaryIO, file))
        await spool(upload, content_type, chunks, limits)
        file.seek(0)
        yield upload


async def spool(
    upload: Upload, content_type: str, chunks: AsyncIterator[bytes], limits: TableLimits
) -> None:
    """Write the file that the chunks carry to the upload."""
    media_type, parameters = parse_options_header(content_type)
    try:
        is_form = media_type.lower() == b"multipart/form-data"
        form = _Form(parameters.get(b"boundary", b""), upload) if is_form else None
        write = form.parser.write if form else upload.file.write
        received, batch = 0, bytearray()
        async for chunk in chunks:
            received += len(chunk)
            check_bytes(limits, received - _FORM_BYTES)
            batch += chunk
            if len(batch) >= _BATCH_BYTES:
                await asyncio.to_thread(write, bytes(batch))
                batch.clear()
        write(bytes(batch))
    except FormParserError as error:
        raise _bad_form(f"it is malformed ({error})") from None
    if form and not (form.has_file and form.ended):
        raise _bad_form("it is cut short" if form.has_file else "it has no field `file`")
    check_bytes(limits, upload.file.tell())


def _bad_form(reason: str) -> ProblemError:
    return invalid_field(
        "file",
        f"The form cannot be used: {reason}. Send one file in the field `file`, or as the whole "
        "body, and put options in the query string.",
    )


class _Form:
    """Writes the field `file` of a multipart body to the upload, and refuses any other."""

    def __init__(self, boundary: bytes, upload: Upload) -> None:
        self.upload = upload
        self.has_file = self.ended = False
        self._header = b""
        self._disposition: dict[bytes, bytes] = {}
        self.parser = MultipartParser(
            boundary,
            {
                "on_header_field": self._add_to_header,
                "on_header_value": self._add_to_header,
                "on_header_end": self._end_header,
                "on_headers_finished": self._begin_field,
                "on_part_data": self._write,
                "on_end": self._end,
            },
        )

    def _add_to_header(self, data: bytes, start: int, end: int) -> None:
        self._header += data[start:end]

    def _end_header(self) -> None:
        if self._header.lower().startswith(b"content-disposition"):
            self._disposition = parse_options_header(self._header)[1]
        self._header = b""

    def _begin_field(self) -> None:
        name = self._disposition.get(b"name", b"").decode(errors="replace")
        if name != "file" or self.has_file:
            raise _bad_form(f"it has an extra field, {quoted(name)}")
        self.has_file = True
        self.upload.filename = self._disposition.get(b"filename", b"").decode(errors="replace")

    def _write(self, data: bytes, start: int, end: int) -> None:
        self.upload.file.write(memoryview(data)[start:end])

    def _end(self) -> None:
        self.ended = True
