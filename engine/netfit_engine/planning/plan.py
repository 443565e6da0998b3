"""Fills in a spec from summaries of the columns, and refuses what can be known to fail."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from netfit_engine.common.arrays import Integers
from netfit_engine.common.errors import SpecError
from netfit_engine.common.notices import Notice, listing, megabytes
from netfit_engine.common.options import given, settled
from netfit_engine.families.base import Resources, Shape
from netfit_engine.families.registry import FAMILIES
from netfit_engine.model.model import Model
from netfit_engine.objective.regularizers import Bayesian
from netfit_engine.planning.decision import Decision
from netfit_engine.planning.examples import Examples
from netfit_engine.planning.networks import Networks, plan_networks, with_usual_model
from netfit_engine.planning.process import with_process
from netfit_engine.planning.roles import Columns, assign_roles, check_treatments
from netfit_engine.planning.search import with_search_settings
from netfit_engine.planning.spec import AutoModel, Blend, Spec
from netfit_engine.preprocess.calendar import MOST_PERIODS, PERIODS
from netfit_engine.preprocess.effects import MOST_EFFECTS
from netfit_engine.preprocess.outliers import far_targets, targets_without_logarithm
from netfit_engine.preprocess.targets import NumericTargets
from netfit_engine.preprocess.treatments import MOST_ONE_HOT, inliers
from netfit_engine.table.columns import (
    ColumnSummary,
    Table,
    as_numbers,
    row_count,
    summarize,
)
from netfit_engine.validation.splits import plan_split

ColumnReader = Callable[[Sequence[str]], Table]


@dataclass(frozen=True)
class Plan:
    """A spec with its choices made, as far as they can be before training."""

    spec: Spec
    memory_bytes: int
    warnings: tuple[Notice, ...] = ()
    networks: Networks | None = None


def plan(
    spec: Spec,
    columns: Sequence[ColumnSummary],
    rows: int,
    *,
    resources: Resources | None = None,
    parent: Model | None = None,
    read: ColumnReader | None = None,
) -> Plan:
    """Planning a planned spec changes nothing. Raises SpecError.

    `read` gives the named columns, and is called only if their summaries do not tell enough.
    """
    resources, by_name = resources or Resources(), {column.name: column for column in columns}
    spec, notices = assign_roles(spec if parent else _with_scaling(spec), by_name, rows, parent)
    check_treatments(spec, by_name)
    table_rows = rows
    rows, groups = _usable_rows_and_groups(spec, by_name, rows, parent, read)
    if isinstance(spec.model, AutoModel):
        spec = with_search_settings(spec, rows, groups, has_parent=parent is not None)
    if of_process := with_process(spec, rows, groups, parent):
        # A process learns all anew, and takes no more from its parent than a start.
        spec, parent = of_process, None
    elif parent is None:
        spec = with_usual_model(spec, rows, groups)
    else:
        spec = _inherit(spec, parent)
        message = "Rows held out here may have trained the init_from model, so scores may flatter."
        notices.append(Notice("parent_saw_rows", message))
    _check_bounded_output(spec, by_name)

    chooses_threshold = spec.decision is not None and spec.decision.needs_rows
    wants_validation = (
        not isinstance(spec.regularizer, Bayesian)
        or isinstance(spec.stopping.patience, int)
        or chooses_threshold
    )
    split, shrunk = plan_split(spec.split, rows, groups, wants_validation=wants_validation)
    spec = replace(spec, split=split)
    if spec.bagging and not (split.validation and spec.ensemble > 1):
        raise SpecError("bagging", "bagging needs an ensemble above 1, and validation rows.")
    searches_by_folds = isinstance(spec.model, AutoModel) and split.folds
    if chooses_threshold and not (split.validation or searches_by_folds):
        message = "A threshold is chosen on validation rows. Set some aside, or give a threshold."
        raise SpecError("decision", message)

    shape = _shape(spec, by_name, rows, parent)
    # Beside the table: the encoded rows with their targets, and what splits and scores them.
    for_each_row = shape.inputs + 6 * shape.outputs + 8
    data_bytes = 8 * (table_rows * len(spec.columns) + rows * for_each_row)
    if data_bytes > resources.memory_bytes:
        raise SpecError(
            "features",
            f"{rows:,} rows of {shape.inputs:,} inputs need about {megabytes(data_bytes)}, and the "
            f"memory limit is {megabytes(resources.memory_bytes)}. Use fewer features or rows.",
        )
    _check_logarithms(spec, by_name, parent, read)
    if isinstance(spec.model, AutoModel):
        # Each candidate is planned when its turn comes, and passed over if it is too large.
        return Plan(spec, data_bytes, (*notices, *shrunk))
    left = replace(resources, memory_bytes=resources.memory_bytes - data_bytes)
    spec, networks = plan_networks(spec, shape, left, parent)
    warnings = (*notices, *shrunk, *networks.warnings)
    return Plan(spec, data_bytes + networks.memory_bytes, warnings, networks)


def plan_for_table(spec: Spec, table: Table, resources: Resources, parent: Model | None) -> Plan:
    summaries = [summarize(name, column) for name, column in table.items()]
    rows = row_count(table)
    return plan(spec, summaries, rows, resources=resources, parent=parent, read=lambda _: table)


def _usable_rows_and_groups(
    spec: Spec, columns: Columns, rows: int, parent: Model | None, read: ColumnReader | None
) -> tuple[int, int | None]:
    """How many rows have a target and a weight, and in how many groups they must stay."""
    group = None if spec.split.column is None else columns[spec.split.column]
    gaps = [columns[name].missing for name in spec.targets]
    needs_rows = (
        sum(gaps) > max(gaps)
        or (group is not None and any(gaps))
        or (spec.sample_weight is not None and columns[spec.sample_weight].min == 0)
        or isinstance(spec.class_weight, dict)
        or spec.decision is not None
        or (parent is not None and parent.classes is not None)
    )
    rows -= max(gaps)
    if read is not None and needs_rows:
        no_inputs = replace(spec, features=())
        examples = Examples.gather(read(no_inputs.columns), no_inputs, parent, None)[0]
        rows, group = len(examples), group and summarize(group.name, examples.table[group.name])
    # The rows with an empty cell are one more group.
    return rows, None if group is None else group.distinct + (group.missing > 0)


def _with_scaling(spec: Spec) -> Spec:
    family = FAMILIES.get(spec.model.type)
    is_plain = (
        family is not None and not spec.transforms and family.needs_plain_scaling(spec.network)
    )
    return replace(spec, scaling=given(spec.scaling, "standard")) if is_plain else spec


def _inherit(spec: Spec, parent: Model) -> Spec:
    counts = Counter(member.network.family for member in parent.members)
    # Trimming is of this job's rows, and no part of the model.
    reshapes = any(
        name not in spec.targets or treatment == "log"
        for name, treatment in (spec.transforms or {}).items()
    )
    is_set = {
        "scaling": spec.scaling != "auto",
        "transforms": reshapes,
        "extrapolation": spec.extrapolation != "auto",
    }
    if fixed := next((name for name in is_set if is_set[name]), None):
        raise SpecError(fixed, f"init_from fixes the {fixed}. Leave {fixed} out.")
    if spec.decision is None and (kept := parent.threshold):
        spec = replace(spec, decision=Decision(positive=kept.positive, threshold=kept.probability))
    if spec.model == Blend() and len(counts) == 1:
        spec = replace(spec, model=FAMILIES[next(iter(counts))].options())
    members = len(parent.members) if spec.model == Blend() else counts[spec.model.type]
    if not members:
        raise SpecError(
            "model.type", f"init_from fixes it at {' and '.join(counts)}. Leave model out."
        )
    if spec.ensemble not in (1, members):
        raise SpecError("ensemble", f"init_from fixes it at {members}. Leave it out.")
    return replace(spec, ensemble=members)


def _check_logarithms(
    spec: Spec, columns: Columns, parent: Model | None, read: ColumnReader | None
) -> None:
    """By the values that the default goes by, so that a finished job's spec is never refused."""
    logged = [name for name in spec.transforms or () if spec.treatment(name) == "log"]
    if parent is not None and isinstance(parent.output, NumericTargets):
        logged = list(parent.output.logged)
    doubted = [name for name in logged if (columns[name].min or 0) <= 0]
    if doubted and read is not None:
        examples = Examples.gather(read(spec.columns), spec, parent, None)[0]
        train = examples.row_order().divide(spec.split).train
        doubted = [name for name in doubted if not _is_positive(examples, name, train)]
    if not doubted:
        return
    need = f"log needs all of {listing(doubted[:1])} above 0"
    if parent is not None:
        raise SpecError("init_from", f"That model's {need}. Leave init_from out.")
    instead = "the loss poisson" if doubted[0] in spec.targets else "asinh"
    raise SpecError("transforms", f"{need}. Use {instead}.")


