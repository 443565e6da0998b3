"""The rows of a JSON request, in each of the shapes that MLflow takes."""

from collections.abc import Sequence
from functools import lru_cache
from operator import itemgetter
from typing import Any

from netfit_engine.host import Feature
from netfit_service.errors import Fault, ProblemError, invalid_field
from netfit_service.ingest.inputs import listed_positions, named_positions
from netfit_service.ingest.problems import listed
from netfit_service.models.loaded import LoadedModel
from netfit_service.routing.limits import Limits
from netfit_service.routing.validation import validated
from netfit_service.serving.cells import (
    Inputs,
    cells_of_numbers,
    cells_of_rows,
    cells_of_table,
    column_of,
    invalid_values,
)
from netfit_service.serving.v1.schemas import AnswerOptions, PredictRequest, Split

FORMS = ("instances", "dataframe_records", "dataframe_split", "inputs")
_SOURCES = (*FORMS, "dataset_id")


def read_request(body: dict[str, Any]) -> tuple[AnswerOptions, str, Any]:
    """Return the options, the name of the field that holds or names the rows, and its value."""
    if (instances := body.pop("instances", None)) is not None:
        try:
            return _beside_instances(**body), "instances", instances
        except TypeError:  # A list among the options is not hashable, so the cache cannot be used.
            body["instances"] = instances
    return _validated(body)


@lru_cache(maxsize=16, typed=True)
def _beside_instances(**options: Any) -> AnswerOptions:
    """Validate the options. This is cached, as a client's requests mostly differ only in rows."""
    return _validated({"instances": [], **options})[0]


def _validated(body: dict[str, Any]) -> tuple[AnswerOptions, str, Any]:
    request = validated(PredictRequest, body)
    given = [form for form in _SOURCES if getattr(request, form) is not None]
    if len(given) != 1:
        field = given[-1] if given else FORMS[0]
        raise invalid_field(field, f"Give the rows in exactly one of {listed(_SOURCES)}.")
    return request, given[0], getattr(request, given[0])


def read_rows(loaded: LoadedModel, form: str, rows: Any, limits: Limits) -> Inputs:
    if isinstance(rows, Split):
        return _from_split(loaded, rows, limits)
    if form == "inputs" and isinstance(rows, dict):
        return _from_columns(loaded, rows, limits)
    _check_list(form, rows, limits)
    cells = cells_of_numbers(loaded, rows)
    return cells_of_rows(loaded, _in_feature_order(loaded, rows)) if cells is None else cells


def _check_list(field: str, rows: object, limits: Limits) -> None:
    if not isinstance(rows, list):
        raise invalid_field(field, "This must be a list with an entry for each row, even for one.")
    limits.check_rows(len(rows))


def _in_feature_order(loaded: LoadedModel, instances: list[Any]) -> Sequence[Sequence[Any]]:
    names, kinds = loaded.feature_names, set(map(type, instances))
    if kinds <= {list, tuple} and set(map(len, instances)) <= {len(names)}:
        return instances
    if kinds == {dict} and len(names) > 1:
        try:
            return list(map(itemgetter(*names), instances))
        except KeyError:
            pass
    keys_by_layout: dict[tuple[str, ...], list[str]] = {}
    rows = []
    for row, instance in enumerate(instances):
        if isinstance(instance, dict):
            layout = tuple(instance)
            if layout not in keys_by_layout:
                keys_by_layout[layout] = _matching_keys(loaded.model.features, layout, row)
            rows.append([instance[key] for key in keys_by_layout[layout]])
        elif isinstance(instance, list) and (
            positions := listed_positions(loaded.model.features, len(instance))
        ):
            rows.append([instance[at] for at in positions])
        else:
            rows.append(_checked_list(names, instance, row))
    return rows


def _matching_keys(features: Sequence[Feature], keys: Sequence[str], row: int) -> list[str]:
    try:
        positions = named_positions(features, keys)
    except ProblemError as error:
        faults = [fault.model_copy(update={"row": row}) for fault in error.errors]
        detail = f"In row {row}: {error.detail} Send null for a value that is not known."
        raise ProblemError(error.status, error.code, detail, errors=faults) from None
    return [keys[at] for at in positions]


def _checked_list(names: Sequence[str], instance: object, row: int) -> list[Any]:
    if isinstance(instance, list) and len(instance) == len(names):
        return instance
    if len(names) == 1 and not isinstance(instance, list):
        return [instance]
    found = f"has {len(instance)} values" if isinstance(instance, list) else "is not a list"
    message = f"The row {found}. It needs {len(names)}, one for each of {listed(names)}."
    raise invalid_values([Fault(row=row, message=message)])


def _from_split(loaded: LoadedModel, split: Split, limits: Limits) -> Inputs:
    _check_list("dataframe_split.data", split.data, limits)
    wanted = loaded.feature_names
    columns = wanted if split.columns is None else tuple(map(str, split.columns))
    # A frame made from a bare array has its columns numbered, not named.
    if split.columns == list(range(len(wanted))) and set(columns) != set(wanted):
        columns = wanted
    positions = named_positions(loaded.model.features, columns)
    rows = [_checked_list(columns, values, row) for row, values in enumerate(split.data)]
    if columns != wanted:
        rows = [[values[at] for at in positions] for values in rows]
    return cells_of_rows(loaded, rows)


def _from_columns(loaded: LoadedModel, columns: dict[str, Any], limits: Limits) -> Inputs:
    given = list(columns)
    positions = named_positions(loaded.model.features, given)
    keys = {name: given[at] for name, at in zip(loaded.feature_names, positions, strict=True)}
    for key in keys.values():
        _check_list(f"inputs.{key}", columns[key], limits)
    if len({len(columns[key]) for key in keys.values()}) > 1:
        raise invalid_field("inputs", "Every column must have the same number of values.")
    features = loaded.model.features
    return cells_of_table(loaded, {f.name: column_of(f, columns[keys[f.name]]) for f in features})
