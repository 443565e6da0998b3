"""Bytes as text."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO, TextIO

import charset_normalizer

from netfit_service.ingest.grid import Reading
from netfit_service.ingest.problems import quoted, refusal

BLOCK_LENGTH = 2**22
_MAX_LINE_LENGTH = 2**24
_ADVICE = "Name its `encoding`, such as cp1250 or shift_jis, or save it as UTF-8."
# The library ranks encodings by how much a chunk looks like prose, which can put "Âµg" above "µg".
# Given no chunk, it goes by a byte-order mark, or else takes UTF-8 wherever that is valid.
_WITHOUT_NULS: dict[str, Any] = {
    "cp_isolation": ["utf_16", "utf_8", "cp1252"],
    "steps": 1,
    "chunk_size": 0,
}
_WITH_NULS: dict[str, Any] = {
    "cp_isolation": ["utf_16", "utf_16_le", "utf_16_be", "utf_8"],
    "threshold": 10,
}
# Accented letters, signs and quotes in UTF-8. As Windows-1252 they are Ã©, Â° and â€™.
_UTF8_SIGN = rb"[\xc2\xc3][\xa0-\xbf]|\xe2[\x80\x82][\x80-\xbf]"
# Only near the first accent: in a long file, Windows-1252 may hold such a pair by chance.
_EARLY_UTF8_SIGN = re.compile(rb"[\0-\x7f]*+.{0,1000000}?(%s)" % _UTF8_SIGN, re.DOTALL)


@contextmanager
def decoded(file: BinaryIO, reading: Reading) -> Iterator[TextIO]:
    """The file as text, with its line ends as they are."""
    file.seek(0)
    encoding = reading.read_as.encoding = reading.options.encoding or _encoding(_sample(file))
    file.seek(0)
    stream = io.TextIOWrapper(file, encoding, newline="")
    try:
        yield stream
    except UnicodeError:
        raise refusal("unknown_encoding", f"The file is not {encoding} text. {_ADVICE}") from None
    finally:
        stream.detach()


def rewind(stream: TextIO) -> None:
    """Go to the first character that is not a byte-order mark."""
    stream.seek(0)
    if stream.read(1) != "\ufeff":
        stream.seek(0)


def read_line(stream: TextIO) -> str:
    line = stream.readline(_MAX_LINE_LENGTH)
    if len(line) == _MAX_LINE_LENGTH:
        raise refusal("line_too_long", f"A line is longer than {_MAX_LINE_LENGTH:,} characters.")
    return line


def lines_of(stream: TextIO) -> Iterator[str]:
    return iter(lambda: read_line(stream), "")


def blocks_of(stream: TextIO) -> Iterator[str]:
    """Runs of whole lines."""
    return iter(lambda: stream.read(BLOCK_LENGTH) + read_line(stream), "")


def _sample(file: BinaryIO) -> bytes:
    """The head of the file and its first blocks beyond ASCII, with no character cut in two."""
    sample = file.read(BLOCK_LENGTH)
    if len(sample) == BLOCK_LENGTH and b"\0" in sample:
        # Perhaps UTF-16, in which a line end is one byte of a pair.
        return sample[: sample.rfind(b"\n") & ~1]
    sample += file.readline(4 * _MAX_LINE_LENGTH)
    while len(sample) < 4 * BLOCK_LENGTH and (block := file.read(BLOCK_LENGTH)):
        block += file.readline(4 * _MAX_LINE_LENGTH)
        sample += b"" if block.isascii() else block
    return sample


def _encoding(content: bytes) -> str:
    arguments = _WITH_NULS if b"\0" in content[:1024] else _WITHOUT_NULS
    match = charset_normalizer.from_bytes(content, preemptive_behaviour=False, **arguments).best()
    if match is None:
        raise refusal(
            "unknown_encoding",
            "The file is not a table in a known format, nor text in UTF-8, UTF-16 or "
            f"Windows-1252. {_ADVICE}",
        )
    if match.encoding == "cp1252" and (sign := _EARLY_UTF8_SIGN.match(content)):
        raise refusal(
            "unknown_encoding",
            f"The file mixes UTF-8, as in {quoted(sign[1].decode())}, with another encoding, as "
            "when two files are joined. Save it as UTF-8, or set encoding=cp1252 to read that "
            f"as {quoted(sign[1].decode('cp1252', 'replace'))}.",
        )
    return match.encoding.replace("_", "-")
