"""Names of models and aliases, and the references made from them."""

import hashlib
import re
import unicodedata

from netfit_service.errors import ProblemError, invalid_field

ID_PREFIX = "mdl"
DEFAULT_ALIAS = "default"
NAME_PATTERN = r"[a-z][a-z0-9_-]{0,62}"
_LONGEST_NAME = 63
_REFERENCE = re.compile(rf"({NAME_PATTERN})(?:@(?:([1-9][0-9]{{0,8}})|({NAME_PATTERN})))?")


def check_name(name: str, field: str = "name") -> str:
    if not re.fullmatch(NAME_PATTERN, name) or is_id(name):
        raise invalid_field(
            field,
            f"Use up to {_LONGEST_NAME} lower-case letters, digits, _ and -, starting with a "
            f"letter but not with {ID_PREFIX}_. One that would do is {suggest_name(name)!r}.",
        )
    return name


def suggest_name(table: str, *endings: str) -> str:
    """Return a valid name made from any text, such as a dataset's name and its targets.

    Where letters are lost or the text is cut, a digest of the whole text keeps the name distinct.
    """
    text = unicodedata.normalize("NFKD", "-".join((table, *endings)).casefold())
    name, has_lost = _slug(text), any(c.isalnum() and not c.isascii() for c in text)
    if not name[:1].isalpha() or is_id(name):
        name = f"model-{name}".rstrip("-")
    if len(name) <= _LONGEST_NAME and not has_lost:
        return name
    # The endings tell more than the last part of a long table's name, so they are kept.
    ending = _slug("-".join(endings))[: _LONGEST_NAME // 2].rstrip("-")
    start = name.removesuffix(_slug("-".join(endings))).rstrip("-") or "model"
    tail = "".join(f"-{part}" for part in (ending, _digest(table, *endings)) if part)
    return start[: _LONGEST_NAME - len(tail)].rstrip("-") + tail


def distinguished(name: str, *facts: str) -> str:
    """Return the name with a digest of the facts that set its table apart from another."""
    return suggest_name(name, _digest(*facts))


def _slug(text: str) -> str:
    plain = unicodedata.normalize("NFKD", text.casefold()).encode("ascii", "ignore").decode()
    return "-".join(re.findall(r"[a-z0-9_]+", plain))


def _digest(*texts: str) -> str:
    return hashlib.sha256("\0".join(texts).encode()).hexdigest()[:6]


def is_id(ref: str) -> bool:
    return ref.startswith(f"{ID_PREFIX}_")


def parse_reference(ref: str) -> tuple[str, int | None, str | None]:
    """The name or id, with the version or the alias if there is one."""
    match = _REFERENCE.fullmatch(ref)
    if match is None or (is_id(ref) and "@" in ref):
        raise not_found(ref)
    return match[1], int(match[2]) if match[2] else None, match[3]


def not_found(ref: str) -> ProblemError:
    return ProblemError(
        404,
        "model_not_found",
        f"There is no model {ref[:140]!r}. Refer to one by its id, name, name@version or "
        "name@alias. GET /v1/models lists those there are.",
    )
