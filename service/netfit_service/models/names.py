"""Names of models and aliases, and the references made from them."""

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


def suggest_name(*parts: str) -> str:
    """A valid name made from any text, such as a dataset's name and a target."""
    plain = unicodedata.normalize("NFKD", "-".join(parts).casefold()).encode("ascii", "ignore")
    name = "-".join(re.findall(r"[a-z0-9_]+", plain.decode()))
    if not name[:1].isalpha() or is_id(name):
        name = f"model-{name}"
    return name[:_LONGEST_NAME].rstrip("-")


def variant_name(name: str, ending: str) -> str:
    return f"{name[: _LONGEST_NAME - len(ending) - 1]}-{ending}"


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
