"""The options of a radial-basis-function network."""

import math
from dataclasses import dataclass, field
from typing import Literal

from netfit_engine.common.errors import SpecError
from netfit_engine.common.options import Auto, Options, choice, option
from netfit_engine.families.rbf.kernels import KernelName

MOST_CENTERS = 10**6
STRONGEST_SMOOTHING = 1e100
WIDEST = 1e100
Point = tuple[float | str, ...] | dict[str, float | str]


@dataclass(frozen=True, kw_only=True)
class AutoCenters(Options):
    """Uses all points as centres, or as many k-means centres as the data, time and memory suit."""

    type: Literal["auto"] = "auto"


@dataclass(frozen=True, kw_only=True)
class AllCenters(Options):
    """A centre on each distinct training point."""

    type: Literal["all"] = "all"


@dataclass(frozen=True, kw_only=True)
class _Counted(Options):
    count: int | Auto = option(
        "auto",
        "The number of centres. By default it is chosen from the data.",
        ge=1,
        le=MOST_CENTERS,
    )


@dataclass(frozen=True, kw_only=True)
class KMeansCenters(_Counted):
    """The means of clusters of the training points."""

    type: Literal["kmeans"] = "kmeans"
    least_rows: int = option(
        1,
        "Each centre is the mean of at least this many distinct rows. Above 1, no centre is a row, "
        "and there may be fewer than `count`.",
        ge=1,
        le=MOST_CENTERS,
    )


@dataclass(frozen=True, kw_only=True)
class RandomCenters(_Counted):
    """Distinct training points, drawn at random."""

    type: Literal["random"] = "random"


@dataclass(frozen=True, kw_only=True)
class OlsCenters(_Counted):
    """Training points chosen one at a time to lower the error most (orthogonal least squares).

    Selection ends at `count` centres, or when the cost reaches `stopping.cost`.
    """

    type: Literal["ols"] = "ols"


@dataclass(frozen=True, kw_only=True)
class GivenCenters(Options):
    """Centres of your own."""

    type: Literal["given"] = "given"
    points: tuple[Point, ...] = field(
        metadata={
            "description": "Each a list in the order of `features` or a map by column, in the "
            "table's own units: numbers, labels, and dates in ISO 8601."
        }
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.points:
            raise SpecError("points", "points must list at least one centre.")
        for point in self.points:
            values = point.values() if isinstance(point, dict) else point
            if not all(isinstance(value, str) or math.isfinite(value) for value in values):
                raise SpecError("points", "points must be finite.")


CountedCenters = KMeansCenters | RandomCenters | OlsCenters
AnyCenters = AutoCenters | AllCenters | CountedCenters | GivenCenters


@dataclass(frozen=True, kw_only=True)
class Rbf(Options):
    """A radial-basis-function network."""

    type: Literal["rbf"] = "rbf"
    kernel: KernelName | Auto = option(
        "auto",
        "The radial function. By default it is the one that fits best if the widths are learned, "
        "and `gaussian` if a width is given.",
    )
    centers: AnyCenters = choice(
        AutoCenters(), "How the centres of the radial functions are chosen."
    )
    width: float | dict[str, float] | Auto = option(
        "auto",
        "The width of the radial functions: one number in scaled units, or one for each column in "
        "the column's own units. By default one is learned for each column.",
        gt=0,
    )
    degree: Literal[-1, 0, 1] | Auto = option(
        "auto",
        "The degree of the added polynomial: -1 for none, 0 for a constant, 1 for linear. By "
        "default 0, unless the kernel needs 1.",
    )
    train_centers: bool = option(False, "Let an iterative optimizer move centres and widths too.")
    gaussian_process: bool = option(
        False,
        "Fit each target by its marginal likelihood, with a centre on each row. The posterior "
        "variance then gives the intervals.",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.width, float | int) and not 1 / WIDEST <= self.width <= WIDEST:
            raise SpecError("width", f"width must be between {1 / WIDEST:g} and {WIDEST:g}.")


@dataclass(frozen=True, kw_only=True)
class Direct(Options):
    """Solves for an RBF network's weights by one factorisation."""

    type: Literal["direct"] = "direct"


@dataclass(frozen=True, kw_only=True)
class Smoothness(Options):
    """The penalty (s/2N)·wᵀΦw on an RBF network, with Φ the kernel among its centres."""

    type: Literal["smoothness"] = "smoothness"
    strength: float | Auto = option(
        "auto",
        "The smoothing s. By default it is chosen from the data.",
        ge=0,
        le=STRONGEST_SMOOTHING,
    )
