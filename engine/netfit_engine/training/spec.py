"""A spec says what to train and how. Planning replaces each "auto" in it by a choice."""

from dataclasses import dataclass, field, replace
from typing import Literal

from netfit_engine.common.errors import SpecError
from netfit_engine.common.options import Auto, Options, choice, given, option, settled
from netfit_engine.families.mlp.options import Mlp, Pruning
from netfit_engine.families.rbf.options import Direct, Rbf, Smoothness
from netfit_engine.objective.regularizers import (
    Bayesian,
    NoRegularizer,
    WeightDecay,
    WeightElimination,
)
from netfit_engine.optimize.methods import AnyMethod
from netfit_engine.optimize.stopping import Rules
from netfit_engine.search.options import AutoModel

Scaling = Literal["standard", "minmax", "none"]
TaskName = Literal["regression", "classification"]
LossName = Literal["squared_error", "huber", "cross_entropy"]
USUAL_EPSILON = 1e-6


@dataclass(frozen=True, kw_only=True)
class Automatic(Options):
    """Left to netfit."""

    type: Literal["auto"] = "auto"


@dataclass(frozen=True, kw_only=True)
class Stopping(Options):
    """The first rule that is met ends training. Null turns a rule off."""

    epsilon: float | Auto | None = option(
        "auto", "Stop when the gradient's norm is at most this share of the first one.", ge=0, lt=1
    )
    gradient_norm: float | None = option(None, "Stop when the gradient is this small.", ge=0)
    cost: float | None = option(None, "Stop when the cost, penalty included, is this low.", ge=0)
    patience: int | Auto | None = option(
        "auto", "Stop after this many iterations with no better validation cost.", ge=1, le=10**9
    )
    max_iterations: int | Auto | None = option(
        "auto", "The most accepted steps, or epochs, for each network.", ge=0, le=10**9
    )
    max_seconds: float | None = option(None, "The most time for all of the training.", gt=0)

    def filled(self, method: AnyMethod, *, has_validation: bool) -> "Stopping":
        """These rules with the defaults that suit an iterative method."""
        if isinstance(self.patience, int) and not has_validation:
            raise SpecError(
                "stopping.patience",
                "patience watches the validation rows, and there are none. "
                "Set split.validation above 0, or leave patience out.",
            )
        return replace(
            self,
            epsilon=given(self.epsilon, USUAL_EPSILON),
            patience=given(self.patience, method.usual_patience if has_validation else None),
            max_iterations=given(self.max_iterations, method.usual_iterations),
        )

    def rules(self) -> Rules:
        return Rules(**{name: settled(value) for name, value in vars(self).items()})


@dataclass(frozen=True, kw_only=True)
class ByGroup(Options):
    group: str = field(metadata={"description": "Rows equal in this column stay in one part."})


@dataclass(frozen=True, kw_only=True)
class Split(Options):
    """Validation rows stop training and choose settings. Test rows only score and calibrate."""

    validation: float | Auto = option("auto", "The share of validation rows: 0.15.", ge=0, lt=1)
    test: float | Auto = option("auto", "The share of test rows: 0.15.", ge=0, lt=1)
    by: Literal["random", "order"] | ByGroup = option(
        "random", "`random` is stratified for classes; `order` holds out the last rows."
    )
    folds: int | None = option(
        None, "Also cross-validate over this many folds of all but the test rows.", ge=2, le=100
    )
    refit: bool = option(False, "After scoring, train again on all rows.")


AnyOptimizer = Automatic | AnyMethod | Direct
AnyRegularizer = Automatic | NoRegularizer | WeightDecay | WeightElimination | Bayesian | Smoothness


@dataclass(frozen=True, kw_only=True)
class Spec(Options):
    target: str | tuple[str, ...] = field(
        metadata={"description": "The column to predict, or a list of numeric columns."}
    )
    features: tuple[str, ...] | None = option(
        None, "The inputs. By default all other columns but text, dates and constant ones."
    )
    exclude: tuple[str, ...] = option((), "Columns to leave out of the inputs.")
    categorical: tuple[str, ...] = option((), "Columns whose values are labels, not amounts.")
    task: TaskName | Auto = option(
        "auto", "By default labels, and a numeric target of only 0 and 1, are classified."
    )
    sample_weight: str | None = option(None, "A column of row weights.")
    class_weight: Literal["balanced"] | dict[str, float] | None = option(
        None, "`balanced`, or a weight for each class named; the others weigh 1.", gt=0, le=1e12
    )
    scaling: Scaling | Auto = option("auto", "For inputs and numeric targets: `standard`.")
    model: Mlp | Rbf | AutoModel = choice(Mlp(), "The kind of network, or a search for the best.")
    loss: LossName | Auto = option("auto", "What training minimises. By default it suits the task.")
    huber_delta: float | None = option(
        None, "The error, in scaled units, from which `huber` grows linearly: 0.1.", ge=1e-9
    )
    optimizer: AnyOptimizer = choice(Automatic(), "How the weights are found.")
    regularizer: AnyRegularizer = choice(Automatic(), "The penalty on the weights.")
    pruning: Pruning | None = option(None, "Remove small weights from a perceptron.")
    stopping: Stopping = option(Stopping(), "When training ends.")
    split: Split = option(Split(), "Which rows are held out.")
    ensemble: int = option(1, "How many networks to train and average.", ge=1, le=100)
    precision: Literal["mixed", "double"] = option(
        "mixed", "`mixed` trains in float32 where that does no harm. Predictions are float64."
    )
    seed: int = option(0, "The same seed gives the same weights.", ge=0, le=2**63 - 1)

    @property
    def targets(self) -> tuple[str, ...]:
        return (self.target,) if isinstance(self.target, str) else tuple(self.target)

    @property
    def columns(self) -> tuple[str, ...]:
        """Every column that training reads, once planning has listed the features."""
        group = self.split.by.group if isinstance(self.split.by, ByGroup) else None
        named = (*(self.features or ()), *self.targets, self.sample_weight, group)
        return tuple(dict.fromkeys(name for name in named if name is not None))
