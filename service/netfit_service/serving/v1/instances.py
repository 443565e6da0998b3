"""The rows of a JSON request, in each of the shapes that MLflow takes."""

from collections.abc import Sequence
from operator import itemgetter
from typing import Any

from netfit_engine import Table
from netfit_service.errors import Fault, ProblemError, invalid_field
from netfit_service.ingest.names import match_columns
from netfit_service.ingest.problems import listed
from netfit_service.models.loaded import LoadedModel
from netfit_service.routing.limits import Limits
from netfit_service.serving.cells import column_of, invalid_values, plain_table, table_of_rows
from netfit_service.serving.v1.schemas import PredictRequest, Split

FORMS = ("instances", "dataframe_records", "dataframe_split", "inputs")


def read_rows(loaded: LoadedModel, request: PredictRequest, limits: Limits) -> Table:
    given = [form for form in FORMS if getattr(request, form) is not None]
    if len(given) != 1:
        field = given[-1] if given else FORMS[0]
        raise invalid_field(field, f"Give the rows in exactly one of {listed(FORMS)}.")
    form, rows = given[0], getattr(request, given[0])
    if isinstance(rows, Split):
        return _from_split(loaded, rows, limits)
    if form == "inputs" and isinstance(rows, dict):
        return _from_columns(loaded, rows, limits)
    _check_list(form, rows, limits)
    names = loaded.feature_names
    return plain_table(loaded, rows) or table_of_rows(loaded, _in_feature_order(names, rows))


def _check_list(field: str, rows: object, limits: Limits) -> None:
    if not isinstance(rows, list):
        raise invalid_field(field, "This must be a list with an entry for each row, even for one.")
    limits.check_rows(len(rows))


def _in_feature_order(names: Sequence[str], instances: list[Any]) -> Sequence[Sequence[Any]]:
    kinds = set(map(type, instances))
    if kinds == {list} and set(map(len, instances)) == {len(names)}:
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
                keys_by_layout[layout] = _matching_keys(names, layout, row)
            rows.append([instance[key] for key in keys_by_layout[layout]])
        else:
            rows.append(_checked_list(names, instance, row))
    return rows


def _matching_keys(names: Sequence[str], keys: Sequence[str], row: int) -> list[str]:
    try:
        return [keys[position] for position in match_columns(names, keys)]
    except ProblemError as error:
        faults = [fault.model_copy(update={"row": row}) for fault in error.errors]
        detail = f"In row {row}: {error.detail} Send null for a value that is not known."
        raise ProblemError(error.status, error.code, detail, errors=faults) from None


def _checked_list(names: Sequence[str], instance: object, row: int) -> list[Any]:
    if isinstance(instance, list) and len(instance) == len(names):
        return instance
    if len(names) == 1 and not isinstance(instance, list):
        return [instance]
    found = f"has {len(instance)} values" if isinstance(instance, list) else "is not a list"
    message = f"The row {found}. It needs {len(names)}, one for each of {listed(names)}."
    raise invalid_values([Fault(row=row, message=message)])


def _from_split(loaded: LoadedModel, split: Split, limits: Limits) -> Table:
    _check_list("dataframe_split.data", split.data, limits)
    wanted = loaded.feature_names
    columns = list(wanted if split.columns is None else map(str, split.columns))
    # A frame made from a bare array has its columns numbered, not named.
    if split.columns == list(range(len(wanted))) and set(columns) != set(wanted):
        columns = list(wanted)
    positions = match_columns(wanted, columns)
    rows = [_checked_list(columns, values, row) for row, values in enumerate(split.data)]
    if positions != list(range(len(columns))):
        rows = [[values[position] for position in positions] for values in rows]
    return table_of_rows(loaded, rows)


def _from_columns(loaded: LoadedModel, columns: dict[str, Any], limits: Limits) -> Table:
    given = list(columns)
    keys = [given[position] for position in match_columns(loaded.feature_names, given)]
    for key in keys:
        _check_list(f"inputs.{key}", columns[key], limits)
    if len({len(columns[key]) for key in keys}) > 1:
        raise invalid_field("inputs", "Every column must have the same number of values.")
    features = zip(loaded.model.features, keys, strict=True)
    return {feature.name: column_of(feature, columns[key]) for feature, key in features}
