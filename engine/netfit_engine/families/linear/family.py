"""Linear models as a `Family`. Their networks are perceptrons with no hidden layer."""

from collections.abc import Sequence
from dataclasses import replace

from netfit_engine.common.errors import SpecError
from netfit_engine.common.notices import megabytes
from netfit_engine.common.options import Automatic
from netfit_engine.common.resources import Resources
from netfit_engine.defaults import ROWS_FOR_RIDGE, ROWS_FOR_SPARSE
from netfit_engine.families.base import OPERATIONS_PER_SECOND, NetworkPlan, NetworkSpec, Shape
from netfit_engine.families.family import Family
from netfit_engine.families.linear import fitting
from netfit_engine.families.linear.options import Linear
from netfit_engine.families.network import Network
from netfit_engine.objective.losses import LossName
from netfit_engine.optimize.stopping import Stopping

# About how many steps a path through all strengths takes, by least squares and for classes.
STEPS = {"ridge": 40, "sparse": 600}
LOGISTIC_STEPS = 600


class LinearFamily(Family[Linear]):
    default = Linear()
    gains_from_ensemble = False
    fit = staticmethod(fitting.fit)

    def plan(
        self,
        spec: NetworkSpec[Linear],
        shape: Shape,
        resources: Resources,
        parent: Sequence[Network],
    ) -> NetworkPlan[Linear]:
        loss: LossName = "cross_entropy" if spec.task == "classification" else "squared_error"
        is_set = {
            "loss": spec.loss not in ("auto", loss),
            "optimizer": spec.optimizer != Automatic(),
            "regularizer": spec.regularizer != Automatic(),
            "pruning": spec.pruning is not None,
            "stopping": replace(spec.stopping, max_seconds=None) != Stopping(),
        }
        if field := next((name for name in is_set if is_set[name]), None):
            message = f"A linear model takes no {field}. Use the model mlp with an empty `hidden`."
            raise SpecError(field, message)
        # The rows are copied for each fold, beside one Gram matrix and its eigenvectors.
        numbers = fitting.fold_count(shape.rows) * shape.most_rows + min(shape.inputs, shape.rows)
        memory = 3 * 8 * shape.inputs * numbers
        if memory > resources.memory_bytes:
            raise SpecError(
                "model.type",
                f"This linear model needs about {megabytes(memory)}, and the memory limit leaves "
                f"{megabytes(resources.memory_bytes)}. Use the model mlp with an empty `hidden`.",
            )
        return NetworkPlan(spec.with_loss(loss), memory)

    def needs_plain_scaling(self, spec: NetworkSpec[Linear]) -> bool:
        """A linear model is to be linear in the columns themselves."""
        return True

    def candidates(self, spec: NetworkSpec[Linear], shape: Shape) -> list[NetworkSpec[Linear]]:
        forms = {ROWS_FOR_RIDGE: Linear(), ROWS_FOR_SPARSE: Linear(penalty="sparse")}
        suited = (form for rows, form in forms.items() if shape.rows < rows * shape.inputs)
        return list(map(spec.for_direct_solve, suited))

    def seconds(self, spec: NetworkSpec[Linear], shape: Shape) -> float:
        cells, rank = shape.rows * shape.inputs, min(shape.rows, shape.inputs)
        steps = max(STEPS[spec.model.penalty], LOGISTIC_STEPS * shape.has_classes)
        one_path = 4 * cells * rank + 10 * rank**3 + steps * (8 * cells * shape.outputs + 5e5)
        return (1 + fitting.fold_count(shape.rows)) / 2 * one_path / OPERATIONS_PER_SECOND
