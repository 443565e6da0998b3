"""Decides which columns are inputs, targets and weights, and checks that they suit those roles."""

import difflib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal

from netfit_engine.common.errors import SpecError
from netfit_engine.common.notices import Notice, listing
from netfit_engine.common.options import given
from netfit_engine.families.base import TaskName
from netfit_engine.model.model import Model
from netfit_engine.objective.losses import LOG_LINKED
from netfit_engine.planning.spec import Spec
from netfit_engine.preprocess.treatments import TREATMENTS
from netfit_engine.table.columns import ColumnSummary
from netfit_engine.validation.splits import ByGroup, ByTime, Split

Columns = Mapping[str, ColumnSummary]
MOST_CLASSES = 1000
# A numeric target with at most this many values prompts a hint that they may be classes.
FEW_VALUES = 7
_TEMPORAL_TYPES = ("datetime", "time")


def assign_roles(
    spec: Spec, columns: Columns, rows: int, parent: Model | None
) -> tuple[Spec, list[Notice]]:
    """Return the spec with `task` and `features` filled in, and notices about those choices.

    `columns` and `rows` describe the table, and `parent` is the `init_from` model, if there is one.
    A SpecError is raised if a column is unknown or does not suit its role.
    """
    _check_names(spec, columns)
    asked, spec = spec.task, _with_task(spec, columns, parent)
    hints = _task_hints(spec, columns, rows, asked)
    if spec.sample_weight is not None:
        _check_weights(columns[spec.sample_weight])
    if isinstance(spec.split.by, ByTime):
        _check_times(columns[spec.split.by.time])
    if parent is not None:
        return _with_inherited_features(spec, columns, parent), hints
    if spec.features is None:
        spec, left_out = _with_default_features(spec, columns)
        return spec.treating(_texts(spec, columns), "optional_text"), [*left_out, *hints]
    if clash := [name for name in spec.features if name in (*spec.targets, *spec.exclude)]:
        raise SpecError(
            "features", f"Remove {listing(clash)}: a target or excluded column is no input."
        )
    if not spec.features:
        raise SpecError("features", "List at least one column, or leave `features` out.")
    return spec.treating(_texts(spec, columns), "text"), hints


def _texts(spec: Spec, columns: Columns) -> list[str]:
    """Return the inputs that hold free text, and whose treatment the job leaves open."""
    named = {*spec.categorical, *(spec.transforms or ())}
    unnamed = (columns[name] for name in spec.features or () if name not in named)
    return [one.name for one in unnamed if one.type == "text" and one.has_words]


def check_treatments(spec: Spec, columns: Columns) -> None:
    """Raise SpecError if a transform, a warp or the loss does not suit its column.

    The spec must have been through `assign_roles`.
    """
    types = {name: _input_type(columns[name], spec) for name in spec.features or ()}
    types |= dict.fromkeys(spec.targets if spec.task == "regression" else (), "target")
    for name, treatment in (spec.transforms or {}).items():
        quoted, allowed = listing([name]), TREATMENTS.get(types.get(name, ""))
        if allowed is None:
            raise SpecError("transforms", f"{quoted} is neither an input nor a numeric target.")
        if treatment not in allowed:
            raise SpecError("transforms", f"{quoted} can take only {listing(allowed)}.")
        if treatment == "trend" and spec.task != "regression":
            raise SpecError("transforms", "Only a numeric target can follow a trend.")
        if treatment == "log" and types[name] == "target" and spec.loss in LOG_LINKED:
            raise SpecError("transforms", f"The loss {spec.loss} has a logarithm of its own.")
    if list((spec.transforms or {}).values()).count("trend") > 1:
        raise SpecError("transforms", "Only one column can have the transform trend.")
    for name in spec.warps or ():
        if types.get(name) != "numeric" or spec.treatment(name) != "none":
            message = f"{listing([name])} must be a numeric input with no other transform."
            raise SpecError("warps", message)
    for name in spec.targets if spec.loss in LOG_LINKED and spec.task == "regression" else ():
        if (least := columns[name].min or 0) < 0 or (least == 0 and spec.loss == "gamma"):
            instead = "squared_error" if least < 0 else "poisson"
            raise SpecError("loss", f"{listing([name])} goes down to {least:g}. Use {instead}.")


def _input_type(column: ColumnSummary, spec: Spec) -> str:
    return (
        "categorical" if column.name in spec.categorical or column.type == "text" else column.type
    )


