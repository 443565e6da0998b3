"""Fills in a spec from summaries of the columns, and refuses what can be known to fail."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from netfit_engine.common.arrays import Integers
from netfit_engine.common.errors import SpecError
from netfit_engine.common.notices import Notice, listing
from netfit_engine.common.options import given, settled
from netfit_engine.common.resources import Resources
from netfit_engine.defaults import MOST_SCORES, TEXT_COMPONENTS
from netfit_engine.families.base import NetworkSpec, Shape
from netfit_engine.families.registry import PROCESS, family_name, family_of
from netfit_engine.model.forecasting.forecaster import Forecaster
from netfit_engine.model.member import Member, process_among
from netfit_engine.model.model import Model
from netfit_engine.objective.regularizers import Bayesian
from netfit_engine.planning.examples import Examples
from netfit_engine.planning.forecast import memory_needed, placed_rows, with_roles
from netfit_engine.planning.models import fold_share, learns_anew, with_inherited_model, with_model
from netfit_engine.planning.networks import (
    as_allowed,
    memory_left,
    plan_candidates,
    plan_continued,
    plan_network,
)
from netfit_engine.planning.promises import with_promises
from netfit_engine.planning.roles import Columns, assign_roles, check_treatments
from netfit_engine.planning.spec import Blend, DefaultModel, Spec
from netfit_engine.preprocess.calendar import MOST_PERIODS, PERIODS
from netfit_engine.preprocess.effects import MOST_EFFECTS
from netfit_engine.preprocess.outliers import marker_targets, targets_without_logarithm
from netfit_engine.preprocess.targets import NumericTargets
from netfit_engine.preprocess.treatments import MOST_ONE_HOT, inliers
from netfit_engine.series.layout import RowNamer
from netfit_engine.table.columns import (
    ColumnSummary,
    Table,
    as_numbers,
    row_count,
    summarize,
)
from netfit_engine.validation.splits import plan_split

ColumnReader = Callable[[Sequence[str]], Table]


# Columns that are no inputs are read to find repeats, unless they have more cells than this.
MOST_CELLS_FOR_REPEATS = 20_000_000


@dataclass(frozen=True)
class Recipe:
    """What a job trains. Its `spec` is stored with the job, and planning that gives it again.

    Under the `policy` "fixed", each of the `networks` becomes a member of the model, and goes on
    from the one in `starts` if there is a `parent`. Under the others, they are the candidates.
    `rows` counts those that can be learned from.
    """

    spec: Spec
    policy: Literal["fixed", "race", "search"]
    networks: tuple[NetworkSpec[Any], ...]
    memory_bytes: int
    warnings: tuple[Notice, ...]
    rows: int
    parent: Model | None = None
    starts: tuple[Member, ...] = ()


def plan(
    spec: Spec,
    columns: Sequence[ColumnSummary],
    rows: int,
    *,
    resources: Resources | None = None,
    parent: Model | None = None,
    read: ColumnReader | None = None,
    named: RowNamer = lambda rows: rows,
) -> Recipe:
    """Return the recipe for a spec, or raise SpecError. Planning a planned spec changes nothing.

    `read` gives the named columns, and is called only if their summaries do not tell enough.
    A refusal calls rows by the numbers that `named` gives them.
    """
    resources, by_name = resources or Resources(), {column.name: column for column in columns}
    if isinstance(parent, Forecaster) or (parent and spec.forecast):
        message = "A forecast is trained anew. To add rows without that, send them as `history`."
        raise SpecError("init_from", message)
    if spec.forecast is not None:
        return _plan_forecast(spec, by_name, rows, resources, read, named)
    is_named = type(spec.model) is not DefaultModel
    spec = spec if is_named else replace(spec, model=Blend())
    spec, notices = assign_roles(spec if parent else _with_scaling(spec), by_name, rows, parent)
    check_treatments(spec, by_name)
    spec, of_promises = with_promises(spec, by_name, parent)
    notices += of_promises
    spec, table_rows = _with_repeat_columns(spec, by_name, rows), rows
    rows, groups = _usable_rows_and_groups(spec, by_name, rows, parent, read)
    needs_process = spec.split.leave_one_out
    if parent is not None and learns_anew(spec, rows, parent):
        labels = (one.name for one in parent.features if one.type == "categorical")
        spec = spec.treating((one.name for one in parent.encoding.texts.values()), "text")
        spec = replace(spec, categorical=tuple(dict.fromkeys((*spec.categorical, *labels))))
        has_process = not parent.composite and process_among(parent.members) is not None
        needs_process, parent = (
            needs_process or (has_process and not (spec.private or spec.monotone)),
            None,
        )
    if parent is None:
        spec = with_model(spec, rows, groups, is_named=is_named)
    else:
        spec = with_inherited_model(spec, parent)
        message = (
            "The init_from model may have learned from rows that are held out here, so the scores "
            "may be too good."
        )
        notices.append(Notice("parent_saw_rows", message))
    _check_bounded_output(spec, by_name)
    spec, shrunk = _with_shares(spec, rows, groups, races=spec.mixes and parent is None)

    shape = _shape(spec, by_name, rows, parent)
    # This is for the table, and for what splits and scores its rows.
    data_bytes = 8 * (table_rows * len(spec.columns) + rows * (6 * shape.outputs + 8))
    left = memory_left(resources, data_bytes, shape)
    _check_logarithms(spec, by_name, parent, read)
    recipe = Recipe(spec, "fixed", (), data_bytes, (*notices, *shrunk), rows, parent)
    return _with_networks(recipe, shape, left, [PROCESS] * needs_process)


def _plan_forecast(
    spec: Spec,
    columns: Columns,
    rows: int,
    resources: Resources,
    read: ColumnReader | None,
    named: RowNamer,
) -> Recipe:
    """The recipe lists no networks, since each is planned on a table that training makes."""
    spec, notices = with_roles(spec, columns, rows)
    assert spec.forecast is not None
    memory_bytes = resources.memory_bytes
    if read is not None:
        table = read((spec.forecast.time, *spec.forecast.series, *spec.targets))
        memory_bytes = memory_needed(spec, *placed_rows(spec, table, named)[1:], resources)
    return Recipe(spec, "race", (), memory_bytes, tuple(notices), rows)


def plan_for_table(spec: Spec, table: Table, resources: Resources, parent: Model | None) -> Recipe:
    summaries = [summarize(name, column) for name, column in table.items()]
    rows = row_count(table)
    return plan(spec, summaries, rows, resources=resources, parent=parent, read=lambda _: table)


def _with_networks(
    recipe: Recipe, shape: Shape, resources: Resources, required: Sequence[str]
) -> Recipe:
    spec, warnings = recipe.spec, recipe.warnings
    if (parent := recipe.parent) is not None:
        plans, starts = zip(*plan_continued(spec, shape, resources, parent), strict=True)
        recipe = replace(recipe, starts=starts)
        if count := len(parent.members) - len(starts):
            message = (
                f"{count} of the init_from model's networks cannot be trained as asked, and were "
                "dropped."
            )
            warnings += (Notice("members_dropped", message, count=count),)
    elif spec.mixes:
        plans = tuple(plan_candidates(spec, shape, resources, required))
        recipe = replace(recipe, policy="race" if isinstance(spec.model, Blend) else "search")
        if isinstance(spec.model, Blend):
            families = tuple(dict.fromkeys(family_name(one.spec.model) for one in plans))
            spec = replace(spec, model=replace(spec.model, networks=families))
    else:
        plans = (plan_network(as_allowed(spec.network, spec), shape, resources),) * spec.ensemble
    if not spec.mixes:
        spec, warnings = spec.with_network(plans[0].spec), (*warnings, *plans[0].warnings)
    memory_bytes = recipe.memory_bytes + max(one.memory_bytes for one in plans)
    networks = tuple(one.spec for one in plans)
    return replace(
        recipe, spec=spec, networks=networks, memory_bytes=memory_bytes, warnings=warnings
    )


def _with_shares(
    spec: Spec, rows: int, groups: int | None, *, races: bool
) -> tuple[Spec, list[Notice]]:
    chooses_threshold = spec.decision is not None and spec.decision.needs_rows
    wants_validation = (
        not isinstance(spec.regularizer, Bayesian)
        or isinstance(spec.stopping.patience, int)
        or chooses_threshold
    )
    split, shrunk = plan_split(spec.split, rows, groups, wants_validation=wants_validation)
    if spec.bagging and not (split.validation and spec.ensemble > 1):
        raise SpecError("bagging", "`bagging` needs an ensemble above 1, and validation rows.")
    if chooses_threshold and not (split.validation or races):
        message = "A threshold is chosen on validation rows. Set some aside, or give a threshold."
        raise SpecError("decision", message)
    return replace(spec, split=split), shrunk


def _with_repeat_columns(spec: Spec, columns: Columns, rows: int) -> Spec:
    """Compare rows in the same columns whichever are inputs, so that two jobs share their folds."""
    split, features = spec.split, spec.features or ()

    def is_compared(column: ColumnSummary) -> bool:
        is_identifier = column.type == "text" or (
            column.distinct == rows and (column.type != "numeric" or _counts_rows(column, rows))
        )
        return column.distinct > 1 and not is_identifier and column.name not in spec.targets

    usual = (name for name, column in columns.items() if is_compared(column))
    names = tuple(name for name in given(split.repeats_in, tuple(usual)) or () if name in columns)
    is_used = names and split.is_random and split.repeats == "together"
    is_affordable = rows * len(set(names) - set(features)) <= MOST_CELLS_FOR_REPEATS
    compared = names if is_used and is_affordable and set(names) != set(features) else None
    return replace(spec, split=replace(split, repeats_in=compared))


def _counts_rows(column: ColumnSummary, rows: int) -> bool:
    return (column.max or 0) - (column.min or 0) == rows - 1


def _usable_rows_and_groups(
    spec: Spec, columns: Columns, rows: int, parent: Model | None, read: ColumnReader | None
) -> tuple[int, int | None]:
    """How many rows have a target and a weight, and in how many groups they must stay."""
    group = None if spec.split.column is None else columns[spec.split.column]
    gaps = [columns[name].missing for name in spec.targets]
    if len(gaps) > 1 and (parent is None or parent.composite) and rows - max(gaps) >= 2:
        # Each target learns from all rows that have it, and the fullest needs the most room.
        spec, gaps = replace(spec, target=(spec.targets[gaps.index(min(gaps))],)), [min(gaps)]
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
        no_inputs = replace(spec, features=(), split=replace(spec.split, repeats_in=None))
        examples = Examples.gather(read(no_inputs.columns), no_inputs, parent, None)[0]
        rows, group = len(examples), group and summarize(group.name, examples.table[group.name])
    # The rows with an empty cell are one more group.
    return rows, None if group is None else group.distinct + (group.missing > 0)


def _with_scaling(spec: Spec) -> Spec:
    if spec.mixes or spec.transforms or not family_of(spec.model).needs_plain_scaling(spec.network):
        return spec
    return replace(spec, scaling=given(spec.scaling, "standard"))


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
        parts = examples.row_order().divide(spec.split)
        train = parts.learning if spec.mixes and parent is None else parts.train
        doubted = [name for name in doubted if not _is_positive(examples, name, train)]
    if not doubted:
        return
    need = f"log needs all of {listing(doubted[:1])} above 0"
    if parent is not None:
        raise SpecError("init_from", f"That model's {need}. Leave init_from out.")
    instead = "the loss poisson" if doubted[0] in spec.targets else "asinh"
    raise SpecError("transforms", f"{need}. Use {instead}.")


def _is_positive(examples: Examples, name: str, train: Integers) -> bool:
    """Outliers do not count, since they are clipped or left out."""
    values = as_numbers(examples.table[name])
    if name in examples.spec.targets:
        is_excused = targets_without_logarithm(values, train) | marker_targets(values, train)
        return bool(((values > 0) | is_excused)[train].all())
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
    learning_rows, is_classifier = rows - round(test * rows), spec.task == "classification"
    if parent is not None:
        inputs, outputs = parent.encoding.width, parent.output.width
    else:
        outputs = columns[spec.targets[0]].distinct if is_classifier else len(spec.targets)
        inputs = sum(_most_inputs(columns[name], spec, outputs) for name in spec.features or ())
    if races := spec.mixes and parent is None:
        validation = validation or fold_share(rows)
    training_rows = max(learning_rows - round(validation * rows), 1)
    most_rows = rows if spec.split.refit else learning_rows if races else training_rows
    types = _feature_types(spec, columns, parent)
    shape = Shape(training_rows, most_rows, validation > 0, types, inputs, outputs, is_classifier)
    labels = [] if parent else [name for name, kind in types.items() if kind == "categorical"]
    widths = tuple(_most_inputs(columns[name], spec, outputs) for name in labels)
    return replace(shape, is_monotone=bool(spec.monotone), category_widths=widths)


def _feature_types(spec: Spec, columns: Columns, parent: Model | None) -> dict[str, str]:
    if parent is not None:
        return {feature.name: feature.type for feature in parent.features}
    names = spec.features or ()
    return {
        name: "categorical" if name in spec.categorical else columns[name].type for name in names
    }


def _most_inputs(column: ColumnSummary, spec: Spec, outputs: int) -> int:
    is_auto = spec.scaling == "auto"
    if spec.treatment(column.name) in ("text", "optional_text"):
        return min(2 * outputs, MOST_SCORES) + TEXT_COMPONENTS + 2
    if column.name in spec.categorical or column.type in ("categorical", "text"):
        usual = "effects" if is_auto and column.distinct > MOST_ONE_HOT else "one_hot"
        if (spec.transforms or {}).get(column.name, usual) == "effects":
            return min(outputs, MOST_EFFECTS) + 1
        return min(column.distinct, MOST_ONE_HOT) + (column.missing > 0)
    periods = 0 if column.type == "numeric" else MOST_PERIODS if is_auto else len(PERIODS)
    return 1 + 2 * periods + (column.missing > 0)
