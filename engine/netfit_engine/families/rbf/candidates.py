"""The RBF networks that a search can try."""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from netfit_engine.common.options import Auto
from netfit_engine.families.base import Fit, NetworkSpec, Shape
from netfit_engine.families.candidate import Candidate
from netfit_engine.families.rbf.kernels import KernelName
from netfit_engine.families.rbf.options import AllCenters, AutoCenters, Rbf, Smoothness
from netfit_engine.optimize.stopping import Stopping

# From rough to smooth.
KERNELS: tuple[KernelName, ...] = ("exponential", "matern32", "matern52", "gaussian")
ROWS_PER_SECOND = 20_000
# With fewer rows for each column, a width of its own for each may only fit their noise.
ROWS_PER_WIDTH = 100
# A linear term has no penalty, so with fewer rows it would fit their noise.
ROWS_PER_SLOPE = 50


@dataclass(frozen=True)
class RbfCandidate(Candidate):
    """What is "auto" here is learned by the first fit, which others follow if time is short."""

    family = "rbf"
    can_continue = False

    kernel: KernelName | Auto = "auto"
    width: float | dict[str, float] | Auto = "auto"
    smoothing: float | Auto = "auto"
    on_all_points: bool = False
    degree: Literal[0, 1] = 0

    def spec(self, base: NetworkSpec[Any], rows: int, iterations: int | None) -> NetworkSpec[Rbf]:
        centers = AllCenters() if self.on_all_points else AutoCenters()
        return replace(
            base,
            model=Rbf(kernel=self.kernel, width=self.width, centers=centers, degree=self.degree),
            regularizer=Smoothness(strength=self.smoothing),
            stopping=Stopping(),
        )

    def affordable_rows(self, planned: NetworkSpec[Rbf], shape: Shape, seconds: float) -> int:
        return sys.maxsize if self.on_all_points else int(ROWS_PER_SECOND * seconds)

    def variations(self, shape: Shape) -> list["RbfCandidate"]:
        """Neighbouring kernels, and other widths that all columns have in common."""
        plain = self.untuned()
        place = KERNELS.index(self.kernel) if self.kernel in KERNELS else -1
        found = [
            replace(plain, kernel=one) for at, one in enumerate(KERNELS) if abs(at - place) == 1
        ]
        if isinstance(plain.width, float):
            return found + [replace(plain, width=factor * plain.width) for factor in (0.5, 2)]
        return found + [replace(plain, width=width) for width in _common_widths(shape)]

    def tuned(self, chosen: NetworkSpec[Rbf], *, saw_all_rows: bool) -> "RbfCandidate":
        assert isinstance(chosen.regularizer, Smoothness)
        model = chosen.model
        on_all_points = saw_all_rows and isinstance(model.centers, AllCenters)
        smoothing = chosen.regularizer.strength
        return RbfCandidate(model.kernel, model.width, smoothing, on_all_points, self.degree)

    def untuned(self) -> "RbfCandidate":
        width: float | Auto = self.width if isinstance(self.width, float) else "auto"
        return RbfCandidate(self.kernel, width, degree=self.degree)

    @property
    def needs_tuning(self) -> bool:
        return self.width == "auto"

    def gains_from_restart(self, fits: Sequence[Fit[Any]]) -> bool:
        """More time buys more centres."""
        return not self.on_all_points

    @property
    def time_exponent(self) -> int:
        return 3 if self.on_all_points else 1


def first_candidates(shape: Shape) -> list[Candidate]:
    usual = RbfCandidate(degree=usual_degree(shape))
    return [usual, *(replace(usual, kernel="matern52", width=w) for w in _common_widths(shape))]


def usual_degree(shape: Shape) -> Literal[0, 1]:
    """Radial functions fade beyond the data, where only a linear term keeps a law's trend."""
    return 1 if not shape.has_classes and shape.rows >= ROWS_PER_SLOPE * shape.inputs else 0


def _common_widths(shape: Shape) -> list[float]:
    """About the distance between two rows in scaled units, if the table is short."""
    columns = len(shape.features)
    return [round(math.sqrt(2 * columns), 1)] if shape.rows < ROWS_PER_WIDTH * columns else []