def _is_positive(examples: Examples, name: str, train: Integers) -> bool:
    """Outliers do not count, since an input's are clipped and a target's are left out."""
    values = as_numbers(examples.table[name])
    if name in examples.spec.targets:
        is_left_out = targets_without_logarithm(values, train)
        is_left_out |= far_targets(values, train) & (examples.spec.scaling == "auto")
        return bool(((values > 0) | is_left_out)[train].all())
    return bool((inliers(values[train][~np.isnan(values[train])]) > 0).all())


def _check_bounded_output(spec: Spec, columns: Columns) -> None:
    if spec.scaling == "none" and spec.task == "regression" and (limits := spec.output_limits):
        low, high = limits
        for target in (columns[name] for name in spec.targets):
            if (target.min or 0) < low or (target.max or 0) > high:
                raise SpecError(
                    "scaling",
                    f"This output stays between {low:g} and {high:g}, and {listing([target.name])} "
                    "does not. Use the scaling standard, or a linear output.",
                )


def _shape(spec: Spec, columns: Columns, rows: int, parent: Model | None) -> Shape:
    validation, test = settled(spec.split.validation), settled(spec.split.test)
    training_rows = rows - round(validation * rows) - round(test * rows)
    if parent is not None:
        inputs, outputs = parent.encoding.width, parent.output.width
    else:
        is_classifier = spec.task == "classification"
        outputs = columns[spec.targets[0]].distinct if is_classifier else len(spec.targets)
        inputs = sum(_most_inputs(columns[name], spec, outputs) for name in spec.features or ())
    most_rows, types = (
        rows if spec.split.refit else training_rows,
        _feature_types(spec, columns, parent),
    )
    return Shape(training_rows, most_rows, validation > 0, types, inputs, outputs)


def _feature_types(spec: Spec, columns: Columns, parent: Model | None) -> dict[str, str]:
    if parent is not None:
        return {feature.name: feature.type for feature in parent.features}
    names = spec.features or ()
    return {
        name: "categorical" if name in spec.categorical else columns[name].type for name in names
    }


def _most_inputs(column: ColumnSummary, spec: Spec, outputs: int) -> int:
    is_auto = spec.scaling == "auto"
    if column.name in spec.categorical or column.type in ("categorical", "text"):
        usual = "effects" if is_auto and column.distinct > MOST_ONE_HOT else "one_hot"
        if (spec.transforms or {}).get(column.name, usual) == "effects":
            return min(outputs, MOST_EFFECTS) + 1
        return min(column.distinct, MOST_ONE_HOT) + (column.missing > 0)
    periods = 0 if column.type == "numeric" else MOST_PERIODS if is_auto else len(PERIODS)
    return 1 + 2 * periods + (column.missing > 0)
