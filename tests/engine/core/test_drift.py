import numpy as np
import pytest

from netfit_engine import Categorical, Mlp, Spec, Split, measure_drift, train


def sales(rows, seed):
    random = np.random.default_rng(seed)
    price, noise = random.normal(size=(2, rows))
    promotion = (random.random(rows) < 0.04) * random.exponential(size=rows)
    region = random.choice(4, rows, p=[0.5, 0.3, 0.19, 0.01])
    return {
        "price": price,
        "noise": np.where(random.random(rows) < 0.1, np.nan, noise),
        "promotion": promotion,
        "region": Categorical(region.astype(np.int32), tuple("nesw")),
        "shop": Categorical(random.integers(40, size=rows, dtype=np.int32), tuple(range(40))),
        "y": 3 * price + promotion + (region == 1) + 0.1 * random.normal(size=rows),
    }


def fitted(rows):
    return train(sales(rows, 0), Spec(target="y", model=Mlp(hidden=()), split=Split(test=0))).model


@pytest.fixture(scope="module")
def model():
    return fitted(3000)


def drifted(drift):
    return [column.name for column in drift.columns if column.drifted]


@pytest.mark.parametrize("training_rows", [60, 3000])
def test_a_fresh_sample_of_any_size_raises_nothing(training_rows):
    model = fitted(training_rows)
    for seed, rows in enumerate([1, 10, *[100] * 30, 200_000], 1):
        assert drifted(measure_drift(model, sales(rows, seed))) == []


def test_shifts_are_ordered_by_what_they_do_to_the_model(model):
    table = sales(1000, 1)
    table |= {"noise": table["noise"] + 3, "price": table["price"] + 0.6}
    drift = measure_drift(model, table)
    assert drifted(drift) == ["price", "noise"]
    assert drift.columns[0].distance < drift.columns[1].distance
    assert drift.metrics["r2"] < 0.8


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("price", lambda column: 2 * column),
        ("price", lambda column: np.where(np.arange(500) % 3, column, np.nan)),
        ("promotion", lambda column: np.where(np.arange(500) % 3, column, 0.5)),
        ("region", lambda column: Categorical(column.codes, ("n", "new", "s", "w"))),
    ],
)
def test_each_kind_of_change_is_found_in_its_column_alone(model, name, change):
    table = sales(500, 2)
    del table["y"]
    drift = measure_drift(model, table | {name: change(table[name])})
    assert (drifted(drift), drift.metrics) == ([name], None)
    assert sum(one.recent for one in drift.columns[0].bins) == pytest.approx(1)


def test_new_classes_are_drift_and_so_are_dates_that_have_gone_missing():
    x = np.random.default_rng(0).normal(size=200)
    days = np.datetime64("2024-01-01") + np.arange(200).astype("m8[D]")
    table = {"x": x, "day": days, "y": np.where(x > 0, "high", "low").tolist()}
    model = train(table, Spec(target="y", model=Mlp(hidden=(2,)))).model
    undated = measure_drift(model, {"x": x, "day": np.full_like(days, "NaT")})
    assert [column.name for column in undated.columns if column.drifted] == ["day"]
    renamed = measure_drift(model, table | {"y": ["new"] * 200})
    assert (renamed.drifted, renamed.unknown_classes, renamed.metrics) == (True, 1, None)
