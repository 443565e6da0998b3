"""Frozen options that state their bounds once.

The engine checks the bounds itself. The metadata uses Pydantic's keywords, so that the service
validates and documents these same classes while the engine needs no Pydantic.
"""

import math
import operator
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, Literal, Protocol, TypeVar

from netfit_engine.common.errors import SpecError

T = TypeVar("T")
Auto = Literal["auto"]

_BOUNDS = {
    "gt": (operator.gt, "above"),
    "ge": (operator.ge, "at least"),
    "lt": (operator.lt, "below"),
    "le": (operator.le, "at most"),
}


def option(default: T, description: str, **bounds: float) -> T:
    """A field. `gt`, `ge`, `lt` and `le` bound its number, or each number of its list or map."""
    return field(default=default, metadata={"description": description, "bounds": bounds})


def choice(default: T, description: str) -> T:
    """A field that holds one of several option classes, told apart by their `type`."""
    return field(default=default, metadata={"description": description, "discriminator": "type"})


def given(value: T | Auto, otherwise: T) -> T:
    """The user's value, unless it was left to us."""
    return otherwise if isinstance(value, str) and value == "auto" else value


def settled(value: T | Auto) -> T:
    """A value that planning has already filled in."""
    assert value != "auto"
    return value


@dataclass(frozen=True, kw_only=True)
class Options:
    __pydantic_config__: ClassVar[dict[str, Any]] = {"extra": "forbid", "allow_inf_nan": False}

    def __post_init__(self) -> None:
        for declared in fields(self):
            for number in _numbers_in(getattr(self, declared.name)):
                _check_bounds(declared.name, number, declared.metadata.get("bounds", {}))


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
    """Left to netfit."""

    type: Literal["auto"] = "auto"


class Choice(Protocol):
    """One of several option classes that a field may hold."""

    @property
    def type(self) -> str: ...
