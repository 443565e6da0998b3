"""What can be asked about a design."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, time

from netfit_engine.common.options import Options, option
from netfit_engine.data.table import Label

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
class DesignProblem(Options):
    """The goal is all that `minimize`, `maximize` and `match` name."""

    minimize: str | Sequence[str] = ()
    maximize: str | Sequence[str] = ()
    match: Mapping[str, float] = field(default_factory=dict)
    constraints: Mapping[str, Constraint] = field(default_factory=dict)
    inputs: Mapping[str, Domain] = field(default_factory=dict)
    count: int = option(1, "How many items to find.", ge=1, le=MOST_ITEMS)
    interval: float | None = option(None, "The probability of the items' bounds.", gt=0, lt=1)
    max_seconds: float = option(10.0, "The most time for the search.", gt=0, le=MOST_SECONDS)
    seed: int = option(0, "For the search's starting points.", ge=0, le=2**63 - 1)
