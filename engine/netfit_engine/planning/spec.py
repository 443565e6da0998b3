"""A spec says what to train and how. Planning replaces each "auto" in it by a choice."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, Self

from netfit_engine.common.options import Auto, Automatic, Options, choice, given, option
from netfit_engine.families.base import NetworkSpec, TaskName
from netfit_engine.families.registry import AnyModel, AnyOptimizer, AnyRegularizer, family_of
from netfit_engine.model.promises import Bound, Direction
from netfit_engine.objective.losses import LossName
from netfit_engine.objective.regularizers import (
    Pruning,
)
from netfit_engine.optimize.stopping import Stopping
from netfit_engine.planning.decision import Decision
from netfit_engine.preprocess.scaling import Scaling
from netfit_engine.preprocess.treatments import Treatment
from netfit_engine.series.options import Forecast
from netfit_engine.validation.splits import Split

Extrapolation = Literal["level", "trend"]
# Each of these fields says how one network is trained.
OF_ONE_NETWORK = ("optimizer", "regularizer", "pruning", "ensemble", "bagging")
_CORRECTION = "Whether it may add the errors of nearby training rows, where close rows err alike."


@dataclass(frozen=True, kw_only=True)
class Blend(Options):
    """Networks of all families that suit the table, mixed by their out-of-fold loss."""

    type: Literal["blend"] = "blend"
    networks: tuple[str, ...] | Auto = option(
        "auto",
        "The families to try, among `linear`, `gaussian_process`, `mlp`, `rbf` and `wide`. By "
        "default, all that are affordable on the table.",
    )
    correction: bool = option(True, _CORRECTION)


class DefaultModel(Blend):
    """Stands for a job that names no model. It is a blend, unless the job asks for one network."""


@dataclass(frozen=True, kw_only=True)
class AutoModel(Options):
    """The best blend of networks that a search finds in `stopping.max_seconds`: 60 by default."""

    type: Literal["auto"] = "auto"
    correction: bool = option(True, _CORRECTION)


@dataclass(frozen=True, kw_only=True)
class Spec(Options):
    target: str | tuple[str, ...] = field(
        metadata={"description": "The column to predict, or a list of numeric columns."}
    )
    features: tuple[str, ...] | None = option(
        None, "The inputs. By default all other columns but identifiers and constant ones."
    )
    exclude: tuple[str, ...] = option((), "Columns to leave out of the inputs.")
    categorical: tuple[str, ...] = option((), "Columns whose values are labels, not amounts.")
    task: TaskName | Auto = option(
        "auto", "By default labels, and a numeric target of only 0 and 1, are classified."
    )
    forecast: Forecast | None = option(None, "Forecast the target's next steps from its past.")
    sample_weight: str | None = option(None, "A column of row weights.")
    class_weight: Literal["balanced"] | dict[str, float] | None = option(
        None, "`balanced`, or a weight for each class named; the others weigh 1.", gt=0, le=1e12
    )
    decision: Decision | None = option(
        None, "A classifier's threshold for one class. By default the likeliest class is predicted."
    )
    scaling: Scaling | Auto = option(
        "auto", "For inputs and numeric targets. `auto` treats each column by what it holds."
    )
    transforms: dict[str, Treatment] | None = option(
        None, "The treatment of each column named, in place of the one that `scaling` gives it."
    )
    warps: dict[str, float] | None = option(
        None,
        "For each numeric input named, a logarithm with an origin of its own: the log of its slope "
        "at the lowest value over that at the highest. A Gaussian process learns them by default.",
        ge=-20,
        le=20,
    )
    extrapolation: Extrapolation | Auto = option(
        "auto",
        "Beyond the data, `level` off or keep the `trend`. By default noisy tables level off.",
    )
    monotone: dict[str, Direction] | None = option(
        None,
        "For each numeric input named, whether predictions are `increasing` or `decreasing` in it. "
        "This holds for all values of all inputs.",
    )
    bounds: dict[str, Bound] | None = option(
        None, "For each target named, the `min` and `max` that no prediction or interval passes."
    )
    model: AnyModel | Blend | AutoModel = choice(
        DefaultModel(), "The kind of network, a blend, or a search for the best.", usual_type="mlp"
    )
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
    bagging: bool = option(False, "Give each network of the ensemble its own validation rows.")
    private: bool = option(False, "Train only networks that hold none of the training rows.")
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
        named = (*(self.features or ()), *self.targets, self.sample_weight, self.split.column)
        named += tuple(given(self.split.repeats_in or (), ()))
        return tuple(dict.fromkeys(name for name in named if name is not None))

    def first_set(self, *names: str) -> str | None:
        """Return the first of these fields that the job sets."""
        default = Spec(target=self.target)
        return next((name for name in names if getattr(self, name) != getattr(default, name)), None)

    @property
    def first_rule(self) -> str | None:
        """The first stopping rule that the job sets, other than a limit on time."""
        rules = vars(replace(self.stopping, max_seconds=None)).items()
        return next((f"stopping.{k}" for k, rule in rules if rule != getattr(Stopping, k)), None)

    def treatment(self, column: str) -> Treatment:
        return (self.transforms or {}).get(column, "none")

    def treating(self, columns: Iterable[str], treatment: Treatment) -> Self:
        """Return the spec with this treatment for each of the columns."""
        added = dict.fromkeys(columns, treatment)
        return replace(self, transforms=(self.transforms or {}) | added) if added else self

    @property
    def names_inputs(self) -> bool:
        """Whether its network's options give a value for each input, so that those are fixed."""
        return not self.mixes and family_of(self.model).names_inputs(self.model)

    @property
    def output_limits(self) -> tuple[float, float] | None:
        return None if self.mixes else family_of(self.model).output_limits(self.model)

    @property
    def mixes(self) -> bool:
        """Whether the model is a mix of several families."""
        return isinstance(self.model, Blend | AutoModel)

    @property
    def network(self) -> NetworkSpec[Any]:
        return NetworkSpec(**{one.name: getattr(self, one.name) for one in fields(NetworkSpec)})

    def with_network(self, network: NetworkSpec[Any]) -> Self:
        return replace(self, **vars(network))
