"""Checks that a job's `monotone` and `bounds` can be kept."""

from dataclasses import replace

import numpy as np

from netfit_engine.common.errors import SpecError
from netfit_engine.common.notices import Notice, listing
from netfit_engine.model.model import Model
from netfit_engine.model.promises import Promises
from netfit_engine.planning.examples import Examples
from netfit_engine.planning.roles import Columns, check_names
from netfit_engine.planning.spec import Spec
from netfit_engine.preprocess.targets import ClassTarget
from netfit_engine.table.columns import Label


def with_promises(spec: Spec, columns: Columns, parent: Model | None) -> tuple[Spec, list[Notice]]:
    """Return the spec with any promises of its parent that it does not replace.

    The spec must have been through `assign_roles`. Raises SpecError.
    """
    if parent is not None and spec.monotone is None:
        spec = replace(spec, monotone=dict(parent.promises.monotone) or None)
    if parent is not None and spec.bounds is None:
        spec = replace(spec, bounds=dict(parent.promises.bounds) or None)
    check_names({"monotone": list(spec.monotone or ()), "bounds": list(spec.bounds or ())}, columns)
    if spec.monotone:
        _check_monotone(spec, columns)
    return spec, [notice for name in spec.bounds or () for notice in _of_bound(spec, name, columns)]


def promises_of(examples: Examples) -> Promises:
    spec = examples.spec
    positive = _positive(examples, examples.classes) if examples.classes and spec.monotone else None
    return Promises(spec.monotone or {}, spec.bounds or {}, positive)


def directions_of(examples: Examples) -> dict[str, int]:
    """Return the `directions` of a task, which are those of the second class."""
    promises, classes = promises_of(examples), examples.classes
    sign = -1 if classes and promises.positive == classes.classes[0] else 1
    return {name: sign if one == "increasing" else -sign for name, one in promises.monotone.items()}


def _positive(examples: Examples, classes: ClassTarget) -> Label:
    """Return the decision's class, or else 1, true or yes, or else the rarer."""
    if decision := examples.spec.decision:
        return classes.classes[classes.index.position(decision.positive)]
    if (at := classes.index.position("yes")) >= 0 or not isinstance(classes.classes[0], str):
        return classes.classes[at]
    return classes.classes[
        int(2 * np.count_nonzero(classes.actual(examples.table)) <= len(examples))
    ]


def _check_monotone(spec: Spec, columns: Columns) -> None:
    if spec.task == "classification" and columns[spec.targets[0]].distinct > 2:
        raise SpecError("monotone", "`monotone` needs a target of numbers, or of two classes.")
    if any(spec.treatment(name) == "angle" for name in spec.targets):
        raise SpecError("monotone", "An angle has no order, so it cannot be monotone.")
    for name in spec.monotone or ():
        quoted = listing([name])
        if name not in (spec.features or ()):
            raise SpecError("monotone", f"{quoted} is not among the inputs. List it in `features`.")
        if columns[name].type != "numeric" or name in spec.categorical:
            raise SpecError("monotone", f"{quoted} must hold numbers to be monotone.")
        if spec.treatment(name) == "trend":
            raise SpecError("monotone", f"{quoted} cannot have the transform trend as well.")


def _of_bound(spec: Spec, name: str, columns: Columns) -> list[Notice]:
    quoted, column = listing([name]), columns[name]
    if name not in spec.targets or spec.task != "regression" or spec.treatment(name) == "angle":
        message = f"{quoted} is no target that is predicted as an amount, so it takes no bounds."
        raise SpecError("bounds", message)
    (low, high), least, most = (spec.bounds or {})[name].ends, column.min or 0, column.max or 0
    message = f"{quoted} runs from {least:g} to {most:g}"
    if least > high or most < low:
        raise SpecError("bounds", f"{message}, which is wholly outside its bounds.")
    message += ", which passes its bounds. Predictions stay within them."
    return [Notice("beyond_bounds", message, name)] if least < low or most > high else []
