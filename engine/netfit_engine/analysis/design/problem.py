"""The options that state a design problem."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, time

from netfit_engine.common.errors import SpecError
from netfit_engine.common.notices import listing
from netfit_engine.common.options import Options, option
from netfit_engine.table.columns import Label

MOST_ITEMS, MOST_LINEAR = 100, 40
MOST_SECONDS = 60.0

# None is a missing value.
Value = Label | date | time | None


@dataclass(frozen=True)
class Range:
    """The bounds of an input. An omitted bound defaults to that of the training rows.

    `integer` allows only whole numbers, or whole days. By default, an input is an integer if it
    always was in training and its bounds are integers too. `log` spreads points evenly on a
    logarithmic scale.
    """

    min: float | date | time | None = None
    max: float | date | time | None = None
    integer: bool | None = None
    log: bool = False


# An input is bounded, limited to a list of values, or fixed.
Domain = Range | Sequence[Value] | Value


@dataclass(frozen=True, kw_only=True)
class Constraint(Options):
    min: float | None = option(None, "The least that the target may be.")
    max: float | None = option(None, "The most that the target may be.")
    safe: bool = option(
        False,
        "Require the whole prediction interval to be within the limits, not just the prediction.",
    )


@dataclass(frozen=True, kw_only=True)
class LinearConstraint(Options):
    """Limits the sum of some numeric inputs, each times its factor."""

    terms: dict[str, float] = field(metadata={"description": "The factor of each input."})
    equals: float | None = option(None, "What the sum must be.")
    min: float | None = option(None, "The least that the sum may be.")
    max: float | None = option(None, "The most that the sum may be.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not any(self.terms.values()):
            raise SpecError("terms", "Give at least one input with a factor other than 0.")
        has_limit = self.min is not None or self.max is not None
        if has_limit == (self.equals is not None) or self.ends[0] > self.ends[1]:
            raise SpecError("equals", "Give either equals, or min and max in that order.")

    @property
    def ends(self) -> tuple[float, float]:
        if self.equals is not None:
            return self.equals, self.equals
        return (
            -math.inf if self.min is None else self.min,
            math.inf if self.max is None else self.max,
        )

    def __str__(self) -> str:
        terms = (f"{f'{f:g} × ' * (f != 1)}{listing([name])}" for name, f in self.terms.items())
        limits = zip(("=", "≥", "≤"), (self.equals, self.min, self.max), strict=True)
        return " + ".join(terms) + " and".join(f" {s} {n:g}" for s, n in limits if n is not None)


@dataclass(frozen=True, kw_only=True)
class DesignProblem:
    """The goal and constraints of a design. The goal combines `minimize`, `maximize` and `match`.

    With `keep_relations`, the linear relations that held in all training rows are added to the
    `linear` constraints.
    """

    minimize: str | Sequence[str] = ()
    maximize: str | Sequence[str] = ()
    match: Mapping[str, float] = field(default_factory=dict)
    constraints: Mapping[str, Constraint] = field(default_factory=dict)
    inputs: Mapping[str, Domain] = field(default_factory=dict)
    linear: Sequence[LinearConstraint] = ()
    keep_relations: bool = True
    count: int = 1
    interval: float | None = None
    max_seconds: float = 10.0
    seed: int = 0

    def __post_init__(self) -> None:
        if not 1 <= self.count <= MOST_ITEMS:
            raise SpecError("count", f"count must be from 1 to {MOST_ITEMS}.")
        if not 0 < self.max_seconds <= MOST_SECONDS:
            raise SpecError("max_seconds", f"It must be above 0 and at most {MOST_SECONDS:g}.")
        if self.seed < 0:
            raise SpecError("seed", "seed must be at least 0.")
        if not all(map(math.isfinite, self.match.values())):
            raise SpecError("match", "Each value must be finite.")
