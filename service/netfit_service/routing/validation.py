"""Turns what Pydantic found into a problem that names fields as the caller wrote them."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from netfit_engine import SpecError
from netfit_service.errors import Fault, ProblemError, invalid_field

M = TypeVar("M", bound=BaseModel)

_MAX_FAULTS = 20
_UNKNOWN_FIELD = ("extra_forbidden", "unexpected_keyword_argument")
_MAX_SHOWN = 60
# Describes the expected value, keyed by the first word of Pydantic's error type.
_KINDS = {
    "bool": "true or false",
    "int": "a whole number",
    "float": "a number",
    "string": "text",
    **dict.fromkeys(("list", "tuple"), "a list"),
    **dict.fromkeys(("dict", "mapping", "model", "dataclass"), "an object"),
}


def validated(schema: type[M], given: object) -> M:
    try:
        return schema.model_validate(given)
    except ValidationError as error:
        raise validation_problem(error.errors(include_input=False), given) from None


@contextmanager
def spec_errors_as_problems() -> Iterator[None]:
    try:
        yield
    except SpecError as error:
        raise invalid_field(error.field, error.message) from None


def validation_problem(errors: Sequence[Mapping[str, Any]], body: object) -> ProblemError:
    """Return a 422 problem for Pydantic's `errors`, whose locations refer to `body`."""
    by_field: dict[str, list[Mapping[str, Any]]] = {}
    for error in map(_located, errors[: 5 * _MAX_FAULTS]):
        by_field.setdefault(_field(error, body), []).append(error)
    # A union fails once for each member. The one that got furthest is the one that was meant.
    faults = [
        Fault(field=field or None, message=_explanation(found))
        for field, found in by_field.items()
        if not any(other.startswith((f"{field}.", f"{field}[")) for other in by_field)
    ][:_MAX_FAULTS]
    detail = " ".join(f"{fault.field or 'The body'}: {fault.message}." for fault in faults[:3])
    return ProblemError(422, "invalid_request", detail, errors=faults)


def _located(error: Mapping[str, Any]) -> Mapping[str, Any]:
    """Add the field to an error's location, where Pydantic's own location ends at the class.

    That happens when an option class checks its own bounds, or when a union's `type` is invalid.
    """
    cause = error.get("ctx", {}).get("error")
    if isinstance(cause, SpecError):
        return {**error, "loc": (*error["loc"], *cause.field.split("."))}
    if error["type"] == "union_tag_invalid":
        return {**error, "loc": (*error["loc"], "type"), "input": error["ctx"]["tag"]}
    return error


def _field(error: Mapping[str, Any], body: Any) -> str:
    """Return the error's location, without the names of union members that Pydantic puts in it."""
    path = ""
    for depth, step in enumerate(error["loc"], 1):
        if isinstance(body, list) and isinstance(step, int) and step < len(body):
            path, body = f"{path}[{step}]", body[step]
        elif isinstance(body, Mapping) and step in body:
            path, body = f"{path}.{step}", body[step]
        elif depth == len(error["loc"]) and error["type"].startswith("missing"):
            path = f"{path}.{step}"
    return path.removeprefix(".")


def _explanation(errors: Sequence[Mapping[str, Any]]) -> str:
    """Return one sentence that covers all the errors of a field."""
    # An error from a union member that accepted the value's type is more informative than the rest.
    if specific := [_message(error) for error in errors if not _wanted(error)]:
        return "; ".join(dict.fromkeys(specific))
    *others, last = dict.fromkeys(kind for error in errors for kind in _wanted(error))
    message = f"Must be {', '.join(others)} or {last}" if others else f"Must be {last}"
    given = errors[0].get("input")
    if not isinstance(given, str | int | float) or len(str(given)) > _MAX_SHOWN:
        return message
    message += f", not {json.dumps(given, ensure_ascii=False)}"
    if "a number" in (*others, last) and re.fullmatch(r"-?\d+(,\d+)+", str(given)):
        message += ". Write numbers with a decimal point and no commas"
    return message


def _wanted(error: Mapping[str, Any]) -> list[str]:
    """Return the expected types or choices if the error is a mismatch, or else an empty list."""
    kind, context = error["type"], error.get("ctx", {})
    if kind in ("literal_error", "union_tag_invalid"):
        choices = context.get("expected") or context["expected_tags"]
        return re.split(", | or ", choices.replace("'", '"'))
    if kind.endswith(("_type", "_parsing", "_from_float")):
        return [name] if (name := _KINDS.get(kind.partition("_")[0])) else []
    return []


def _message(error: Mapping[str, Any]) -> str:
    if error["type"] in _UNKNOWN_FIELD:
        # Within a choice, Pydantic's location names the chosen type before the field.
        if error["loc"][-2:-1] == ("auto",):
            return 'The type "auto" has no such field. Set `type` to one that has; /docs lists them'
        return "No such field; /docs lists those there are"
    return str(error["msg"]).removeprefix("Value error, ").rstrip(".")[:500]
