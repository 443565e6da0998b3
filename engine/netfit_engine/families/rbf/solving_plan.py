"""Chooses an RBF job's optimizer and regularizer, and refuses combinations that cannot work."""

from dataclasses import replace

from netfit_engine.common.errors import SpecError
from netfit_engine.common.options import Automatic, Choice, settled
from netfit_engine.families.base import NetworkSpec
from netfit_engine.families.rbf.kernels import KERNELS
from netfit_engine.families.rbf.options import Direct, OlsCenters, Rbf, Smoothness
from netfit_engine.objective.regularizers import (
    Bayesian,
    NoRegularizer,
    WeightDecay,
    WeightElimination,
)
from netfit_engine.optimize.levenberg_marquardt import LevenbergMarquardt
from netfit_engine.optimize.newton import Newton

# The default where the smoothness penalty cannot be used. It is enough to keep the weights modest,
# and too little to bias a fit.
LIGHT_DECAY = WeightDecay(strength=1e-8)


def least_degree(model: Rbf) -> int:
    return -1 if model.kernel == "auto" else KERNELS[model.kernel].least_degree


def with_regularizer(spec: NetworkSpec[Rbf]) -> NetworkSpec[Rbf]:
    regularizer: Choice = spec.regularizer
    obstacle = _against_smoothness(spec, spec.model)
    ends_at_cost = isinstance(spec.model.centers, OlsCenters) and spec.stopping.cost is not None
    match regularizer:
        case Automatic():
            regularizer = LIGHT_DECAY if obstacle else Smoothness()
            return replace(spec, regularizer=NoRegularizer() if ends_at_cost else regularizer)
        case Smoothness() if obstacle:
            raise SpecError("regularizer.type", f"{obstacle}, or use weight_decay.")
        case Smoothness(strength="auto") if ends_at_cost:
            raise SpecError(
                "regularizer.strength",
                "stopping.cost includes the penalty, so selection needs its strength. Give one.",
            )
        case WeightDecay(strength=[strength]):
            return replace(spec, regularizer=WeightDecay(strength=strength))
        case WeightDecay(strength=[*_]):
            raise SpecError(
                "regularizer.strength", "An RBF network has one layer: give one number."
            )
        case Bayesian(groups="input"):
            raise SpecError(
                "regularizer.groups", "Learned widths already mute inputs. Leave `groups` out."
            )
    return spec


def with_optimizer(spec: NetworkSpec[Rbf]) -> NetworkSpec[Rbf]:
    """Choose the optimizer. An iterative one is Levenberg-Marquardt until the sizes are known."""
    reason = _why_iterative(spec)
    if isinstance(spec.optimizer, Direct) and reason:
        raise SpecError(
            reason[0],
            f"direct solves one linear system, and so cannot honour {reason[1]}. Leave that out, "
            "or use the optimizer levenberg_marquardt.",
        )
    if isinstance(spec.optimizer, Automatic):
        spec = replace(spec, optimizer=LevenbergMarquardt() if reason else Direct())
    if not isinstance(spec.optimizer, Direct):
        return spec
    unset = {name: None for name, value in vars(spec.stopping).items() if value == "auto"}
    return replace(spec, stopping=replace(spec.stopping, **unset))


def _against_smoothness(spec: NetworkSpec[Rbf], model: Rbf) -> str | None:
    least = least_degree(model)
    if settled(model.degree) < least:
        return f"smoothness under the kernel {model.kernel} needs a degree of {least}. Set that"
    if least >= 0 and isinstance(model.centers, OlsCenters):
        return f"Centers ols cannot keep {model.kernel} smooth. Choose a kernel such as matern32"
    if least == 1 and model.train_centers:
        return f"Moving centres cannot keep {model.kernel} smooth. Choose a kernel such as matern32"
    if model.train_centers and isinstance(spec.optimizer, Newton):
        return "newton cannot move centres under smoothness. Choose levenberg_marquardt"
    return None


def _why_iterative(spec: NetworkSpec[Rbf]) -> tuple[str, str] | None:
    """Return the first field that rules out a direct solve, and its name for use in a message."""
    stopping = spec.stopping
    rules = {
        "epsilon": stopping.epsilon not in ("auto", None),
        "gradient_norm": stopping.gradient_norm is not None,
        "patience": stopping.patience not in ("auto", None),
        "cost": stopping.cost is not None and not isinstance(spec.model.centers, OlsCenters),
        "max_iterations": stopping.max_iterations == 0,
    }
    if spec.model.train_centers:
        return "model.train_centers", "train_centers"
    if spec.loss != "squared_error":
        return "loss", f"the loss {spec.loss}"
    if isinstance(spec.regularizer, Bayesian | WeightElimination):
        return "regularizer.type", f"the regularizer {spec.regularizer.type}"
    return next(((f"stopping.{name}",) * 2 for name, is_set in rules.items() if is_set), None)
