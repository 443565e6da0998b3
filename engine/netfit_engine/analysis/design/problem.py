"""What can be asked about a design."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, time

from netfit_engine.common.errors import SpecError
from netfit_engine.common.options import Options, option
from netfit_engine.table.columns import Label

MOST_ITEMS = 100
MOST_SECONDS = 60.0

# None is a missing value.
Value = Label | date | time | None


@dataclass(frozen=True)
class Range:
    """The bounds of an input. An end that is left out is that of the training rows.

    `integer` allows whole numbers only, or whole days. `log` spreads points evenly by ratio.
    """

    min: float | date | time | None = None
    max: float | date | time | None = None
    integer: bool = False
    log: bool = False


# An input is bounded, limited to a list of values, or fixed.
Domain = Range | Sequence[Value] | Value


@dataclass(frozen=True, kw_only=True)
class Constraint(Options):
    min: float | None = option(None, "The least that the target may be.")
    max: float | None = option(None, "The most that the target may be.")
    safe: bool = option(False, "Hold the interval within the limits, not just the prediction.")


@dataclass(frozen=True, kw_only=True)
class DesignProblem:
    """The goal is all that `minimize`, `maximize` and `match` name."""

    minimize: str | Sequence[str] = ()
    maximize: str | Sequence[str] = ()
    match: Mapping[str, float] = field(default_factory=dict)
    constraints: Mapping[str, Constraint] = field(default_factory=dict)
    inputs: Mapping[str, Domain] = field(default_factory=dict)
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
