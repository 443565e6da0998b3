"""The options that state a separability question."""

from dataclasses import dataclass, field
from typing import Literal

from netfit_engine.common.errors import SpecError
from netfit_engine.common.options import Auto, Options, option
from netfit_engine.families.rbf.options import Rbf
from netfit_engine.preprocess.scaling import Scaling
from netfit_engine.table.columns import Label

MOST_MAPS = 10


@dataclass(frozen=True, kw_only=True)
class Linear(Options):
    """Uses the inputs themselves, so the boundary is a hyperplane."""

    type: Literal["linear"] = "linear"


@dataclass(frozen=True, kw_only=True)
class Spherical(Options):
    """Uses the inputs and the sum of their squares, so the boundary is a hypersphere."""

    type: Literal["spherical"] = "spherical"


@dataclass(frozen=True, kw_only=True)
class Quadric(Options):
    """The inputs, their squares and their products in pairs."""

    type: Literal["quadric"] = "quadric"


@dataclass(frozen=True, kw_only=True)
class Polynomial(Options):
    """All products of up to `degree` inputs."""

    type: Literal["polynomial"] = "polynomial"
    degree: int = field(
        metadata={"description": "The highest degree.", "bounds": {"ge": 1, "le": 100}}
    )


AnyMap = Linear | Spherical | Quadric | Polynomial | Rbf


@dataclass(frozen=True, kw_only=True)
class Question(Options):
    target: str = field(metadata={"description": "The column of classes."})
    positive: Label | None = option(
        None, "The class to separate from all others. Required if there are more than two classes."
    )
    features: tuple[str, ...] | None = option(
        None, "The inputs. By default all other columns but text, dates and constant ones."
    )
    categorical: tuple[str, ...] = option((), "Columns whose values are labels, not amounts.")
    maps: tuple[AnyMap, ...] = option(
        (Linear(), Spherical(), Quadric()), f"Up to {MOST_MAPS} maps of the inputs to try."
    )
    scaling: Scaling | Auto = option(
        "auto",
        "How inputs are scaled before distances are measured. By default `spherical` uses the "
        "table's own units, and `rbf` uses `standard`, as in a job. Other maps do not depend on "
        "it.",
    )
    max_seconds: float = option(30.0, "The time limit for all maps together.", gt=0, le=300)
    seed: int = option(0, "The random seed for placing the centres of `rbf`.", ge=0, le=2**63 - 1)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 1 <= len(self.maps) <= MOST_MAPS:
            raise SpecError("maps", f"List 1 to {MOST_MAPS} maps, or leave `maps` out.")
