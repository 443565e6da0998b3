"""The engine reads durations as seconds, dates on the local clock, and labels in any case."""

from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest

from netfit_engine import Model, Spec, train
from netfit_engine.families.linear.options import Linear
from netfit_engine.sklearn import NetfitRegressor
from netfit_engine.table.columns import type_of
from netfit_engine.table.frames import as_table
from netfit_engine.table.labels import UNSEEN, LabelIndex

HOURS = np.random.default_rng(0).integers(0, 24 * 360, 300)
SPANS = [timedelta(hours=1), None, timedelta(minutes=1)]


@pytest.mark.parametrize(
    "frame", [pd.DataFrame({"d": SPANS}), pl.DataFrame({"d": SPANS}), {"d": SPANS}]
)
def test_durations_are_seconds(frame):
    np.testing.assert_array_equal(as_table(frame)["d"], [3600, np.nan, 60])


@pytest.mark.parametrize(("hours", "kind"), [(23, "time"), (25, "numeric"), (-1, "numeric")])
def test_an_array_holds_times_of_day_only_if_they_fit_in_one(hours, kind):
    assert type_of(as_table({"d": np.array([1, hours], "timedelta64[h]")})["d"]) == kind


def test_an_estimator_takes_durations_as_inputs_and_as_targets():
    waits = pd.Series(pd.to_timedelta(HOURS, unit="h"))
    fitted = NetfitRegressor(model=Linear()).fit(pd.DataFrame({"wait": waits}), 2 * waits)
    found = fitted.predict(pd.DataFrame({"wait": [pd.Timedelta(days=100)]}))
    assert found == pytest.approx([200 * 86_400], rel=0.01)


@pytest.mark.parametrize("library", [pd.DataFrame, pl.from_pandas])
def test_cycles_follow_the_local_clock(library):
    when = pd.to_datetime(1704067200 + 3600 * HOURS, unit="s", utc=True).tz_convert("Europe/Berlin")
    frame = pd.DataFrame({"when": when, "y": np.sin(2 * np.pi * when.hour / 24)})
    spec = Spec(target="y", features=("when",), task="regression", model=Linear())
    trained = train(library(frame), spec).model
    model = Model.from_document(trained.to_document())
    assert model.predict(library(frame)).values[:, 0] == pytest.approx(frame.y, abs=0.02)
    mornings = {"when": [datetime(2024, 1, 9, 6), datetime(2024, 7, 9, 6)]}
    assert model.predict(mornings).values[:, 0] == pytest.approx([1, 1], abs=0.02)


@pytest.mark.parametrize(
    ("label", "position"),
    [("STEEL", 0), ("newyork.", 1), ("Co", 2), ("CO", 3), ("co", UNSEEN), ("ab3x", UNSEEN)],
)
def test_a_label_is_found_in_another_case_unless_that_is_ambiguous(label, position):
    assert LabelIndex(("Steel", "New York", "Co", "CO", "aB3x")).position(label) == position


def test_a_warning_names_the_unseen_labels():
    table = {"metal": ["Steel", "Oak"] * 20, "y": [1.0, 5.0] * 20}
    model = train(table, Spec(target="y", task="regression", model=Linear())).model
    [warning] = model.predict({"metal": ["steel", "Tin"]}).warnings
    assert warning.message.endswith("They are 'Tin'.")
