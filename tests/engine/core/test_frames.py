from datetime import datetime, timedelta, timezone

import numpy as np
import pandas as pd
import polars as pl
import pytest

from netfit_engine import Categorical, Mlp, Spec, evaluate, train
from netfit_engine.table.frames import as_table

LISTS = {
    "x": [1, 2, None, 4, 5, 6],
    "kind": ["a", "b", "a", None, "b", "a"],
    "day": [datetime(2026, 1, day) for day in (1, 2, 3, 5, 8)] + [None],
    "y": [1.0, 3.0, 2.0, 5.0, 7.0, 6.0],
}
READY = {
    "x": np.array([1, 2, np.nan, 4, 5, 6]),
    "kind": Categorical.of(LISTS["kind"]),
    "day": np.array(LISTS["day"], dtype="datetime64[us]"),
    "y": np.array(LISTS["y"]),
}
SPEC = Spec(target="y", features=("x", "kind", "day"), model=Mlp(hidden=()))


@pytest.mark.parametrize(
    "frame",
    [
        LISTS,
        LISTS | {"kind": ["a", "b", "a", np.nan, "b", "a"]},
        pd.DataFrame(LISTS),
        pd.DataFrame(LISTS).convert_dtypes(),
        pd.DataFrame(LISTS, index=[9, 3, 1, 0, 7, 7]).astype({"kind": "category"}),
        pl.DataFrame(LISTS),
        pl.DataFrame(LISTS).cast({"kind": pl.Categorical, "day": pl.Date}),
    ],
    ids=["lists", "nan", "pandas", "nullable", "indexed", "polars", "polars-typed"],
)
def test_every_kind_of_table_trains_predicts_and_scores_alike(frame):
    expected, model = train(READY, SPEC).model, train(frame, SPEC).model
    assert model.to_document() == expected.to_document()
    assert model.predict(frame).values.tolist() == expected.predict(READY).values.tolist()
    assert evaluate(model, frame) == evaluate(expected, READY)


def test_a_ready_table_is_not_copied():
    assert as_table(READY) is READY


def test_times_with_a_zone_are_taken_in_utc():
    noon = datetime(2026, 1, 1, 12, tzinfo=timezone(timedelta(hours=2)))
    assert as_table(pd.DataFrame({"at": [noon]}))["at"][0] == np.datetime64("2026-01-01T10:00")


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        ({"x": np.zeros(3), "y": np.zeros(2)}, "'x' has 3, 'y' has 2"),
        ({"x": 1, "y": [2]}, "'x' must be a list"),
        ({"x": np.zeros((2, 2)), "y": [1, 2]}, "'x' must be a list"),
        (np.zeros((2, 2)), "dict of columns"),
        ([{"x": 1, "y": 2}], "dict of columns"),
    ],
)
def test_what_is_no_table_is_refused_with_the_cause(frame, cause):
    with pytest.raises(ValueError, match=cause):
        train(frame, Spec(target="y"))
