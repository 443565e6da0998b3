"""Fills in an RBF network's spec, and refuses one that cannot work."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from netfit_engine.common.errors import SpecError
from netfit_engine.common.notices import Notice, listing, megabytes
from netfit_engine.common.options import Automatic, given
from netfit_engine.common.resources import Resources
from netfit_engine.families.base import NetworkPlan, NetworkSpec, Shape
from netfit_engine.families.network import Network
from netfit_engine.families.rbf.kernels import KERNELS
from netfit_engine.families.rbf.network import RbfNetwork
from netfit_engine.families.rbf.options import (
    AllCenters,
    CountedCenters,
    GivenCenters,
    KMeansCenters,
    Rbf,
)
from netfit_engine.families.rbf.sizing import Sizes, largest
from netfit_engine.families.rbf.solving_plan import least_degree, with_optimizer, with_regularizer
from netfit_engine.families.rbf.units import check_amounts
from netfit_engine.optimize.lbfgs import Lbfgs
from netfit_engine.optimize.method import Method

# Beyond this many parameters, factorising their matrix at each step costs more than it saves.
LARGEST_FOR_LM = 3000


def plan(
    spec: NetworkSpec[Rbf], shape: Shape, resources: Resources, parent: Sequence[Network]
) -> NetworkPlan[Rbf]:
    """Plan the fit. Widths, strengths and counts that depend on the data are left to training."""
    spec = spec.with_loss("squared_error")
    if spec.pruning is not None:
        raise SpecError("pruning", "Pruning is for perceptrons. For few centres, use centers ols.")
    networks = [network for network in parent if isinstance(network, RbfNetwork)]
    model = _inherited(spec.model, networks) if networks else _with_kernel(spec.model)
    _check_columns(model, shape.features)
    _check_count(model, shape, inherits=bool(networks))
    asked_optimizer, warnings = spec.optimizer, tuple(_warnings(model, spec.ensemble, networks))
    if _is_width_idle(model):
        model = replace(model, width=1.0)
    spec = with_optimizer(with_regularizer(replace(spec, model=model)))

    sizes = Sizes(spec, shape.most_rows, shape.inputs, shape.outputs)
    count = _count(sizes, resources, networks)
    if isinstance(asked_optimizer, Automatic) and sizes.is_iterative:
        fits = sizes.memory_bytes(count) <= resources.memory_bytes
        if not fits or sizes.parameters(count) > LARGEST_FOR_LM:
            sizes = replace(sizes, spec=(spec := replace(spec, optimizer=Lbfgs())))
    if sizes.memory_bytes(count) > resources.memory_bytes:
        raise _too_large(sizes, count, resources)
    if isinstance(spec.optimizer, Method):
        stopping = spec.stopping.filled(spec.optimizer, has_validation=shape.has_validation)
        spec = replace(spec, stopping=stopping)
    return NetworkPlan(spec, sizes.memory_bytes(count), warnings)


def _with_kernel(model: Rbf) -> Rbf:
    if model.width != "auto" or model.train_centers:
        model = replace(model, kernel=given(model.kernel, "gaussian"))
    if model.kernel != "auto" and KERNELS[model.kernel].scale_free:
        model = replace(model, width=given(model.width, 1.0))
    return replace(model, degree=given(model.degree, 1 if least_degree(model) == 1 else 0))


def _inherited(model: Rbf, parent: list[RbfNetwork]) -> Rbf:
    """Return the options with the parent's kernel and degree.

    Each member keeps its own kernel. If these differ, they must all be positive definite.
    """
    kernels, degrees = {n.kernel for n in parent}, {n.degree for n in parent}
    if len(degrees) > 1 or (
        len(kernels) > 1 and any(KERNELS[k].least_degree >= 0 for k in kernels)
    ):
        raise SpecError("init_from", "That model's members differ too much. Leave init_from out.")
    shape = {"kernel": kernels.pop() if len(kernels) == 1 else "auto", "degree": degrees.pop()}
    for name, value in shape.items():
        if getattr(model, name) not in ("auto", value):
            raise SpecError(f"model.{name}", f"init_from fixes the {name}. Leave it out.")
    count = len(parent[0].centers)
    if isinstance(model.centers, CountedCenters) and model.centers.count not in ("auto", count):
        raise SpecError("model.centers.count", f"init_from fixes it at {count}. Leave it out.")
    return replace(model, **shape)  # type: ignore[arg-type]


def _check_columns(model: Rbf, types: Mapping[str, str]) -> None:
    features = list(types)
    wanted = f"the {len(features)} features, {listing(features)}"
    if isinstance(model.width, dict) and model.width.keys() != set(features):
        odd = sorted(model.width.keys() ^ set(features))
        raise SpecError("model.width", f"Give a width for each of {wanted}. See {listing(odd)}.")
    points = model.centers.points if isinstance(model.centers, GivenCenters) else ()
    for index, point in enumerate(points):
        if len(point) != len(features) or (isinstance(point, dict) and point.keys() != {*features}):
            raise SpecError(
                "model.centers.points", f"Point {index} must have one value for each of {wanted}."
            )
    check_amounts(points, types)


def _check_count(model: Rbf, shape: Shape, *, inherits: bool) -> None:
    count = given(model.centers.count, 0) if isinstance(model.centers, CountedCenters) else 0
    if count > shape.rows and not inherits:
        raise SpecError(
            "model.centers.count",
            f"There are only {shape.rows:,} training rows for {count:,} centres. Lower `count`, "
            "hold out fewer rows, or use centers all.",
        )


def _is_width_idle(model: Rbf) -> bool:
    is_scale_free = model.kernel != "auto" and KERNELS[model.kernel].scale_free
    return is_scale_free and isinstance(model.width, float | int) and model.width != 1


def _warnings(model: Rbf, ensemble: int, parent: list[RbfNetwork]) -> Iterator[Notice]:
    if _is_width_idle(model):
        yield Notice(
            "width_unused",
            f"The kernel {model.kernel} has no width, so it was set to 1. A map by column "
            "stretches the inputs against each other.",
        )
    if ensemble > 1 and not parent and model.centers.type not in ("kmeans", "random"):
        yield Notice(
            "members_alike",
            "Members with the same centres differ little or not at all. For an ensemble that "
            "helps, use centers random or kmeans.",
        )


def _count(sizes: Sizes, resources: Resources, parent: list[RbfNetwork]) -> int:
    """Return the largest number of centres that training may use."""
    centers = sizes.model.centers
    if isinstance(centers, AllCenters):
        return sizes.points
    if isinstance(centers, GivenCenters):
        return len(centers.points)
    if parent:
        return max(len(network.centers) for network in parent)
    if isinstance(centers, CountedCenters) and centers.count != "auto":
        return centers.count
    return sizes.usual_count(resources.memory_bytes)


def _too_large(sizes: Sizes, count: int, resources: Resources) -> SpecError:
    spec, limit = sizes.spec, resources.memory_bytes
    problem = (
        f"{count:,} centres need about {megabytes(sizes.memory_bytes(count))} with the optimizer "
        f"{spec.optimizer.type}, and the memory limit leaves {megabytes(limit)}."
    )
    reduced = replace(
        sizes, spec=replace(spec, model=replace(sizes.model, centers=KMeansCenters()))
    )
    most = largest(lambda count: reduced.memory_bytes(count) <= limit, min(count, sizes.points) - 1)
    if not most:
        return SpecError("model", f"{problem} Use fewer rows or features, or the model mlp.")
    return SpecError(
        "model.centers",
        f"{problem} Use centers kmeans with a count of at most {most:,}, or leave `centers` out.",
    )
