"""Bytes as text."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO, TextIO

import charset_normalizer

from netfit_service.ingest.grid import Reading
from netfit_service.ingest.problems import quoted, refusal

_SAMPLE_BYTES = 2**20
_MAX_LINE_LENGTH = 2**24
_ADVICE = "Name its `encoding`, such as cp1250 or shift_jis, or save it as UTF-8."
# Accented letters, signs and quotes in UTF-8. As Windows-1252 they are Ã©, Â° and â€™.
_UTF8_SIGN = re.compile(rb"[\xc2\xc3][\xa0-\xbf]|\xe2[\x80\x82][\x80-\xbf]")


@contextmanager
def decoded(file: BinaryIO, reading: Reading) -> Iterator[TextIO]:
    """The file as text, with its line ends as they are."""
    encoding = reading.read_as.encoding = reading.options.encoding or _encoding(file)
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


def _encoding(file: BinaryIO) -> str:
    # ASCII says nothing of the encoding, and the first accent may come a million rows down.
    file.seek(0)
    while (sample := file.read(_SAMPLE_BYTES)).isascii() and b"\0" not in sample:
        if not sample:
            return "utf-8"
    if b"\0" in sample:
        candidates = ["utf_16", "utf_16_le", "utf_16_be", "utf_8"]
    else:
        candidates = ["utf_8", "cp1252"]
        sample += file.readline(_SAMPLE_BYTES)
    matches = charset_normalizer.from_bytes(
        sample, cp_isolation=candidates, threshold=10, preemptive_behaviour=False
    )
    # The library ranks by likeness to prose, which can put "Âµg" above "µg".
    best = next((match for match in matches if match.encoding == candidates[0]), matches.best())
    if best is None:
        raise refusal(
            "unknown_encoding",
            "The file is not a table in a known format, nor text in UTF-8, UTF-16 or "
            f"Windows-1252. {_ADVICE}",
        )
    if best.encoding == "cp1252" and (sign := _UTF8_SIGN.search(sample)):
        raise refusal(
            "unknown_encoding",
            f"The file mixes UTF-8, as in {quoted(sign[0].decode())}, with another encoding, as "
            "when two files are joined. Save it as UTF-8, or set encoding=cp1252 to read that "
            f"as {quoted(sign[0].decode('cp1252', 'replace'))}.",
        )
    return best.encoding.replace("_", "-")
