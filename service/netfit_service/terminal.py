import re

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    """Return the text with its control characters escaped, so that a terminal obeys none."""
    return _CONTROLS.sub(lambda found: repr(found[0])[1:-1], text)
