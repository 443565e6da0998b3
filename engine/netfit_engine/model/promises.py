"""What the user knows of a model's answers, and the model therefore guarantees."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, get_args

import numpy as np

from netfit_engine.common.arrays import Floats
from netfit_engine.common.errors import SpecError
from netfit_engine.common.options import Options, option
from netfit_engine.preprocess.encoding import Encoding
from netfit_engine.preprocess.targets import NumericTargets, Targets
from netfit_engine.table.columns import Label
from netfit_engine.table.document import Document, Section

Direction = Literal["increasing", "decreasing"]
# Exports write their constants as plain numbers, so an open end is a finite one.
_OPEN_END = 1e300


@dataclass(frozen=True, kw_only=True)
class Bound(Options):
    min: float | None = option(None, "The least that the target can be.")
    max: float | None = option(None, "The most that the target can be.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.min is None and self.max is None) or self.ends[0] >= self.ends[1]:
            raise SpecError("min", "Give min, max or both, with min below max.")

    @property
    def ends(self) -> tuple[float, float]:
        return (
            -math.inf if self.min is None else self.min,
            math.inf if self.max is None else self.max,
        )


@dataclass(frozen=True)
class Promises:
    """The networks keep `monotone`, and the targets' transforms keep predictions in `bounds`.

    A classifier's directions are those of the probability of its class `positive`.
    """

    monotone: Mapping[str, Direction] = field(default_factory=dict)
    bounds: Mapping[str, Bound] = field(default_factory=dict)
    positive: Label | None = None

    def held(self, targets: Targets) -> Targets:
        """Return the targets with their transforms clipped to the bounds."""
        if not isinstance(targets, NumericTargets):
            return targets
        transforms = list(targets.transforms)
        for name, bound in self.bounds.items():
            own = transforms[at := targets.names.index(name)]
            low, high = np.clip([own.low, own.high], *bound.ends).tolist()
            transforms[at] = replace(own, low=low, high=high)
        return replace(targets, transforms=tuple(transforms))

    def clipped(self, values: Floats, names: Sequence[str]) -> Floats:
        """Return the values (N, K) of these targets, such as an interval's ends, within bounds."""
        if not self.bounds:
            return values
        ends = [self.bounds[n].ends if n in self.bounds else (-math.inf, math.inf) for n in names]
        low, high = np.clip(ends, -_OPEN_END, _OPEN_END).T
        return np.minimum(np.maximum(values, low), high)

    def to_document(self) -> Document:
        """Return its fields in the model's document."""
        monotone = [{"name": name, "direction": one} for name, one in self.monotone.items()]
        bounds = [{"name": name, **vars(one)} for name, one in self.bounds.items()]
        fields = {
            "monotone": monotone or None,
            "bounds": bounds or None,
            "monotone_class": self.positive,
        }
        return {key: one for key, one in fields.items() if one is not None}

    @classmethod
    def from_document(cls, model: Section, encoding: Encoding, targets: Targets) -> "Promises":
        monotone: dict[str, Direction] = {}
        for one in model.sections("monotone") if model.has("monotone") else ():
            one.allow_only("name", "direction")
            name = one.one_of("name", encoding.names)
            monotone[name] = one.one_of("direction", get_args(Direction))
        bounds, names = {}, targets.names if isinstance(targets, NumericTargets) else ()
        for one in model.sections("bounds") if model.has("bounds") else ():
            one.allow_only("name", "min", "max")
            ends = {end: one.optional_number(end) for end in ("min", "max")}
            try:
                bounds[one.one_of("name", names)] = Bound(**ends)
            except SpecError:
                raise one.error("min", "or max must be given, with min below max.") from None
        return cls(
            monotone, bounds, model.label("monotone_class") if model.has("monotone_class") else None
        )
