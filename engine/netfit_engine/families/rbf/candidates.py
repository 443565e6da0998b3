"""The RBF networks that a search can try."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from netfit_engine.common.options import Auto
from netfit_engine.families.base import Fit, NetworkSpec, Shape
from netfit_engine.families.candidate import Candidate
from netfit_engine.families.rbf.kernels import KernelName
from netfit_engine.families.rbf.options import AllCenters, AutoCenters, Rbf, Smoothness
from netfit_engine.optimize.stopping import Stopping

# From rough to smooth.
KERNELS: tuple[KernelName, ...] = ("exponential", "matern32", "matern52", "gaussian")
ROWS_PER_SECOND = 20_000


@dataclass(frozen=True)
class RbfCandidate(Candidate):
    """What is "auto" here is learned by the first fit, and kept for the others."""

    family = "rbf"
    can_continue = False

    kernel: KernelName | Auto = "auto"
    width: float | dict[str, float] | Auto = "auto"
    smoothing: float | Auto = "auto"
    on_all_points: bool = False

    def spec(self, base: NetworkSpec[Any], rows: int, iterations: int | None) -> NetworkSpec[Rbf]:
        centers = AllCenters() if self.on_all_points else AutoCenters()
        return replace(
            base,
            model=Rbf(kernel=self.kernel, width=self.width, centers=centers),
            regularizer=Smoothness(strength=self.smoothing),
            stopping=Stopping(),
        )

    def affordable_rows(self, planned: NetworkSpec[Rbf], shape: Shape, seconds: float) -> int:
        return sys.maxsize if self.on_all_points else int(ROWS_PER_SECOND * seconds)

    def variations(self, shape: Shape) -> list["RbfCandidate"]:
        """Neighbouring kernels, or other widths and smoothing than leave-one-out found."""
        place = KERNELS.index(self.kernel) if self.kernel in KERNELS else -1
        found = [RbfCandidate(kernel) for i, kernel in enumerate(KERNELS) if abs(i - place) == 1]
        if isinstance(self.width, dict) and self.smoothing != "auto":
            for factor in (0.6, 1.6):
                widths = {column: factor * width for column, width in self.width.items()}
                found.append(replace(self, width=widths))
                found.append(replace(self, smoothing=self.smoothing * factor**2))
        return found

    def tuned(self, chosen: NetworkSpec[Rbf], *, saw_all_rows: bool) -> "RbfCandidate":
        assert isinstance(chosen.regularizer, Smoothness)
        model = chosen.model
        on_all_points = saw_all_rows and isinstance(model.centers, AllCenters)
        return RbfCandidate(model.kernel, model.width, chosen.regularizer.strength, on_all_points)

    def untuned(self) -> "RbfCandidate":
        return RbfCandidate(self.kernel)

    @property
    def needs_tuning(self) -> bool:
        return self.width == "auto"

    def gains_from_restart(self, fits: Sequence[Fit[Any]]) -> bool:
        """More time buys more centres."""
        return not self.on_all_points

    @property
    def time_exponent(self) -> int:
        return 3 if self.on_all_points else 1
