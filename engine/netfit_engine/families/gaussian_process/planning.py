"""Fills in the spec of a Gaussian process, and refuses what it cannot honour."""

from collections.abc import Sequence
from dataclasses import replace

from netfit_engine.common.errors import SpecError
from netfit_engine.common.notices import listing, megabytes
from netfit_engine.common.options import Automatic
from netfit_engine.common.resources import Resources
from netfit_engine.families.base import NetworkPlan, NetworkSpec, Shape
from netfit_engine.families.gaussian_process.network import MOST_NUMBERS
from netfit_engine.families.network import Network
from netfit_engine.families.rbf.kernels import KERNELS
from netfit_engine.families.rbf.options import Direct, Rbf, Smoothness
from netfit_engine.optimize.stopping import Stopping

# How many M × M matrices one search holds, and how many the fits of each target keep.
WORKING_MATRICES, KEPT_MATRICES = 40, 14


def plan(
    spec: NetworkSpec[Rbf], shape: Shape, resources: Resources, parent: Sequence[Network]
) -> NetworkPlan[Rbf]:
    spec, model = spec.with_loss("squared_error"), spec.model
    rules = {name: None for name in vars(Stopping()) if name != "max_seconds"}
    is_honoured = {
        "task": spec.task == "regression",
        "loss": spec.loss == "squared_error",
        "model.centers": model.centers.type in ("auto", "all"),
        "model.width": model.width == "auto",
        "model.degree": model.degree == "auto",
        "model.train_centers": not model.train_centers,
        "optimizer": isinstance(spec.optimizer, Automatic | Direct),
        "regularizer": spec.regularizer in (Automatic(), Smoothness()),
        "pruning": spec.pruning is None,
        "ensemble": spec.ensemble == 1,
        **{f"stopping.{name}": getattr(spec.stopping, name) in ("auto", None) for name in rules},
    }
    if field := next((name for name, holds in is_honoured.items() if not holds), None):
        raise SpecError(
            field,
            f"gaussian_process fits numeric targets by the evidence alone, and cannot work with "
            f"this {field}. Leave out one of the two.",
        )
    kernels = [name for name, kernel in KERNELS.items() if kernel.least_degree < 0]
    if model.kernel not in ("auto", *kernels):
        raise SpecError("model.kernel", f"A Gaussian process needs one of {listing(kernels)}.")
    size = shape.most_rows**2
    memory = 8 * size * (WORKING_MATRICES + KEPT_MATRICES * shape.outputs)
    if size * shape.outputs > MOST_NUMBERS or memory > resources.memory_bytes:
        raise SpecError(
            "model.gaussian_process",
            f"The targets times the square of the rows may be at most {MOST_NUMBERS:,}, within the "
            f"memory limit. These {shape.most_rows:,} rows need about {megabytes(memory)}. Leave "
            "gaussian_process out.",
        )
    stopping = replace(spec.stopping, **rules)
    planned = replace(spec, optimizer=Direct(), regularizer=Smoothness(), stopping=stopping)
    return NetworkPlan(planned, memory)
