"""Plans the networks of a job: those that it names, a blend's candidates, or a parent's."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from netfit_engine.common.errors import SpecError
from netfit_engine.common.notices import listing, megabytes
from netfit_engine.common.options import given
from netfit_engine.common.resources import Resources
from netfit_engine.defaults import BUDGET_FITS, BUDGET_SECONDS
from netfit_engine.families.base import NetworkPlan, NetworkSpec, Shape
from netfit_engine.families.network import GaussianProcess
from netfit_engine.families.registry import FAMILIES, UNIVERSAL, family_of
from netfit_engine.model.member import Member
from netfit_engine.model.model import Model
from netfit_engine.objective.losses import LOG_LINKED
from netfit_engine.optimize.stopping import Stopping
from netfit_engine.planning.spec import Blend, Spec


def plan_network(
    network: NetworkSpec[Any], shape: Shape, resources: Resources, starts: Sequence[Member] = ()
) -> NetworkPlan[Any]:
    """Fill in one network's spec. `starts` are a parent's members that it is to continue."""
    if starts:
        is_linked = starts[0].link == "log"
        if is_linked:
            network = replace(network, loss=given(network.loss, "poisson"))
        if any((start.link == "log") != (network.loss in LOG_LINKED) for start in starts):
            had = "one of poisson and gamma" if is_linked else "neither poisson nor gamma"
            raise SpecError("loss", f"The init_from model needs {had}. Leave `loss` out.")
    family = family_of(network.model)
    for_rows = shape.most_rows * family.row_bytes(network, shape)
    left = memory_left(resources, for_rows, shape)
    planned = family.plan(network, shape, left, [start.network for start in starts])
    return replace(planned, memory_bytes=planned.memory_bytes + for_rows)


def memory_left(resources: Resources, for_rows: int, shape: Shape) -> Resources:
    """Return the resources less the memory for some form of the rows, or raise SpecError."""
    if for_rows > resources.memory_bytes:
        raise SpecError(
            "features",
            f"{shape.most_rows:,} rows of {shape.inputs:,} inputs need about "
            f"{megabytes(for_rows)}, and the memory limit leaves "
            f"{megabytes(resources.memory_bytes)}. Use fewer features or rows.",
        )
    return replace(resources, memory_bytes=resources.memory_bytes - for_rows)


def as_allowed(network: NetworkSpec[Any], spec: Spec) -> NetworkSpec[Any]:
    """Return the network as the job may train it, or raise SpecError."""
    if spec.monotone and not family_of(network.model).can_be_monotone:
        message = "Only a wide network can guarantee `monotone`. Leave `model` out, or choose wide."
        raise SpecError("monotone", message)
    if not spec.private:
        return network
    if (allowed := family_of(network.model).without_rows(network)) is None:
        raise SpecError(
            "private",
            "A Gaussian process holds its training rows, and so do centres other than kmeans. "
            "Choose another model, or leave `private` out.",
        )
    return allowed


def plan_candidates(
    spec: Spec, shape: Shape, resources: Resources, required: Sequence[str] = ()
) -> list[NetworkPlan[Any]]:
    """Return the candidates of a blend that can be trained as the job asks, within the budget.

    A family that the job lists, or that is `required`, enters at least its cheapest candidate.
    """
    listed = spec.model.networks if isinstance(spec.model, Blend) else "auto"
    if unknown := [name for name in given(listed, ()) if name not in FAMILIES]:
        message = f"{listing(unknown)} is not among {listing(list(FAMILIES))}."
        raise SpecError("model.networks", message)
    required, budget = (*required, *given(listed, ())), _budget(spec, shape)
    shape = replace(shape, is_monotone=bool(spec.monotone))
    plans: list[NetworkPlan[Any]] = []
    refusal = SpecError("model.networks", "List at least one family.")
    for name, family in FAMILIES.items():
        if listed != "auto" and name not in required:
            continue
        network = replace(spec.network, model=family.default)
        # The families that gain nothing from an ensemble are solved without iterations.
        plain = network if family.gains_from_ensemble else network.for_direct_solve(family.default)
        candidates = family.candidates(network, shape) or [plain] * (name in required)
        try:
            own = [plan_network(as_allowed(one, spec), shape, resources) for one in candidates]
        except SpecError as error:
            if name in required:
                raise
            refusal = error
            continue
        costs = [family.seconds(one.spec, shape) for one in own]
        most = max(budget, min(costs, default=0)) if name in (*required, UNIVERSAL) else budget
        admitted = {repr(one.spec): one for one, c in zip(own, costs, strict=True) if c <= most}
        plans += admitted.values()
        shape = replace(
            shape, has_process=shape.has_process or bool(family.cross_validates and admitted)
        )
    if not plans:
        raise refusal
    return plans


def plan_continued(
    spec: Spec, shape: Shape, resources: Resources, parent: Model
) -> list[tuple[NetworkPlan[Any], Member]]:
    """Return a plan for each member of the parent that can be trained further as the job asks."""
    if spec.private and parent.training_rows_held:
        message = "The init_from model holds training rows. Leave out `private` or init_from."
        raise SpecError("private", message)
    members = [
        replace(one, network=one.network.as_one_kernel())
        if isinstance(one.network, GaussianProcess)
        else one
        for one in parent.members
    ]
    if not spec.mixes:
        starts = [one for one in members if one.network.family == spec.model.type]
        planned = plan_network(as_allowed(spec.network, spec), shape, resources, starts)
        return [(planned, start) for start in starts]
    plans, refusals = [], []
    for member in members:
        network = replace(spec.network, model=FAMILIES[member.network.family].default)
        try:
            plans.append((plan_network(network, shape, resources, [member]), member))
        except SpecError as refusal:
            refusals.append(refusal)
    if not plans:
        raise refusals[0]
    return plans


def _budget(spec: Spec, shape: Shape) -> float:
    """Return the seconds that one fit may take. The job's other fields do not change them."""
    family, plain = (
        FAMILIES[UNIVERSAL],
        Spec(target=spec.target, task=spec.task, stopping=Stopping()),
    )
    network = replace(plain.network, model=family.default)
    planned = plan_network(network, shape, Resources(memory_bytes=2**62)).spec
    return max(BUDGET_SECONDS * len(spec.targets), BUDGET_FITS * family.seconds(planned, shape))
