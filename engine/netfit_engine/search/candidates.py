"""The networks that a search can try, each a few plain values that stand for a whole spec."""

from dataclasses import dataclass, replace
from typing import Any, Literal

from netfit_engine.common.options import Auto
from netfit_engine.families.mlp.options import HiddenActivation, Mlp
from netfit_engine.families.rbf.kernels import KernelName
from netfit_engine.families.rbf.options import AllCenters, AutoCenters, Rbf, Smoothness
from netfit_engine.objective.regularizers import Bayesian, WeightDecay
from netfit_engine.optimize.fixed_rate import Adam
from netfit_engine.optimize.lbfgs import Lbfgs
from netfit_engine.optimize.levenberg_marquardt import LevenbergMarquardt
from netfit_engine.optimize.methods import AnyMethod
from netfit_engine.training.spec import Spec, Stopping

MethodName = Literal["levenberg_marquardt", "lbfgs", "adam"]


@dataclass(frozen=True)
class Recipe:
    """A method, the iterations that it may go without gain, and the fewest worth starting."""

    optimizer: AnyMethod
    patience: int
    fewest_iterations: int


RECIPES: dict[MethodName, Recipe] = {
    "levenberg_marquardt": Recipe(LevenbergMarquardt(), patience=25, fewest_iterations=20),
    "lbfgs": Recipe(Lbfgs(), patience=120, fewest_iterations=100),
    "adam": Recipe(Adam(), patience=20, fewest_iterations=10),
}


@dataclass(frozen=True)
class MlpCandidate:
    """`decay` is a strength, or the groups for which the evidence learns one."""

    hidden: tuple[int, ...]
    activation: HiddenActivation = "tanh"
    method: MethodName = "levenberg_marquardt"
    decay: float | Literal["layer", "input"] = "layer"

    def spec(self, base: Spec, rows: int, iterations: int | None) -> Spec:
        """Training for so many iterations or, with None, until the held-out rows gain no more."""
        recipe, decay = RECIPES[self.method], self.decay
        patience, optimizer = recipe.patience if iterations is None else None, recipe.optimizer
        if isinstance(optimizer, Adam):
            # A mean over two epochs does what a falling rate would, yet can stop at any time.
            updates = min(max(2 * rows // (optimizer.batch_size or rows), 30), 1000)
            optimizer = replace(optimizer, averaging=round(1 - 1 / updates, 4))
        return replace(
            base,
            model=Mlp(hidden=self.hidden, activation=self.activation),
            optimizer=optimizer,
            regularizer=Bayesian(groups=decay)
            if isinstance(decay, str)
            else WeightDecay(strength=decay),
            stopping=Stopping(epsilon=None, patience=patience, max_iterations=iterations),
        )


@dataclass(frozen=True)
class RbfCandidate:
    """What is "auto" here is learned by the first fit, and kept for the others."""

    kernel: KernelName | Auto = "auto"
    width: float | dict[str, float] | Auto = "auto"
    smoothing: float | Auto = "auto"
    on_all_points: bool = False

    def spec(self, base: Spec, rows: int, iterations: int | None) -> Spec:
        centers = AllCenters() if self.on_all_points else AutoCenters()
        return replace(
            base,
            model=Rbf(kernel=self.kernel, width=self.width, centers=centers),
            regularizer=Smoothness(strength=self.smoothing),
            stopping=Stopping(),
        )

    @classmethod
    def learned(cls, spec: Spec, *, saw_all_rows: bool) -> "RbfCandidate":
        assert isinstance(spec.model, Rbf)
        assert isinstance(spec.regularizer, Smoothness)
        on_all_points = saw_all_rows and isinstance(spec.model.centers, AllCenters)
        return cls(spec.model.kernel, spec.model.width, spec.regularizer.strength, on_all_points)


Candidate = MlpCandidate | RbfCandidate


def candidate_from_json(values: dict[str, Any]) -> Candidate:
    if "kernel" in values:
        return RbfCandidate(**values)
    return replace(MlpCandidate(**values), hidden=tuple(values["hidden"]))
