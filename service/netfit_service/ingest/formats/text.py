"""Bytes as text."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, filterfalse
from typing import BinaryIO, TextIO

import chardet

from netfit_service.ingest.grid import Reading
from netfit_service.ingest.problems import quoted, refusal

BLOCK_LENGTH = 2**22
_MAX_LINE_LENGTH = 2**24
_ADVICE = "Name its `encoding`, such as cp1250 or shift_jis, or save it as UTF-8."
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("cp1252", "cp1250", "cp1251", "gb18030", "cp932"),
)
# These are added to the detector's confidence. A few signs such as £ or ³ fit any encoding of one
# byte, and Windows-1252 is the commonest.
_PRIORS: dict[str | None, float] = {"cp1252": 0.01, "cp1251": -0.02}
# The detector's models are of prose, which a table's digits and plain cells would drown.
# They are blanked and not dropped, so that the pairs of bytes in UTF-16 stay together.
_BLANKED = bytes.maketrans(b'0123456789.,;-"\t\r\n', b"\n" * 18)
_PLAIN = bytes(range(32, 127))
_EVIDENCE_BYTES = 2**14


@contextmanager
def decoded(file: BinaryIO, reading: Reading) -> Iterator[TextIO]:
    """The file as text, with its line ends as they are."""
    file.seek(0)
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


def blocks_of(stream: TextIO) -> Iterator[str]:
    """Runs of whole lines."""
    return iter(lambda: stream.read(BLOCK_LENGTH) + read_line(stream), "")


def _encoding(file: BinaryIO) -> str:
    """Judge by the bytes from where the file stops being ASCII, or by its head if it never does."""
    blocks = iter(lambda: file.read(_EVIDENCE_BYTES // 4), b"")
    head = next(blocks, b"")
    content = next(filterfalse(bytes.isascii, chain([head], blocks)), head)
    content += file.read(_EVIDENCE_BYTES)
    # Cubic metres in Windows-1252 would pass for a Polish syllable, and square ones do not.
    cells = content.replace(b"m\xb3", b"m\xb2").translate(_BLANKED).split(b"\n")
    guesses = chardet.detect_all(
        b"\n".join(cell if cell.strip(_PLAIN) else b"\n" * len(cell) for cell in cells),
        ignore_threshold=True,
        include_encodings=_ENCODINGS,
        compat_names=False,
    )
    best = max(guesses, key=lambda one: one["confidence"] + _PRIORS.get(one["encoding"], 0))
    # What is not text at all is refused as it is decoded.
    encoding = best["encoding"] or "utf-8"
    in_utf8 = content.decode("utf-8", "ignore").encode("cp1252", "ignore").decode("cp1252")
    if encoding in ("cp1252", "cp1250") and (sign := next(filterfalse(str.isascii, in_utf8), "")):
        raise refusal(
            "unknown_encoding",
            f"The file mixes UTF-8, as in {quoted(sign)}, with another encoding, as when two files "
            "are joined. Save it as UTF-8, or name one `encoding` for all of it.",
        )
    return "utf-8" if encoding in ("ascii", "utf-8-sig") else encoding
