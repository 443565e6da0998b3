"""Fills in a spec from summaries of the columns, and refuses what can be known to fail."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from netfit_engine.common.errors import SpecError
from netfit_engine.common.notices import Notice, listing, megabytes
from netfit_engine.common.options import given, settled
from netfit_engine.data.features import CALENDAR_PERIODS, MOST_CATEGORIES
from netfit_engine.data.table import ColumnSummary, Table, row_count, summarize
from netfit_engine.families.base import Resources, Shape
from netfit_engine.families.registry import FAMILIES
from netfit_engine.model.model import Model
from netfit_engine.objective.regularizers import Bayesian
from netfit_engine.training.examples import Examples
from netfit_engine.training.roles import Columns, assign_roles
from netfit_engine.training.search_planning import with_search_settings
from netfit_engine.training.spec import AutoModel, Spec
from netfit_engine.training.splits import ByGroup, plan_split

ColumnReader = Callable[[Sequence[str]], Table]


@dataclass(frozen=True)
class Plan:
    """A spec with its choices made, as far as they can be before training."""

    spec: Spec
    memory_bytes: int
    warnings: tuple[Notice, ...] = ()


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
    spec, notices = assign_roles(spec, by_name, parent)
    table_rows = rows
    rows, groups = _usable_rows_and_groups(spec, by_name, rows, parent, read)
    if isinstance(spec.model, AutoModel):
        spec = with_search_settings(spec, rows, groups, has_parent=parent is not None)
    if parent is not None:
        spec = _inherit(spec, parent)
        message = "Rows held out here may have trained the init_from model, so scores may flatter."
        notices.append(Notice("parent_saw_rows", message))
    else:
        spec = replace(spec, scaling=given(spec.scaling, "standard"))
    _check_bounded_output(spec, by_name)

    wants_validation = not isinstance(spec.regularizer, Bayesian) or isinstance(
        spec.stopping.patience, int
    )
    split, shrunk = plan_split(spec.split, rows, groups, wants_validation=wants_validation)
    spec = replace(spec, split=split)

    shape = _shape(spec, by_name, rows, parent)
    # The table, a part cut from it, and the encoded rows with their targets.
    for_each_row = len(spec.columns) + shape.inputs + 3 * shape.outputs + 6
    data_bytes = 8 * (table_rows * len(spec.columns) + rows * for_each_row)
    if data_bytes > resources.memory_bytes:
        raise SpecError(
            "features",
            f"{rows:,} rows of {shape.inputs:,} inputs need about {megabytes(data_bytes)}, and the "
            f"memory limit is {megabytes(resources.memory_bytes)}. Use fewer features or rows.",
        )
    if isinstance(spec.model, AutoModel):
        # Each candidate is planned when its turn comes, and passed over if it is too large.
        return Plan(spec, data_bytes, (*notices, *shrunk))
    left = replace(resources, memory_bytes=resources.memory_bytes - data_bytes)
    networks = [] if parent is None else [member.network for member in parent.members]
    planned = FAMILIES[spec.model.type].plan(spec.network, shape, left, networks)
    warnings = (*notices, *shrunk, *planned.warnings)
    return Plan(spec.with_network(planned.spec), data_bytes + planned.memory_bytes, warnings)


def plan_for_table(spec: Spec, table: Table, resources: Resources, parent: Model | None) -> Plan:
    summaries = [summarize(name, column) for name, column in table.items()]
    rows = row_count(table)
    return plan(spec, summaries, rows, resources=resources, parent=parent, read=lambda _: table)


def _usable_rows_and_groups(
    spec: Spec, columns: Columns, rows: int, parent: Model | None, read: ColumnReader | None
) -> tuple[int, int | None]:
    """How many rows have a target and a weight, and in how many groups they must stay."""
    group = columns[spec.split.by.group] if isinstance(spec.split.by, ByGroup) else None
    gaps = [columns[name].missing for name in spec.targets]
    needs_rows = (
        sum(gaps) > max(gaps)
        or (group is not None and any(gaps))
        or (spec.sample_weight is not None and columns[spec.sample_weight].min == 0)
        or isinstance(spec.class_weight, dict)
        or (parent is not None and parent.classes is not None)
    )
    rows -= max(gaps)
    if read is not None and needs_rows:
        no_inputs = replace(spec, features=())
        examples = Examples.gather(read(no_inputs.columns), no_inputs, parent, None)[0]
        rows, group = len(examples), group and summarize(group.name, examples.table[group.name])
    # The rows with an empty cell are one more group.
    return rows, None if group is None else group.distinct + (group.missing > 0)


def _inherit(spec: Spec, parent: Model) -> Spec:
    name, *others = {member.network.family for member in parent.members}
    if others:
        raise SpecError("init_from", "That model blends several families. Leave init_from out.")
    model = FAMILIES[name].options() if spec.model == Spec.model else spec.model
    if model.type != name:
        raise SpecError("model.type", f"init_from fixes it at {name}. Leave model out.")
    if spec.scaling != "auto":
        raise SpecError("scaling", "init_from fixes the scaling. Leave scaling out.")
    if spec.ensemble not in (1, len(parent.members)):
        raise SpecError("ensemble", f"init_from fixes it at {len(parent.members)}. Leave it out.")
    return replace(spec, model=model, ensemble=len(parent.members))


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
        inputs = sum(_most_inputs(columns[name], spec) for name in spec.features or ())
        is_classifier = spec.task == "classification"
        outputs = columns[spec.targets[0]].distinct if is_classifier else len(spec.targets)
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


def _most_inputs(column: ColumnSummary, spec: Spec) -> int:
    if column.name in spec.categorical or column.type in ("categorical", "text"):
        return min(column.distinct, MOST_CATEGORIES) + (column.missing > 0)
    return 1 + 2 * len(CALENDAR_PERIODS) * (column.type == "datetime") + (column.missing > 0)
