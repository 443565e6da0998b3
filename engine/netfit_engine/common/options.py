"""Frozen options that state their bounds once.

The engine checks the bounds itself. The metadata uses Pydantic's keywords, so that the service
validates and documents these same classes while the engine needs no Pydantic.
"""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import cache
from types import UnionType
from typing import (
    Any,
    ClassVar,
    Literal,
    Protocol,
    TypeVar,
    Union,
    get_args,
    get_origin,
    get_type_hints,
)

from netfit_engine.common.errors import SpecError
from netfit_engine.common.notices import listing

T = TypeVar("T")
Auto = Literal["auto"]

_BOUNDS = {
    "gt": (operator.gt, "above"),
    "ge": (operator.ge, "at least"),
    "lt": (operator.lt, "below"),
    "le": (operator.le, "at most"),
}


def option(default: T, description: str, **bounds: float) -> T:
    """Declare a field. `gt`, `ge`, `lt` and `le` bound its value, or each of its items."""
    return field(default=default, metadata={"description": description, "bounds": bounds})


def choice(default: T, description: str, usual_type: str | None = None) -> T:
    """Declare a field that holds one of several option classes, told apart by their `type`.

    JSON that names no type gets `usual_type` or, if that is not given, the type of the default.
    """
    usual = usual_type or getattr(default, "type", None)
    metadata = {"description": description, "discriminator": "type", "usual_type": usual}
    return field(default=default, metadata=metadata)


def given(value: T | Auto, otherwise: T) -> T:
    """Return `value`, or `otherwise` if the value is "auto"."""
    return otherwise if isinstance(value, str) and value == "auto" else value


def settled(value: T | Auto) -> T:
    """Return a value that planning has already filled in, asserting that it is not "auto"."""
    assert value != "auto"
    return value


@dataclass(frozen=True, kw_only=True)
class Options:
    __pydantic_config__: ClassVar[dict[str, Any]] = {"extra": "forbid", "allow_inf_nan": False}

    def __post_init__(self) -> None:
        for declared in fields(self):
            value = getattr(self, declared.name)
            _check_words(declared.name, value, _hints(type(self))[declared.name])
            for number in _numbers_in(value):
                _check_bounds(declared.name, number, declared.metadata.get("bounds", {}))


_hints: Callable[[type], dict[str, Any]] = cache(get_type_hints)


def _check_words(name: str, value: object, hint: Any) -> None:
    """Raise SpecError for a string, dict or literal number that the type `hint` does not allow."""
    kinds = get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)
    words = [word for kind in kinds if get_origin(kind) is Literal for word in get_args(kind)]
    if isinstance(value, dict | list | tuple):
        is_map = isinstance(value, dict)
        holders = [kind for kind in kinds if get_origin(kind) is (dict if is_map else tuple)]
        if is_map and not holders:
            classes = [kind.__name__ for kind in kinds if hasattr(kind, "__dataclass_fields__")]
            wanted = f" Give an object of {listing(classes)}." if classes else ""
            raise SpecError(name, f"{name} cannot be a dict.{wanted}")
        for kind in holders:
            for item in value.values() if isinstance(value, dict) else value:
                _check_words(name, item, get_args(kind)[is_map])
        return
    is_text = isinstance(value, str) and str not in kinds
    if (is_text or any(isinstance(word, int) for word in words)) and value not in words:
        wanted = f"Its words are {listing(words)}." if words else "It takes no text."
        raise SpecError(name, f"{name} cannot be {listing([value])}. {wanted}")


def _numbers_in(value: object) -> list[float]:
    if isinstance(value, dict):
        value = list(value.values())
    items = value if isinstance(value, list | tuple) else [value]
    return [item for item in items if isinstance(item, int | float)]


def _check_bounds(name: str, number: float, bounds: dict[str, float]) -> None:
    if isinstance(number, float) and not math.isfinite(number):
        raise SpecError(name, f"{name} must be finite.")
    for kind, bound in bounds.items():
        holds, words = _BOUNDS[kind]
        if not holds(number, bound):
            raise SpecError(name, f"{name} must be {words} {bound}, not {number}.")


@dataclass(frozen=True, kw_only=True)
class Automatic(Options):
    """Leaves the choice to netfit."""

    type: Literal["auto"] = "auto"


class Choice(Protocol):
    """One of several option classes that a field may hold."""

    @property
    def type(self) -> str: ...
