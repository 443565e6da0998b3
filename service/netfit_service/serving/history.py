"""Gives a model that forecasts the newer rows of one request."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from netfit_engine import Forecaster, PredictionError, Table
from netfit_engine.host import Feature, NumericFeature
from netfit_service.datasets import operations as datasets
from netfit_service.db import Database
from netfit_service.errors import ProblemError, invalid_field
from netfit_service.ingest.names import match_columns
from netfit_service.models.loaded import LoadedModel
from netfit_service.routing.limits import Limits
from netfit_service.serving.cells import column_of

# Rows as objects, or the id of a dataset that has them.
Rows = list[dict[str, Any]] | str


def forecaster_of(loaded: LoadedModel) -> Forecaster:
    if not isinstance(loaded.model, Forecaster):
        detail = f"{loaded.ref} does not forecast. Train a model with the field `forecast`."
        raise ProblemError(422, "not_a_forecast", detail)
    return loaded.model


def with_history(
    loaded: LoadedModel, rows: Rows | None, database: Database | None, limits: Limits
) -> LoadedModel:
    """Return the model with these actual rows. `database` is None if datasets may not be read."""
    if rows is None:
        return loaded
    model = forecaster_of(loaded)
    table = table_of(model, rows, database, limits)
    if table and model.targets[0] not in table:
        raise invalid_field("history", f"Its rows need the actual `{model.targets[0]}`.")
    with as_problems():
        return replace(loaded, model=model.with_history(table)) if table else loaded


def table_of(model: Forecaster, rows: Rows, database: Database | None, limits: Limits) -> Table:
    """Return those of the model's columns that the rows have."""
    features: list[Feature] = [
        *model.features,
        *model.layout.others,
        NumericFeature(model.targets[0]),
    ]
    names = [feature.name for feature in features]
    if isinstance(rows, str):
        if database is None:
            detail = "A stored dataset is read only for one of NETFIT_API_KEYS."
            raise ProblemError(403, "key_not_allowed", detail)
        limits.check_rows(datasets.describe(database, rows).rows)
        return datasets.load_table(
            database,
            rows,
            names,
            labels=model.label_columns,
            optional=names[1:],
            clocks=model.clocks,
        )
    limits.check_rows(len(rows))
    keys = list(dict.fromkeys(key for row in rows for key in row))
    found = match_columns(names, keys, names[1:]) if rows else {}
    return {
        one.name: column_of(one, [row.get(keys[found[one.name]]) for row in rows])
        for one in features
        if one.name in found
    }


@contextmanager
def as_problems() -> Iterator[None]:
    try:
        yield
    except PredictionError as error:
        raise ProblemError(422, error.code, error.message) from None
