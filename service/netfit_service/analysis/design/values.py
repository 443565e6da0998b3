"""Converts the JSON values of a design request for the engine, by the rules of a prediction."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

import numpy as np

from netfit_engine import Categorical, Model, Range, Table
from netfit_engine.host import Feature, NumericFeature, listing
from netfit_service.analysis.design.schemas import Cell, Domain, InputRange
from netfit_service.errors import ProblemError, invalid_field
from netfit_service.serving.cells import column_of


def domain_of(feature: Feature, given: Domain) -> Any:
    if isinstance(given, InputRange):
        low, high = (_value(feature, end) for end in (given.min, given.max))
        return Range(low, high, given.integer, given.log)
    if isinstance(given, list):
        return [_value(feature, one) for one in given]
    return _value(feature, given)


def planned_domain(name: str, given: Domain) -> Any:
    """Return the domain of an input in a plan, where no model gives the input's type.

    A range takes the first type that fits both of its ends: number, date or time of day.
    """
    if not isinstance(given, InputRange):
        return given
    for feature in (NumericFeature(name, kind) for kind in ("numeric", "datetime", "time")):
        try:
            return domain_of(feature, given)
        except ProblemError:
            continue
    raise invalid_field(f"inputs.{name}", "min and max must both be numbers, dates or times.")


def pending_table(
    model: Model, rows: Sequence[Mapping[str, Cell]], inputs: Mapping[str, Domain]
) -> Table | None:
    """Return the pending runs as a table. A row may leave out an input that `inputs` fixes."""
    fixed = {name: one for name, one in inputs.items() if not isinstance(one, InputRange | list)}
    whole = [{**fixed, **row} for row in rows]
    for at, row in enumerate(whole):
        if unknown := sorted(row.keys() - {*model.feature_names, *model.targets}):
            raise invalid_field(f"pending[{at}]", f"The model has no input {listing(unknown)}.")
        if absent := [name for name in model.feature_names if name not in row]:
            raise invalid_field(f"pending[{at}]", f"This run lacks {listing(absent)}.")
    if not whole:
        return None
    return {f.name: column_of(f, [row[f.name] for row in whole]) for f in model.features}


def _value(feature: Feature, given: Cell) -> Any:
    try:
        column = column_of(feature, [given])
    except ProblemError as error:
        raise invalid_field(f"inputs.{feature.name}", error.errors[0].message) from None
    if isinstance(column, Categorical):
        return column.levels[0] if column.levels else None
    if np.isnan(column[0]):
        return None
    value = column[0].item()
    return (datetime.min + value).time() if isinstance(value, timedelta) else value
