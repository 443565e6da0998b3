"""Parses JSON that may have a byte-order mark or NaN in it."""

import codecs
import re
from typing import Any

import orjson

from netfit_service.errors import ProblemError

_TEXT_OR_NAN = re.compile(rb'("(?:[^"\\]++|\\.)*+"?)|NaN', re.DOTALL)


def parse_json(content: bytes) -> Any:
    """Parse JSON. NaN, which Python's `json` writes for a missing number, is read as null."""
    content = content.removeprefix(codecs.BOM_UTF8)
    try:
        return orjson.loads(content)
    except orjson.JSONDecodeError as error:
        if error.doc.startswith("NaN", error.pos):
            return parse_json(_TEXT_OR_NAN.sub(lambda found: found[1] or b"null", content))
        raise ProblemError(400, "invalid_json", f"The body is not JSON: {error}.") from None
