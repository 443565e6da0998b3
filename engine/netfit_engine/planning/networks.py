"""Plans the networks of a model: those that a spec names, those of a blend, or a parent's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from netfit_engine.common.errors import SpecError
from netfit_engine.common.notices import Notice, listing
from netfit_engine.common.options import given
from netfit_engine.families.base import NetworkPlan, NetworkSpec, Resources, Shape
from netfit_engine.families.registry import FAMILIES, PROCESS_BLEND
from netfit_engine.model.member import Member
from netfit_engine.model.model import Model
from netfit_engine.objective.losses import LOG_LINKED
from netfit_engine.planning.process import trains_process
from netfit_engine.planning.spec import OF_ONE_NETWORK, Blend, Spec
from netfit_engine.validation.splits import FEWEST_HELD_OUT, USUAL_SHARE

# A smaller table is left to one perceptron.
ROWS_FOR_BLEND = 600
ROWS_WITHOUT_FOLDS, FOLDS = 130, 5
# From so many rows on, a tenth of them is enough to validate, and to test.
SMALLER_SHARE, ROWS_FOR_SMALLER_SHARE = 0.1, (2000, 5000)
# The most rows for which a blend has so many bags. Two cores share an even number evenly.
BAGS = {200_000: 4, 1_000_000: 2}


@dataclass(frozen=True)
class Networks:
    """With a parent, `starts` has the member that each of the `specs` continues."""

    specs: tuple[NetworkSpec[Any], ...]
    memory_bytes: int
    warnings: tuple[Notice, ...] = ()
    starts: tuple[Member, ...] = ()


def with_usual_model(spec: Spec, rows: int, groups: int | None) -> Spec:
    """A job that names no model keeps its blend only if nothing in it asks for one network."""
    if not isinstance(spec.model, Blend):
        return spec
    validation = given(spec.split.validation, USUAL_SHARE)
    obstacle = spec.first_set(*OF_ONE_NETWORK)
    can_judge = round(validation * rows) >= FEWEST_HELD_OUT
    if spec.model.networks == "auto":
        is_plain = (
            spec.loss in ("auto", *LOG_LINKED) and rows >= ROWS_FOR_BLEND and (groups or rows) >= 10
        )
        if obstacle or not (is_plain and can_judge):
            spec = replace(spec, model=FAMILIES[next(iter(FAMILIES))].options())
            return spec if obstacle else _with_folds(spec, rows, groups)
    elif field := obstacle or (None if can_judge else "split.validation"):
        raise SpecError(
            field, f"A blend cannot work with this {field}. Leave it out, or name a model."
        )
    usual = (SMALLER_SHARE if rows >= least else USUAL_SHARE for least in ROWS_FOR_SMALLER_SHARE)
    validation, test = map(given, (spec.split.validation, spec.split.test), usual)
    return replace(spec, split=replace(spec.split, validation=validation, test=test))


def _with_folds(spec: Spec, rows: int, groups: int | None) -> Spec:
    """A small table's test rows are too few for intervals, which the folds' errors make up for."""
    is_usual = spec.split.folds is None and spec.split.test == "auto"
    if is_usual and rows < ROWS_WITHOUT_FOLDS and (groups or rows) >= 2 * FOLDS:
        return replace(spec, split=replace(spec.split, folds=FOLDS))
    return spec


def bag_count(spec: Spec, rows: int) -> int:
    if isinstance(spec.model, Blend) and not trains_process(spec):
        return next((count for most, count in BAGS.items() if rows < most), 1)
    return spec.ensemble if spec.bagging else 1


def plan_networks(
    spec: Spec, shape: Shape, resources: Resources, parent: Model | None
) -> tuple[Spec, Networks]:
    """Also gives the spec, with what all its networks share filled in."""
    if isinstance(spec.model, Blend) and trains_process(spec):
        return spec, _of_process_blend(spec, shape, resources)
    if parent is not None and isinstance(spec.model, Blend):
        return spec, _continued_blend(spec, shape, resources, parent)
    if isinstance(spec.model, Blend):
        networks = _of_blend(spec, spec.model, shape, resources)
        names = tuple(network.model.type for network in networks.specs)
        return replace(spec, model=Blend(networks=names)), networks
    starts = (
        tuple(m for m in parent.members if m.network.family == spec.model.type) if parent else ()
    )
    planned = _plan(spec.network, shape, resources, starts)
    warnings = (*planned.warnings, *_dropped(parent, starts))
    networks = Networks((planned.spec,) * spec.ensemble, planned.memory_bytes, warnings, starts)
    return spec.with_network(planned.spec), networks


def _plan(
    network: NetworkSpec[Any], shape: Shape, resources: Resources, starts: Sequence[Member] = ()
) -> NetworkPlan[Any]:
    if starts:
        is_linked = starts[0].link == "log"
        network = replace(
            network, loss=given(network.loss, "poisson") if is_linked else network.loss
        )
        if any((start.link == "log") != (network.loss in LOG_LINKED) for start in starts):
            had = "one of poisson and gamma" if is_linked else "neither poisson nor gamma"
            raise SpecError("loss", f"The init_from model needs {had}. Leave loss out.")
    family = FAMILIES[network.model.type]
    return family.plan(network, shape, resources, [start.network for start in starts])


def _of_blend(spec: Spec, model: Blend, shape: Shape, resources: Resources) -> Networks:
    if unknown := [name for name in given(model.networks, ()) if name not in FAMILIES]:
        raise SpecError(
            "model.networks", f"{listing(unknown)} is not among {listing(list(FAMILIES))}."
        )
    plans, refusals = [], []
    for name in dict.fromkeys(given(model.networks, tuple(FAMILIES))):
        family = FAMILIES[name]
        network = family.in_blend(replace(spec.network, model=family.options()), shape)
        try:
            if model.networks != "auto" or family.suits_blend(network, shape):
                plans.append(_plan(network, shape, resources))
        except SpecError as refusal:
            refusals.append(refusal)
    if not plans or (refusals and model.networks != "auto"):
        raise refusals[0] if refusals else SpecError("model.networks", "List at least one family.")
    return Networks(tuple(plan.spec for plan in plans), max(plan.memory_bytes for plan in plans))


def _of_process_blend(spec: Spec, shape: Shape, resources: Resources) -> Networks:
    """The process, and its rival if that suits the table. The rival has validation rows."""
    process, rival = (replace(spec.network, model=model) for model in PROCESS_BLEND)
    plans = [_plan(process, shape, resources)]
    if FAMILIES[rival.model.type].suits_blend(rival, shape):
        plans.append(_plan(rival, replace(shape, has_validation=True), resources))
    return Networks(tuple(plan.spec for plan in plans), max(plan.memory_bytes for plan in plans))


def _continued_blend(spec: Spec, shape: Shape, resources: Resources, parent: Model) -> Networks:
    """Each member by its own family. Those that cannot be trained as the spec asks are dropped."""
    plans, starts, refusals = [], [], []
    for member in parent.members:
        network = replace(spec.network, model=FAMILIES[member.network.family].options())
        try:
            plans.append(_plan(network, shape, resources, [member]))
            starts.append(member)
        except SpecError as refusal:
            refusals.append(refusal)
    if not plans:
        raise refusals[0]
    memory, warnings = max(plan.memory_bytes for plan in plans), _dropped(parent, starts)
    return Networks(tuple(plan.spec for plan in plans), memory, warnings, tuple(starts))


def _dropped(parent: Model | None, kept: Sequence[Member]) -> tuple[Notice, ...]:
    if parent is None or not (count := len(parent.members) - len(kept)):
        return ()
    message = (
        f"{count} of the init_from model's networks cannot be trained as asked, and were dropped."
    )
    return (Notice("members_dropped", message, count=count),)