def _task_hints(spec: Spec, columns: Columns, rows: int, asked: str) -> list[Notice]:
    if asked != "auto" or spec.task != "regression" or not isinstance(spec.target, str):
        return []
    target = columns[spec.target]
    if not 2 <= target.distinct <= min(FEW_VALUES, rows // 3):
        return []
    message = (
        f"{listing([target.name])} has only {target.distinct} values, and is predicted as an "
        "amount. If they are classes, set `task` to classification."
    )
    return [Notice("few_target_values", message, target.name, target.distinct)]


def _check_times(column: ColumnSummary) -> None:
    if column.type in ("categorical", "text") or not column.distinct:
        message = f"{listing([column.name])} must hold dates or numbers."
        raise SpecError("split.by.time", message)


def _check_names(spec: Spec, columns: Columns) -> None:
    split_field = "split.by.time" if isinstance(spec.split.by, ByTime) else "split.by.group"
    named: dict[str, Sequence[str]] = {
        "target": spec.targets,
        "features": spec.features or (),
        "exclude": spec.exclude,
        "categorical": spec.categorical,
        "sample_weight": () if spec.sample_weight is None else (spec.sample_weight,),
        "transforms": list(spec.transforms or ()),
        split_field: () if spec.split.column is None else (spec.split.column,),
    }
    check_names(named, columns)


def check_names(named: Mapping[str, Sequence[str]], columns: Columns) -> None:
    """Raise SpecError unless each field lists columns of the table, and each only once."""
    for field, names in named.items():
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise SpecError(field, f"List {listing(repeated)} only once.")
        if unknown := [name for name in names if name not in columns]:
            raise SpecError(
                field, f"There is no column {listing(unknown)}. {_hint(unknown[0], columns)}"
            )


def _hint(name: str, columns: Columns) -> str:
    by_lower_case = {known.lower(): known for known in columns}
    if close := difflib.get_close_matches(name[:200].lower(), by_lower_case, n=1):
        return f"Did you mean {listing([by_lower_case[close[0]]])}?"
    return f"The columns are {listing(list(columns))}."


def _with_task(spec: Spec, columns: Columns, parent: Model | None) -> Spec:
    if not spec.targets:
        raise SpecError("target", "Name at least one target column.")
    first, is_single = columns[spec.targets[0]], isinstance(spec.target, str)
    is_labels = first.type != "numeric" or first.name in spec.categorical
    is_binary = (first.distinct, first.min, first.max) == (2, 0, 1)
    classifies = bool(parent.classes) if parent else is_single and (is_labels or is_binary)
    default: TaskName = "classification" if classifies else "regression"
    task = given(spec.task, default)
    for target in (columns[name] for name in spec.targets):
        name = listing([target.name])
        if target.distinct == 0:
            raise SpecError("target", f"The target {name} has no values. Choose another column.")
        if target.type in _TEMPORAL_TYPES:
            raise SpecError(
                "target", f"The target {name} holds dates or times. Choose numbers or labels."
            )
        if task == "regression" and (target.type != "numeric" or target.name in spec.categorical):
            raise SpecError(
                "target",
                f"{name} holds labels, not numbers. To classify, name it alone and not in a list.",
            )
    if task == "classification":
        _check_classes(first, is_single)
    elif spec.class_weight is not None:
        raise SpecError("class_weight", "class_weight is for classification. Use sample_weight.")
    elif spec.decision is not None:
        raise SpecError("decision", "A decision needs classification. Set `task`, or leave it out.")
    return replace(spec, task=task)


def _check_classes(target: ColumnSummary, is_single: bool) -> None:
    if not is_single:
        raise SpecError("target", "Classification takes one target: name it alone, not in a list.")
    if not 2 <= target.distinct <= MOST_CLASSES:
        raise SpecError(
            "target",
            f"Classification needs 2 to {MOST_CLASSES} classes, and {listing([target.name])} has "
            f"{target.distinct}. Choose another target or, for numbers, the task regression.",
        )


def _check_weights(column: ColumnSummary) -> None:
    if column.type != "numeric" or column.missing or (column.min or 0) < 0 or not column.max:
        raise SpecError(
            "sample_weight",
            f"{listing([column.name])} must hold a number, at least 0, in every row; not all zero.",
        )


def _with_default_features(spec: Spec, columns: Columns) -> tuple[Spec, list[Notice]]:
    # The column that orders a split in time may be an input as well.
    by: Literal["auto", "random", "order"] | ByGroup
    by = "order" if isinstance(spec.split.by, ByTime) else spec.split.by
    taken = {*replace(spec, split=Split(by=by)).columns, *spec.exclude}
    reasons = {name: _unfit(column, spec) for name, column in columns.items() if name not in taken}
    features = tuple(name for name, reason in reasons.items() if reason is None)
    notices = []
    for reason in dict.fromkeys(filter(None, reasons.values())):
        names = [name for name in reasons if reasons[name] == reason]
        message = f"Left out as {reason}: {listing(names)}. To use one, list it in `features`."
        column = names[0] if len(names) == 1 else None
        notices.append(Notice("columns_left_out", message, column, len(names)))
    if not features:
        left_out = " ".join(notice.message for notice in notices)
        raise SpecError("features", f"No column is left as an input. {left_out}".strip())
    return replace(spec, features=features), notices


def _unfit(column: ColumnSummary, spec: Spec) -> str | None:
    """Return the reason to leave this column out of the default inputs, or None to keep it."""
    # A single value among empty cells, such as a tick, still tells rows apart.
    if column.distinct + (column.missing > 0) <= 1:
        return "constant"
    if column.name in spec.categorical:
        return None
    if column.type in _TEMPORAL_TYPES and spec.scaling != "auto":
        return "dates or times"
    if column.type != "text" or spec.treatment(column.name) in ("text", "optional_text"):
        return None
    return "identifiers" if not column.has_words else "free text" if spec.names_inputs else None


def _with_inherited_features(spec: Spec, columns: Columns, parent: Model) -> Spec:
    names = tuple(feature.name for feature in parent.features)
    if spec.targets != parent.targets or (spec.task == "classification") != bool(parent.classes):
        kind = "classifies" if parent.classes else "predicts the amount of"
        raise SpecError(
            "target", f"The init_from model {kind} {listing(parent.targets)}; do the same."
        )
    if set(spec.features or names) != set(names) or set(spec.exclude) & set(names):
        raise SpecError(
            "features", f"init_from fixes the inputs at {listing(names)}. Leave them so."
        )
    for feature in parent.features:
        if feature.name not in columns:
            raise SpecError("init_from", f"That model needs the column {listing([feature.name])}.")
        kind = "categorical" if feature.name in spec.categorical else columns[feature.name].type
        if feature.type not in ("categorical", "text", kind):
            raise SpecError(
                "init_from",
                f"That model needs {listing([feature.name])} to be {feature.type}, not {kind}.",
            )
    return replace(spec, features=names)
